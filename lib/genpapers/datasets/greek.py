"""Ancient Greek from inscriptions (IGCyr) and papyri, as plain lower-case letters and spaces."""

import csv
import re
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

from genpapers.datasets import corpora

CORPORA = ("greek_igcyr", "greek_papyri")


@dataclass(frozen=True)
class Fragment:
    """An unbroken run of text, and the inscription or papyrus that it is from."""

    document: str
    text: str
    inscribed: bool


def load() -> dict[str, list[Fragment]]:
    """Return the splits. All of a document is in one; a tenth of them validate, a tenth test."""
    splits: dict[str, list[Fragment]] = {"train": [], "valid": [], "test": []}
    seen = set()
    for document, edition, inscribed in _editions():
        split = {0: "test", 1: "valid"}.get(zlib.crc32(document.encode()) % 10, "train")
        for text in fragments(edition):
            if text not in seen:
                seen.add(text)
                splits[split].append(Fragment(document, text, inscribed))
    return splits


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


def _editions() -> Iterator[tuple[str, str, bool]]:
    root = ElementTree.parse(corpora.locate("greek_igcyr", "data_for_translations.xml")).getroot()
    for inscription in root:
        yield inscription.findtext("filename", ""), inscription.findtext("text", ""), True
    path = corpora.locate("greek_papyri", "writer_texts.csv")
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            yield row["text_id"].rpartition("-")[0], row["text"], False  # the end numbers a hand
