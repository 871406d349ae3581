"""Delete-and-Retrieve (Li et al., 2018): swap a sentence's markers for a similar sentence's.

A translator reads the content, a BLANK and the markers. It learns to rebuild real sentences from
their own content and markers, and is then given the markers of the other sentiment.
"""

import random
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from genpapers.text.batches import Sentences, pad
from genpapers.text.special import BLANK, PAD

NOISE = 0.1


def take_apart(sentence: Sequence[int], hidden: Sequence[bool]) -> tuple[list[int], list[int]]:
    """Return the content, which a mask keeps, and the markers, which it hides."""
    pairs = list(zip(sentence, hidden, strict=True))
    return [word for word, gone in pairs if not gone], [word for word, gone in pairs if gone]


def source(content: list[int], markers: list[int], rng: random.Random | None = None) -> list[int]:
    """Return the translator's input. In training it may lose a marker, as noise."""
    if rng and markers and rng.random() < NOISE:
        lost = rng.randrange(len(markers))
        markers = markers[:lost] + markers[lost + 1 :]
    return [*content, BLANK, *markers]


def nearest(queries: Sentences, contents: Sentences, vocabulary: int) -> list[int]:
    """Return the index of the content that is nearest each query, by the cosine of TF-IDF."""
    corpus = pad([[*content, PAD] for content in contents])
    held = torch.tensor([word for content in contents for word in set(content)]).long()
    rarity = (len(contents) / (1 + held.bincount(minlength=vocabulary))).log().clamp_min(0)
    rarity[PAD] = 0

    def counts(batch: Tensor) -> Tensor:
        return torch.zeros(len(batch), vocabulary).scatter_add(1, batch, torch.ones(batch.shape))

    copies = (corpus[:, :, None] == corpus[:, None, :]).sum(-1)
    lengths = (rarity[corpus] ** 2 * copies).sum(1, keepdim=True).sqrt().clamp_min(1e-9)
    indices = []
    for batch in pad([[*query, PAD] for query in queries]).split(100):
        weights = (counts(batch) * rarity**2).T.contiguous()  # (vocabulary, queries)
        indices += (F.embedding_bag(corpus, weights, mode="sum") / lengths).argmax(0).tolist()
    return indices
