"""A user's examples, cleaned and kept on disk, with some of them held out for validation."""

import hashlib
import heapq
import itertools
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import IO

from genpapers.errors import UserError
from genpapers.own.examples import Example, Skipped

HELD_OUT = 500  # different texts at most, beside one for each code that these leave out,
ONE_IN = 20  # and at most one in so many
SAMPLE_CHARACTERS = 10_000_000  # to learn a vocabulary from
MAX_CODES = 1000
MAX_VALIDATION = 5000  # examples


class SpooledCorpus:
    """Reads the examples once into `spool`, a scratch file, so memory does not grow with them.

    The texts with the lowest checksums are held out. That is as good as a random choice, does not
    depend on the order of the file, and keeps all copies of a text on the same side.

    Attributes:
        digest: of the clean text, so that a file and its untidy copy have the same.
        code_counts: the number of examples under each code, if the first column holds codes.
    """

    def __init__(
        self, examples: Iterable[Example], spool: IO[bytes], *, coded: bool, hold_out: bool
    ) -> None:
        self._spool, self._column = spool, int(coded)
        self.count = self._characters = 0
        self.code_counts = Counter[str]()
        digest = hashlib.sha256()
        # How many copies there are, by checksum: of the lowest ones, and of each code's first few.
        lowest, firsts = Counter[int](), defaultdict[str, Counter[int]](Counter)
        for number, texts in examples:
            line = "\t".join(texts)  # a normalised text holds no tab or line feed
            content = f"{line}\n".encode()
            spool.write(b"%d\t%b" % (number, content))
            digest.update(content)
            self.count, self._characters = self.count + 1, self._characters + len(line)
            lowest[checksum := self._checksum(texts)] += 1
            if len(lowest) > 2 * HELD_OUT * ONE_IN:
                lowest = Counter(dict(heapq.nsmallest(HELD_OUT * ONE_IN, lowest.items())))
            if coded:
                self.code_counts[code := texts[0]] += 1
                if len(firsts[code]) < ONE_IN or checksum in firsts[code]:
                    firsts[code][checksum] += 1
                if len(firsts) > MAX_CODES:
                    raise UserError(
                        f"By line {number} there are more codes than the limit of {MAX_CODES}. "
                        f"Are the code and text columns the right way round?"
                    )
        self.digest, self.codes = digest.hexdigest(), sorted(self.code_counts)
        self._held_out = set[int]()
        if hold_out:
            self._hold_out(lowest, firsts)

    def training(self) -> Iterator[Example]:
        """Yield the examples to learn from, in the file's order."""
        return (each for each in self._read() if self._checksum(each[1]) not in self._held_out)

    def held_out(self) -> Iterator[Example]:
        """Yield the examples that are kept back for validation, in the file's order."""
        return (each for each in self._read() if self._checksum(each[1]) in self._held_out)

    def sample(self) -> list[str]:
        """Return training texts, without codes, taken evenly from the whole corpus."""
        stride = math.ceil(self._characters / SAMPLE_CHARACTERS)
        chosen = itertools.islice(self.training(), 0, None, stride)
        return [text for _, texts in chosen for text in texts[self._column :]]

    def overlap(self, examples: Iterable[Example]) -> int:
        """Count the examples whose text, or source, is also in the corpus."""
        counts = Counter(texts[self._column] for _, texts in examples)
        return sum(counts.pop(texts[self._column], 0) for _, texts in self._read())

    def _hold_out(self, lowest: Counter[int], firsts: dict[str, Counter[int]]) -> None:
        """Choose the validation texts. Each code keeps a text to learn from, and gives one."""
        kept = {copies.most_common(1)[0][0] for copies in firsts.values()}
        wanted, room = min(HELD_OUT, round(len(lowest) / ONE_IN)), math.ceil(self.count / ONE_IN)
        for checksum in sorted(lowest.keys() - kept):
            # A text with many copies would take too much of the corpus with it.
            if len(self._held_out) < wanted and lowest[checksum] <= room:
                self._held_out.add(checksum)
                room -= lowest[checksum]
        validated = {texts[0] for _, texts in self.held_out()} if firsts else set()
        for code in firsts.keys() - validated:
            if spare := sorted(firsts[code].keys() - kept):
                self._held_out.add(min(spare, key=firsts[code].__getitem__))

    def _read(self) -> Iterator[Example]:
        self._spool.seek(0)
        for line in self._spool:
            number, *texts = line[:-1].decode().split("\t")
            yield int(number), tuple(texts)

    def _checksum(self, texts: tuple[str, ...]) -> int:
        return zlib.crc32(texts[self._column].encode())


def distinct(examples: Iterable[Example], coded: bool, skipped: Skipped) -> list[Example]:
    """Return the examples to validate on. All are read: aligned files are checked at their end."""
    kept: dict[tuple[str, ...], Example] = {}
    codes = set()
    for number, texts in examples:
        code = texts[0] if coded else None
        if len(kept) < MAX_VALIDATION or code not in codes:
            kept.setdefault(texts, (number, texts))
            codes.add(code)
        else:
            skipped.add(f"coming after the first {MAX_VALIDATION:,}", f"line {number}")
    return list(kept.values())
