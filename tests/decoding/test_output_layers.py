import itertools
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genpapers.decoding.brown import brown_clusters
from genpapers.decoding.output_layers import (
    ClassSoftmax,
    FullSoftmax,
    TreeSoftmax,
    WindowModel,
    frequency_bins,
    huffman_paths,
)

CLASSES = [2, 0, 1, 1, 3, 0, 1, 2, 1, 1]
LAYERS = {
    "full": lambda: FullSoftmax(6, 10),
    "classes": lambda: ClassSoftmax(6, CLASSES),
    "tree": lambda: TreeSoftmax(6, [9, 1, 1, 30, 4, 4, 2, 7, 1, 12]),
}
counts = st.lists(st.integers(0, 50), min_size=2, max_size=30)


@pytest.mark.parametrize("name", LAYERS)
def test_one_words_probability_is_that_of_a_distribution_that_sums_to_one(name):
    layer, states, words = LAYERS[name](), 3 * torch.randn(40, 6), torch.randint(10, (40,))
    whole = layer.log_distribution(states)
    torch.testing.assert_close(whole.exp().sum(-1), torch.ones(40))
    scores = whole[range(40), words], layer.log_probability(states, words)
    torch.testing.assert_close(*scores)
    torch.testing.assert_close(
        *(torch.autograd.grad(x.sum(), list(layer.parameters())) for x in scores)
    )
    with torch.no_grad():
        torch.testing.assert_close(layer.log_probability(states, words), scores[0])


@torch.no_grad()
def test_the_exact_argmax_is_exact_and_stops_early():
    layer, states = LAYERS["classes"](), 2 * torch.randn(300, 6)
    words, opened = zip(*map(layer.best, states), strict=True)
    assert list(words) == layer.log_distribution(states).argmax(-1).tolist()
    assert (layer.class_of[list(words)] != layer.classes(states).argmax(-1)).any()
    assert np.mean(opened) < 2


def test_the_window_model_sees_four_words_back_and_none_ahead():
    model, line = WindowModel(20, 32, FullSoftmax(32, 20)), torch.arange(7, 17)[None]
    changed = (model(line)[0] != model(line.where(line != 9, 19))[0]).any(-1)
    assert changed.nonzero()[:, 0].tolist() == [3, 4, 5, 6]


@given(counts, st.integers(1, 12))
def test_frequency_bins_are_runs_of_falling_counts_with_none_empty(counts, classes):
    bins = frequency_bins(counts, classes)
    assert set(bins) == set(range(max(bins) + 1)) <= set(range(classes))
    assert all(counts[a] >= counts[b] for a, b in np.argwhere(np.less.outer(bins, bins)))


def test_huffman_depths_are_the_textbooks():
    assert np.abs(huffman_paths([45, 13, 12, 16, 9, 5])[1]).sum(1).tolist() == [1, 3, 3, 3, 4, 4]


def information(text, class_of):
    pairs = Counter(itertools.pairwise(class_of[word] for word in text))
    firsts, seconds = (Counter(pair[side] for pair in pairs.elements()) for side in (0, 1))
    return sum(n * np.log(n / firsts[a] / seconds[b]) for (a, b), n in pairs.items())


@pytest.mark.parametrize("seed", range(6))
def test_brown_makes_the_mergers_that_recomputing_the_information_would(seed):
    text = (np.random.default_rng(seed).zipf(1.3, 600) % 14).tolist()
    class_of = dict.fromkeys(range(14), "waiting")
    for word in sorted(range(14), key=lambda word: -text.count(word)):
        class_of[word] = word
        if len(present := set(class_of.values()) - {"waiting"}) > 4:
            mergers = itertools.combinations(present, 2)
            options = ({w: a if c == b else c for w, c in class_of.items()} for a, b in mergers)
            class_of = max(options, key=lambda option: information(text, option))
    clusters, expected = brown_clusters(text, 14, 4), list(class_of.values())
    assert (np.equal.outer(clusters, clusters) == np.equal.outer(expected, expected)).all()


def test_brown_finds_planted_classes_and_places_unseen_words():
    rng = np.random.default_rng(0)
    text = [4 * (place % 3) + int(rng.integers(4)) for place in range(900)]
    clusters = brown_clusters(text, 13, 3)
    assert [len(set(clusters[start : start + 4])) for start in (0, 4, 8)] == [1, 1, 1]
    assert set(clusters[:12]) == set(clusters) == {0, 1, 2}
    assert len(set(brown_clusters(text, 12, 50))) == 12
