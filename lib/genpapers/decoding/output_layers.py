"""Three ways to turn a state into a distribution over words (Baltescu and Blunsom, 2015).

They are compared in that paper's language model, which reads a window of the last four words.
States are (rows, width), words are (rows,), and all results are float32.
"""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from genpapers.backend.device import logit_rows
from genpapers.text.special import BOS, PAD

WINDOW = 4


class OutputLayer(nn.Module, ABC):
    """Training needs the probability of one given word; a search needs that of every word."""

    @abstractmethod
    def log_probability(self, states: Tensor, words: Tensor) -> Tensor:
        """Return log P(word | state), as (rows,)."""

    @abstractmethod
    def log_distribution(self, states: Tensor) -> Tensor:
        """Return log P(w | state) for every w, as (rows, vocabulary)."""


class FullSoftmax(OutputLayer):
    """One softmax over all V words, so that even one word's probability costs V dot products."""

    def __init__(self, width: int, vocabulary: int) -> None:
        super().__init__()
        self.words = nn.Linear(width, vocabulary)

    def log_probability(self, states: Tensor, words: Tensor) -> Tensor:
        rows = 2 * logit_rows(self.words.weight)  # a part's logits stay in the processor's cache
        parts = zip(states.split(rows), words.split(rows), strict=True)
        return torch.cat([_log_softmax_at(self.words(part), gold) for part, gold in parts])

    def log_distribution(self, states: Tensor) -> Tensor:
        return self.words(states).float().log_softmax(-1)


class ClassSoftmax(OutputLayer):
    """A softmax over the classes, then one over the words of a class.

    `classes` gives each word's class, numbered from 0 with none empty. The weights of the words
    are stored class by class.
    """

    class_of: Tensor
    row_of: Tensor  # of a word's weights
    rank_of: Tensor  # of a word within its class

    def __init__(self, width: int, classes: Sequence[int]) -> None:
        super().__init__()
        class_of = torch.tensor(classes)
        sizes = class_of.bincount()
        starts = sizes.cumsum(0) - sizes
        row_of = class_of.argsort(stable=True).argsort()
        self.register_buffer("class_of", class_of)
        self.register_buffer("row_of", row_of, persistent=False)
        self.register_buffer("rank_of", row_of - starts[class_of], persistent=False)
        self.sizes, self.starts = sizes.tolist(), starts.tolist()
        self.classes = nn.Linear(width, len(sizes))
        self.words = nn.Linear(width, len(class_of))

    def log_probability(self, states: Tensor, words: Tensor) -> Tensor:
        r"""Return the log-probability of each row's word, through its class.

        .. math:: \log P(w \mid h) = \log P(c(w) \mid h) + \log P(w \mid c(w), h)

        With K classes of about V / K words, that is K + V / K dot products, not V.
        """
        classes = self.class_of[words]
        order = classes.argsort()  # the rows of one class share one product
        present, counts = (
            x.tolist() for x in classes[order].unique_consecutive(return_counts=True)
        )
        groups = states[order].float().split(counts), self.rank_of[words[order]].split(counts)
        within = [
            _log_softmax_at(F.linear(class_states, *weights), ranks)
            for class_states, ranks, weights in zip(*groups, self._members(present), strict=True)
        ]
        return _log_softmax_at(self.classes(states), classes) + torch.cat(within)[order.argsort()]

    def log_distribution(self, states: Tensor) -> Tensor:
        within = [part.log_softmax(-1) for part in self.words(states).float().split(self.sizes, 1)]
        of_class = self.classes(states).float().log_softmax(-1)
        return of_class[:, self.class_of] + torch.cat(within, dim=1)[:, self.row_of]

    def best(self, state: Tensor) -> tuple[int, int]:
        """Return the likeliest word after one state, (width,), and how many classes were opened.

        The best word of the best class need not be the best word. But no word is likelier than
        its class, so open the classes from the likeliest down, until one cannot win.
        """
        scores, classes = self.classes(state).log_softmax(-1).sort(descending=True)
        best_score, best_row, opened = -torch.inf, 0, 0
        for class_score, index in zip(scores.tolist(), classes.tolist(), strict=True):
            if class_score <= best_score:
                break
            word_score, rank = F.linear(state, *self._members([index])[0]).log_softmax(-1).max(-1)
            if (score := class_score + float(word_score)) > best_score:
                best_score, best_row = score, self.starts[index] + int(rank)
            opened += 1
        return int((self.row_of == best_row).nonzero()), opened

    def _members(self, classes: list[int]) -> list[tuple[Tensor, Tensor]]:
        """Return the weights and biases of the words of these classes."""
        weight, bias = self.words.weight.float(), self.words.bias.float()  # many small products
        if torch.is_grad_enabled():  # the gradient of each slice would be as large as the whole
            parts = list(zip(weight.split(self.sizes), bias.split(self.sizes), strict=True))
            return [parts[index] for index in classes]
        spans = (slice(self.starts[i], self.starts[i] + self.sizes[i]) for i in classes)
        return [(weight[span], bias[span]) for span in spans]


class TreeSoftmax(OutputLayer):
    """A Huffman tree over words with these counts, and one sigmoid at each of its forks."""

    forks: Tensor  # (vocabulary, depth): the forks on the way to each word
    turns: Tensor  # and the turn at each: +1, -1, or 0 where the way has ended

    def __init__(self, width: int, counts: Sequence[int]) -> None:
        super().__init__()
        forks, turns = huffman_paths(counts)
        self.register_buffer("forks", torch.from_numpy(forks))
        self.register_buffer("turns", torch.from_numpy(turns))
        self.choices = nn.Linear(width, len(counts) - 1)

    def log_probability(self, states: Tensor, words: Tensor) -> Tensor:
        r"""Return :math:`\sum_n \log \sigma(\pm (r_n h + b_n))` over the forks n above a word."""
        forks, turns = self.forks[words], self.turns[words]  # (rows, depth)
        # In float32, as every row adds to the gradient of the root.
        weights = F.embedding(forks, self.choices.weight.float())
        scores = (weights * states.float()[:, None]).sum(-1) + self.choices.bias.float()[forks]
        return (F.logsigmoid(turns * scores) * turns.abs()).sum(-1)

    def log_distribution(self, states: Tensor) -> Tensor:
        scores = self.choices(states).float().T  # (forks, rows)
        both_turns = F.logsigmoid(torch.cat([scores, -scores])).contiguous()
        ways = self.forks + len(scores) * (self.turns < 0)
        on_the_way = self.turns.abs().float()
        return F.embedding_bag(ways, both_turns, mode="sum", per_sample_weights=on_the_way).T


class WindowModel(nn.Module):
    r"""The state is :math:`h = \max(0, \sum_j C_j q_{w_j})`, with each matrix C diagonal."""

    def __init__(self, vocabulary: int, width: int, output: OutputLayer) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.words.weight, std=0.1)
        self.diagonals = nn.Parameter(torch.randn(WINDOW, width))
        self.output = output

    def forward(self, lines: Tensor) -> tuple[Tensor, Tensor]:
        """Return the state before each token of (batch, time) but the padding, and those tokens."""
        vectors = self.words(F.pad(lines[:, :-1], (WINDOW, 0), value=BOS))
        time, mask = lines.size(1), lines != PAD
        parts = [vectors[:, j : j + time] * self.diagonals[j] for j in range(WINDOW)]
        return sum(parts[1:], parts[0]).relu()[mask], lines[mask]

    def loss(self, lines: Tensor) -> dict[str, Tensor]:
        """Return the nats per token."""
        return {"loss": -self.output.log_probability(*self(lines)).mean()}


def frequency_bins(counts: Sequence[int], classes: int) -> list[int]:
    """Sort the words by count, and cut them into `classes` bins of about equal token mass.

    Each bin takes an even share of the mass that is left, so a very common word is a bin alone.

    >>> frequency_bins([1, 60, 1, 10, 9, 19], classes=3)
    [2, 0, 2, 1, 2, 1]
    """
    bins = [0] * len(counts)
    current, held, left = 0, 0, sum(counts)
    for word in sorted(range(len(counts)), key=lambda word: -counts[word]):
        if held and held * (classes - current) >= left and current < classes - 1:
            current, held, left = current + 1, 0, left - held
        bins[word] = current
        held += counts[word]
    return bins


def huffman_paths(counts: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.int8]]:
    """Join the two rarest subtrees until one is left; return each word's way up to the root.

    Returns:
        The forks on each way, (words, depth), and the turn at each: +1, -1, or 0 for padding.
    """
    words = len(counts)
    root = 2 * words - 2  # nodes are the words, then the forks
    parent, turn = np.full(root + 1, root), np.zeros(root + 1, dtype=np.int8)
    subtrees = [(count, word) for word, count in enumerate(counts)]
    heapq.heapify(subtrees)
    for fork in range(words, root + 1):
        (first_count, first), (second_count, second) = (heapq.heappop(subtrees) for _ in range(2))
        parent[first], parent[second], turn[first], turn[second] = fork, fork, 1, -1
        heapq.heappush(subtrees, (first_count + second_count, fork))

    nodes, forks, turns = np.arange(words), [], []
    while (nodes != root).any():
        forks.append(parent[nodes] - words)
        turns.append(turn[nodes])
        nodes = parent[nodes]
    return np.stack(forks, axis=1), np.stack(turns, axis=1)


def _log_softmax_at(logits: Tensor, columns: Tensor) -> Tensor:
    return -F.cross_entropy(logits, columns, reduction="none").float()
