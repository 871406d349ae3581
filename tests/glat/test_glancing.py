import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Hamming, Levenshtein

from genpapers.glat import glancing
from genpapers.glat.model import make_slots
from genpapers.models.embedding import TiedEmbedding
from genpapers.text.batches import pad
from genpapers.text.special import FIRST_WORD, PAD


def test_counts_are_the_exact_floor():
    """Among them: a half of 7 is 3, a half of 1 is 0, and a ratio of 0 shows nothing."""
    distances = torch.arange(200)
    for percent in range(101):
        counts = glancing.glance_counts(distances, torch.tensor(percent / 100))
        assert counts.tolist() == (percent * distances // 100).tolist()


token_pairs = st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=9)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(glancing.hamming, Hamming), (glancing.levenshtein, Levenshtein)]
)
@given(st.lists(token_pairs, min_size=1, max_size=4))
def test_distances_match_rapidfuzz_and_ignore_padding(ours, theirs, rows):
    guesses, targets = ([[pair[side] for pair in row] for row in rows] for side in (0, 1))
    slots = pad(targets) != PAD
    found = ours(pad(guesses).masked_fill(~slots, 2), pad(targets), slots)
    assert found.tolist() == list(map(theirs.distance, guesses, targets))


def frequencies(choice, probabilities, count):
    """How often each slot is shown, if the first pass gives the reference these probabilities."""
    embedding, p = TiedEmbedding(FIRST_WORD + 2, 2), torch.tensor(probabilities)
    embedding.weight.data[FIRST_WORD:] = torch.eye(2)
    states = torch.stack([p, 1 - p], dim=1).log().expand(4000, -1, -1)
    target = torch.full(states.shape[:2], FIRST_WORD)
    slots = make_slots(torch.full((4000,), len(p) - 1), len(p))  # the last slot is padding
    priority = choice(embedding, states, target)
    shown = glancing.choose_slots(torch.full((4000,), count), slots, priority)
    assert (shown.sum(1) == count).all()
    return shown.float().mean(0).tolist()


@pytest.mark.parametrize(
    ("choice", "count", "expected"),
    [
        (glancing.at_random, 2, [2 / 3, 2 / 3, 2 / 3, 0]),
        (glancing.p_ref, 1, [0.1, 0.3, 0.6, 0]),
        (glancing.one_minus_p_ref, 1, [0.45, 0.35, 0.2, 0]),
        (glancing.most_confident, 1, [1, 0, 0, 0]),  # sure of the wrong token
        (glancing.least_confident, 2, [0, 1, 1, 0]),
    ],
)
def test_each_strategy_draws_as_it_says(choice, count, expected):
    assert frequencies(choice, [0.1, 0.3, 0.6, 0.5], count) == pytest.approx(expected, abs=0.03)
