"""A user's examples, cleaned and kept on disk, with some of them held out for validation."""

import hashlib
import heapq
import itertools
import math
import zlib
from collections.abc import Iterable, Iterator
from typing import IO

from genpapers.errors import UserError
from genpapers.own.examples import Example

HELD_OUT = 500  # different texts at most,
ONE_IN = 20  # and at most one in so many
SAMPLE_CHARACTERS = 10_000_000  # to learn a vocabulary from
MAX_CODES = 1000


class Corpus:
    """Reads the examples once into `spool`, a scratch file, so memory does not grow with them.

    The texts with the lowest checksums are held out. That is as good as a random choice, does not
    depend on the order of the file, and keeps all copies of a text on the same side.

    Attributes:
        digest: of the clean text, so that a file and its untidy copy have the same.
        codes: the first column's values, if that holds codes.
    """

    def __init__(
        self, examples: Iterable[Example], spool: IO[bytes], *, coded: bool, hold_out: bool
    ) -> None:
        self._spool, self._column = spool, int(coded)
        self.count = self._characters = 0
        digest, lowest, firsts = hashlib.sha256(), set(), dict[str, int]()
        for number, texts in examples:
            line = "\t".join(texts)  # a normalised text holds no tab or line feed
            content = f"{line}\n".encode()
            spool.write(b"%d\t%b" % (number, content))
            digest.update(content)
            self.count, self._characters = self.count + 1, self._characters + len(line)
            lowest.add(checksum := self._checksum(texts))
            if len(lowest) > 2 * HELD_OUT * ONE_IN:
                lowest = set(heapq.nsmallest(HELD_OUT * ONE_IN, lowest))
            if coded and firsts.setdefault(texts[0], checksum) and len(firsts) > MAX_CODES:
                raise UserError(
                    f"By line {number} there are more codes than the limit of {MAX_CODES}. "
                    f"Are the code and text columns the right way round?"
                )
        self.digest, self.codes = digest.hexdigest(), sorted(firsts)
        wanted = min(HELD_OUT, round(len(lowest) / ONE_IN)) if hold_out else 0
        # Each code keeps at least its first text to learn from.
        self._held_out = set(heapq.nsmallest(wanted, lowest - set(firsts.values())))

    def training(self) -> Iterator[Example]:
        """Yield the examples to learn from, in the file's order."""
        return (each for each in self._read() if self._checksum(each[1]) not in self._held_out)

    def held_out(self) -> Iterator[Example]:
        """Yield the others."""
        return (each for each in self._read() if self._checksum(each[1]) in self._held_out)

    def sample(self) -> list[str]:
        """Return training texts, without codes, taken evenly from the whole corpus."""
        stride = math.ceil(self._characters / SAMPLE_CHARACTERS)
        chosen = itertools.islice(self.training(), 0, None, stride)
        return [text for _, texts in chosen for text in texts[self._column :]]

    def _read(self) -> Iterator[Example]:
        self._spool.seek(0)
        for line in self._spool:
            number, *texts = line[:-1].decode().split("\t")
            yield int(number), tuple(texts)

    def _checksum(self, texts: tuple[str, ...]) -> int:
        return zlib.crc32(texts[self._column].encode())
