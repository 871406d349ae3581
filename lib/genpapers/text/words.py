"""Word-level tokenising and vocabularies: the only module that imports torchtext.

It does so on first use, so that a machine without it can run the experiments on subwords.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from genpapers.text import special


def split_english(text: str) -> list[str]:
    """Lower-case raw English and split off its punctuation.

    >>> split_english("Well, it works.")
    ['well', ',', 'it', 'works', '.']
    """
    from torchtext.data.utils import get_tokenizer

    return get_tokenizer("basic_english")(text)


class Words:
    """A closed vocabulary. Any other word is UNK, and a word spelt "<pad>" is only a word."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.names = [*special.NAMES, *words]
        self._ids = {word: index for index, word in enumerate(words, special.FIRST_WORD)}

    @classmethod
    def learn(cls, sentences: Iterable[Sequence[str]], size: int | None = None) -> "Words":
        """Keep the `size` commonest words, or all. Equally common words go in alphabetic order."""
        from torchtext.vocab import Vocab

        counts = Counter(word for sentence in sentences for word in sentence)
        return cls(Vocab(counts, max_size=size, specials=[]).itos)

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, sentences: Iterable[Sequence[str]]) -> list[list[int]]:
        """Return the token ids of each list of words."""
        return [[self._ids.get(word, special.UNK) for word in words] for words in sentences]

    def decode(self, sentences: Iterable[Sequence[int]]) -> list[list[str]]:
        """Return the words of each sequence of ids."""
        return [[self.names[token] for token in ids] for ids in sentences]
