"""The language models that continue a text, and the passages that they continue."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genpapers.datasets import grammar, supplied, wikitext
from genpapers.datasets.parallel import GRAMMAR
from genpapers.errors import UserError
from genpapers.models.causal import LanguageModel
from genpapers.models.transformer import Size
from genpapers.runs.job import Job
from genpapers.runs.pretrained import Pretrained
from genpapers.runs.vocabulary import Vocabulary
from genpapers.text.batches import Sentences
from genpapers.text.special import EOS
from genpapers.text.subwords import Subwords
from genpapers.training.job import Trained


@dataclass(frozen=True)
class GrammarModel(Trained[LanguageModel]):
    """A small language model of the built-in grammar, which stands in for GPT-2 in the demo."""

    vocabulary: Vocabulary
    size: Size

    @property
    def title(self) -> str:
        return f"a language model of width {self.size.width}"

    def build(self, cache: Path) -> LanguageModel:
        return LanguageModel(len(self.tokenizer(cache)), self.size)

    def columns(self, cache: Path) -> list[Sentences]:
        texts = self.tokenizer(cache).encode(map(" ".join, articles(GRAMMAR, "train")))
        return [[[*text, EOS] for text in texts]]

    def tokens(self, cache: Path) -> list[str]:
        return self.tokenizer(cache).names

    def tokenizer(self, cache: Path) -> Subwords:
        """Return the model's tokenizer."""
        return self.vocabulary.load(cache)


Writer = Pretrained | GrammarModel


def articles(corpus: str, split: str) -> list[list[str]]:
    """Return the paragraphs of each of a corpus's documents."""
    if corpus == GRAMMAR:
        return [[" ".join(s.text for s in document)] for document in grammar.documents(split)]
    return _webtext(split) if corpus == "webtext" else wikitext.articles(split)


def _webtext(split: str) -> list[list[str]]:
    name = f"webtext.{split}.jsonl"
    try:
        return [json.loads(line)["text"].split("\n\n") for line in supplied.texts("webtext", name)]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f'Each line of {supplied.folder("webtext") / name} must be JSON with a "text".'
        ) from error


@dataclass(frozen=True)
class Passages(Job):
    """Test passages that start at a paragraph and do not overlap, spread evenly over the split.

    Each is a prompt of `prompt` tokens, and the `length` tokens that its author wrote next.
    """

    writer: Writer
    corpus: str
    count: int
    prompt: int
    length: int

    def corpora(self) -> tuple[str, ...]:
        return () if self.corpus == GRAMMAR else (self.corpus,)

    def compute(self, cache: Path) -> dict[str, Any]:
        return {"passages": len(self.load(cache)[0])}

    def load(self, cache: Path) -> tuple[list[list[int]], list[list[int]]]:
        """Return the prompts, and the human continuations."""
        tokenizer, whole = self.writer.tokenizer(cache), self.prompt + self.length
        passages = []
        for article in articles(self.corpus, "test"):
            held: list[str] = []
            for paragraph in article:
                held.append(paragraph)
                if len(tokens := tokenizer.encode(["\n\n".join(held)])[0]) >= whole:
                    passages.append(tokens[:whole])
                    held = []
        if len(passages) < self.count:
            raise UserError(f"{self.corpus} has only {len(passages)} passages of {whole} tokens.")
        chosen = [passages[i] for i in np.arange(self.count) * len(passages) // self.count]
        return [p[: self.prompt] for p in chosen], [p[self.prompt :] for p in chosen]
