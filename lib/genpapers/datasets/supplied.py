"""The papers' own corpora, which the `paper` profile reads from a folder that the user fills."""

import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from genpapers.errors import UserError
from genpapers.files import sha256_once
from genpapers.text.encodings import NOT_TEXT, decode

FOLDER = "GENPAPERS_SUPPLIED"

_SPLITS = ("train", "valid", "test")
_TEXTS = tuple(f"{split}.txt" for split in _SPLITS)
_CODES = "Wikipedia Reviews Horror Science Politics Sports Links Questions Translation"

# Each corpus's title and files. docs/paper-profile.md says what each file holds.
CORPORA: dict[str, tuple[str, tuple[str, ...]]] = {
    "wmt14": (
        "WMT14 English to German",
        tuple(f"{split}.{language}" for split in _SPLITS for language in ("en", "de")),
    ),
    "news_crawl": ("WMT News Crawl", _TEXTS),
    "cnn_dailymail": (
        "CNN/Daily Mail",
        tuple(f"{split}.{side}" for split in _SPLITS for side in ("source", "target")),
    ),
    "webtext": ("WebText", ("webtext.test.jsonl",)),
    "gpt2-large": ("GPT-2 Large", ("config.json", "model.safetensors", "tokenizer.json")),
    "coded": ("nine domains of supplied text", tuple(f"{code}.txt" for code in _CODES.split())),
    "wikitext103": ("WikiText-103", tuple(f"wiki.{split}.tokens" for split in _SPLITS)),
    "yahoo_whole": ("Yahoo Answers", _TEXTS),
    "phi": ("PHI-ML", _TEXTS),
    "yelp_whole": (
        "Yelp",
        tuple(
            f"{stem}.{label}"
            for stem in ("sentiment.train", "sentiment.dev", "sentiment.test", "reference")
            for label in (0, 1)
        ),
    ),
}
TITLES = {corpus: title for corpus, (title, _) in CORPORA.items()}


class Missing(UserError):
    """Files of these corpora have not been supplied."""

    def __init__(self, corpora: Iterable[str]) -> None:
        self.corpora = list(dict.fromkeys(corpora))
        super().__init__(self.corpora)  # so that it can be pickled

    def __str__(self) -> str:
        where = f"Put these in {_root()}" if _root() else f"Set {FOLDER} to a folder with these"
        lists = "; ".join(f"{name}/: {', '.join(_absent(name))}" for name in self.corpora)
        return (
            f"The paper profile reads the papers' own corpora, which you supply. {where}: {lists}. "
            "docs/paper-profile.md says what each holds. Naming an experiment needs only its files."
        )


def lacks(corpus: str) -> bool:
    """Say whether this is a corpus to supply, and some file of it is not there."""
    return corpus in CORPORA and bool(_absent(corpus))


def folder(corpus: str) -> Path:
    """Return a corpus's folder, if all of its files are there."""
    if (root := _root()) is None or _absent(corpus):
        raise Missing([corpus])
    return root / corpus


def checksums(corpus: str) -> dict[str, str]:
    """Return the SHA-256 of each file, so that other text gives other results."""
    return {name: sha256_once(folder(corpus) / name) for name in CORPORA[corpus][1]}


def lines(corpus: str, name: str) -> Iterator[str]:
    """Yield a file's lines, stripped. Only a line feed ends one: WMT's hold carriage returns."""
    path, blank = folder(corpus) / name, True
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


def texts(corpus: str, name: str) -> Iterator[str]:
    """Yield a file's lines that are not blank."""
    return filter(None, lines(corpus, name))


def pairs(corpus: str, first: str, second: str) -> Iterator[tuple[str, str]]:
    """Yield the lines of two aligned files, but for those that are blank in both."""
    both = itertools.zip_longest(lines(corpus, first), lines(corpus, second))
    for number, (one, other) in enumerate(both, 1):
        if (one or other) and None in (one, other):
            shorter, longer = (first, second) if one is None else (second, first)
            raise UserError(
                f"{folder(corpus) / longer} has a line {number}, and {shorter} ends before it. "
                "The two must have the same number of lines."
            )
        if one or other:
            yield one, other


def held_out_pairs(corpus: str, first: str, second: str) -> list[tuple[str, str]]:
    """Return the same pairs for scoring, which can leave none of them out."""
    found = list(pairs(corpus, first, second))
    for one, other in found:
        if not (one and other):
            raise UserError(
                f"{folder(corpus) / (second if one else first)} has a blank line opposite "
                f"{(one or other)[:60]!r}. Check that the two files are aligned."
            )
    return found


def _root() -> Path | None:
    return Path(os.environ[FOLDER]).expanduser() if os.environ.get(FOLDER) else None


def _absent(corpus: str) -> list[str]:
    root = _root()
    return [name for name in CORPORA[corpus][1] if not (root and (root / corpus / name).is_file())]
