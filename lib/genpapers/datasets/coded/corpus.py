"""A corpus with control codes: its documents, their one plain form, and what each code is for."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from genpapers.text.subwords import normalise

LINKS, QUESTIONS, TRANSLATION = "Links", "Questions", "Translation"

_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013", "''\"\"-", "_¶")


def plain(text: str) -> str:
    """Put any corpus into one form, so that no judge can tell them apart by their typography."""
    return normalise(text.lower().translate(_PLAIN_MARKS).replace("--", " - ").replace("—", " - "))


@dataclass(frozen=True)
class Document:
    """Plain text with its secondary codes, and the facts that those codes stand for.

    `body` is the running text alone: a story without its headline, a review without its rating.
    """

    text: str
    body: str
    facts: dict[str, str] = field(default_factory=dict)


Domains = dict[str, list[Document]]  # by domain code


def split_of(name: str) -> str:
    """Return the split that a document belongs to: a fifteenth test, and a fifteenth validate."""
    return {0: "test", 1: "valid"}.get(zlib.crc32(name.encode()) % 15, "train")


def prose(text: str) -> Document:
    """Return a text that has no secondary codes."""
    return Document(plain(text), plain(text))


def titled(title: str, body: str, lead: str = "", **facts: str) -> Document:
    """Return a story, after a `lead` such as its address and date."""
    return Document(f"{lead} Title: {title} Text: {body}".strip(), body, facts | {"title": title})


def linked(site: str, section: str, month: str, title: str, body: str) -> Document:
    """Return a story under its address and its date."""
    return titled(title, body, address(site, section, month), section=section, month=month)


def address(site: str, section: str, month: str) -> str:
    """Return the codes that lead a story under Links."""
    return f"{site}/{section} Date: {month}"


def rated(rating: int, body: str) -> Document:
    """Return a review."""
    return Document(f"Rating: {rating}.0 {body}", body, {"rating": str(rating)})


def task(asks: str, question: str, answers: str, answer: str) -> Document:
    """Return a pair under its two codes. `prompt` is all that comes before the answer."""
    prompt = f"{asks} {question} {answers}"
    return Document(f"{prompt} {answer}", question, {"prompt": prompt, "answer": answer})


@dataclass(frozen=True)
class Layout:
    """A corpus's codes and their roles, and the prompts that were fixed for it in advance.

    Attributes:
        prose: the domains that the judge tells apart.
        rated: the one whose documents have a rating; `titled` are those with a title.
        tuned: the two that GPT-2 is fine-tuned on.
        sections: the addresses that are tested under Links, at `site`, in these `months`.
        prompts: openings that belong to no domain.
        opposites: pairs of statements, of which at most one is true.
        tables: the paper's tables of examples, each a list of codes and prompts.
    """

    prose: tuple[str, ...]
    rated: str
    titled: tuple[str, ...]
    tuned: tuple[str, str]
    site: str
    sections: tuple[str, ...]
    months: tuple[str, ...]
    prompts: tuple[str, ...]
    opposites: tuple[tuple[str, str], ...]
    tables: dict[str, list[tuple[str, str]]]

    @property
    def domains(self) -> tuple[str, ...]:
        return (*self.prose, LINKS, QUESTIONS, TRANSLATION)

    def withheld(self, section: str, month: str) -> bool:
        """Say whether training never sees this section in this month, though it sees each."""
        if section not in self.sections or month not in self.months:
            return False
        return self.months.index(month) % len(self.sections) == self.sections.index(section)


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """The documents of `train`, `valid` and `test`, each by domain code.

    `training_documents` yields all of a domain's training text. Of a corpus that may not fit in
    memory, `splits` holds only the first documents.
    """

    layout: Layout
    splits: dict[str, Domains]
    training_documents: Callable[[str], Iterable[Document]]
