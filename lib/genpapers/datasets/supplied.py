"""Folders that the user fills: the papers' own corpora, for the `paper` profile, or any other."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from genpapers.backend.encodings import NOT_TEXT, decode
from genpapers.errors import UserError
from genpapers.files import sha256_once

FOLDER = "GENPAPERS_SUPPLIED"

SPLITS = ("train", "valid", "test")
TEXT_FILES = tuple(f"{split}.txt" for split in SPLITS)


@dataclass(frozen=True)
class Folder:
    """Some files in the folder `given` or, by default, in the folder `name` of GENPAPERS_SUPPLIED.

    docs/paper-profile.md says what each file holds.
    """

    name: str
    files: tuple[str, ...]
    given: Path | None = field(default=None, compare=False)

    @property
    def path(self) -> Path:
        """Return the folder, if all of its files are there."""
        self.fetch()
        return self.given or Path(os.environ[FOLDER]).expanduser() / self.name

    def absent(self) -> list[str]:
        """Name the files that are not there."""
        root = _root()
        folder = self.given or (root and root / self.name)
        return [name for name in self.files if not (folder and (folder / name).is_file())]

    def missing(self) -> list["Folder"]:
        """Return this folder if the user has yet to supply some of it, and else nothing."""
        return [self] if self.absent() else []

    def fetch(self) -> None:
        """Make sure that the files are there. Only the user can get them."""
        if self.given and (absent := self.absent()):
            raise UserError(f"{self.given} needs these files too: {', '.join(absent)}.")
        if self.absent():
            raise Missing([self])

    def checksums(self) -> dict[str, dict[str, str]]:
        """Return the SHA-256 of each file, so that other text gives other results."""
        return {self.name: {name: sha256_once(self.path / name) for name in self.files}}

    def lines(self, name: str) -> Iterator[str]:
        """Yield a file's lines, stripped. Only a line feed ends one: WMT's hold other breaks."""
        path, blank = self.path / name, True
        with path.open("rb") as file:
            for number, line in enumerate(decode(file), 1):
                if NOT_TEXT.search(text := line.removeprefix("\ufeff").strip()):
                    raise UserError(f"Line {number} of {path} is not UTF-8; convert the file.")
                if number == 1 and "\r" in text and not line.endswith("\n"):
                    raise UserError(f"The lines of {path} end in carriage returns; use line feeds.")
                blank = blank and not text
                yield text
        if blank:
            raise UserError(f"{path} holds no text.")

    def texts(self, name: str) -> Iterator[str]:
        """Yield a file's lines that are not blank."""
        return filter(None, self.lines(name))

    def pairs(self, first: str, second: str) -> Iterator[tuple[str, str]]:
        """Yield the lines of two aligned files, but for those that are blank in both."""
        both = itertools.zip_longest(self.lines(first), self.lines(second))
        for number, (one, other) in enumerate(both, 1):
            if (one or other) and None in (one, other):
                shorter, longer = (first, second) if one is None else (second, first)
                raise UserError(
                    f"{self.path / longer} has a line {number}, and {shorter} ends before it. "
                    "The two must have the same number of lines."
                )
            if one or other:
                yield one, other

    def held_out_pairs(self, first: str, second: str) -> list[tuple[str, str]]:
        """Return the lines of two aligned files to score on, of which none may be left out."""
        pairs = list(self.pairs(first, second))
        for one, other in pairs:
            if not (one and other):
                raise UserError(
                    f"{self.path / (second if one else first)} has a blank line opposite "
                    f"{(one or other)[:60]!r}. Check that the two files are aligned."
                )
        return pairs


class Missing(UserError):
    """Files of these folders have not been supplied."""

    def __init__(self, folders: Iterable[Folder]) -> None:
        self.folders = list(dict.fromkeys(folders))
        super().__init__(self.folders)  # so that it can be pickled

    def __str__(self) -> str:
        where = f"Put these in {_root()}" if _root() else f"Set {FOLDER} to a folder with these"
        lists = "; ".join(f"{each.name}/: {', '.join(each.absent())}" for each in self.folders)
        return (
            f"The paper profile reads the papers' own corpora, which you supply. {where}: {lists}. "
            "docs/paper-profile.md says what each holds. Naming an experiment needs only its files."
        )


def _root() -> Path | None:
    return Path(os.environ[FOLDER]).expanduser() if os.environ.get(FOLDER) else None
