"""Ancient Greek from inscriptions (IGCyr) and papyri, as plain lower-case letters and spaces."""

import csv
import re
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

from genpapers.backend.corpora import Downloaded
from genpapers.datasets import grammar, registry
from genpapers.datasets.registry import Dataset, register
from genpapers.datasets.supplied import SPLITS, TEXT_FILES, Folder

TASK = "restoration"


@dataclass(frozen=True)
class Fragment:
    """An unbroken run of text, and the inscription or papyrus that it is from."""

    document: str
    text: str
    inscribed: bool


@dataclass(frozen=True)
class Corpus:
    """Each split's fragments. In a `formulaic` corpus, a repeated phrase is no sign of a copy."""

    splits: dict[str, list[Fragment]]
    formulaic: bool = False


def fragments(edition: str) -> list[str]:
    """Cut an edition where text is lost, and strip the editor's marks and the accents.

    Letters that the editor restored or added stay, as they do in the paper's corpus.

    >>> fragments("Ἀπόλλ(ων) ( vac. 2) ἑταῖρ[οι].s5Κ̣οίσōνος [c. 6 Θευδ]ώρω [---]")
    ['απολλων εταιροι κοισονοσ', 'θευδωρω']
    """
    text = re.sub(r"\([^()]*[a-z][^()]*\)", " ", edition)  # remarks, such as "(vac. 2)"
    text = unicodedata.normalize("NFD", text.lower().replace("ō", "ο").replace("ē", "ε"))
    text = re.sub(r"[\u0300-\u036f\[\]()<>{}⸢⸣⟦⟧«»?]|\bh(?=[α-ω])", "", text).replace("ς", "σ")
    pieces = re.split(r"c\. ?\d|[-–—+]|\.{2,}", text)
    return [words for piece in pieces if (words := " ".join(re.findall("[α-ω]+", piece)))]


def _read_grammar(_: Downloaded) -> Corpus:
    splits: dict[str, list[Fragment]] = {split: [] for split in SPLITS}
    for split in SPLITS:
        for number, sentences in enumerate(grammar.documents(split)):
            words = re.findall("[a-z]+", " ".join(s.text for s in sentences[:3]).lower())
            splits[split].append(Fragment(f"{split} {number}", " ".join(words), inscribed=True))
    return Corpus(splits, formulaic=True)


def _read_download(files: Downloaded) -> Corpus:
    """All of a document is in one split. A tenth of the documents validate, and a tenth test."""
    splits: dict[str, list[Fragment]] = {split: [] for split in SPLITS}
    seen = set()
    for document, edition, inscribed in _editions(files):
        split = {0: "test", 1: "valid"}.get(zlib.crc32(document.encode()) % 10, "train")
        for text in fragments(edition):
            if text not in seen:
                seen.add(text)
                splits[split].append(Fragment(document, text, inscribed))
    return Corpus(splits)


def _editions(files: Downloaded) -> Iterator[tuple[str, str, bool]]:
    for inscription in ElementTree.parse(files.path("data_for_translations.xml")).getroot():
        yield inscription.findtext("filename", ""), inscription.findtext("text", ""), True
    with files.path("writer_texts.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            yield row["text_id"].rpartition("-")[0], row["text"], False  # the end numbers a hand


def _read_folder(folder: Folder) -> Corpus:
    splits = {
        split: [
            Fragment(f"{split} {number}", text, inscribed=True)
            for number, edition in enumerate(folder.texts(f"{split}.txt"))
            for text in fragments(edition)
        ]
        for split in SPLITS
    }
    return Corpus(splits)


GRAMMAR = register(TASK, Dataset(registry.GRAMMAR, registry.GRAMMAR_TITLE, _read_grammar))
_FILES = Downloaded(("greek_igcyr", "greek_papyri"))
GREEK = register(TASK, Dataset("greek", "Greek inscriptions and papyri", _read_download, _FILES))
PHI = register(TASK, Dataset("phi", "PHI-ML", _read_folder, Folder("phi", TEXT_FILES)))
