import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genpapers.glat import ctc
from genpapers.glat.model import make_slots
from genpapers.text.batches import pad, unpad
from genpapers.text.special import BLANK, PAD

A, B = BLANK + 1, BLANK + 2
cases = st.tuples(st.lists(st.sampled_from([A, B]), min_size=1, max_size=4), st.integers(1, 6))


def collapsed(alignment):
    return [token for token, _ in itertools.groupby(alignment) if token != BLANK]


def test_collapse_on_every_short_alignment():
    alignments = list(itertools.product([BLANK, A, B], repeat=5))
    assert unpad(ctc.collapse(torch.tensor(alignments))) == list(map(collapsed, alignments))


@given(st.lists(cases, min_size=1, max_size=4), st.integers(0, 99), st.booleans())
def test_sum_best_and_fit_match_enumeration(cases, seed, ties):
    """In padded batches, with and without equal scores."""
    targets, counts = zip(*cases, strict=True)
    target, slots = pad(targets), make_slots(torch.tensor(counts))
    logits = torch.randn(*slots.shape, B + 1, generator=torch.Generator().manual_seed(seed))
    logits = logits.round() if ties else logits
    scores = logits.gather(2, ctc.state_tokens(target)[:, None].expand(-1, slots.size(1), -1))
    fits, sums = ctc.can_align(target, slots), ctc.sum_alignments(scores, target, slots)
    best = ctc.best_alignment(scores, target, slots)
    assert (best[~slots] == PAD).all()
    for row, (y, count) in enumerate(cases):
        paths = [a for a in itertools.product([BLANK, A, B], repeat=count) if collapsed(a) == y]
        assert fits[row] == bool(paths)
        if paths:
            totals = {a: logits[row, range(count), a].sum() for a in paths}
            every = torch.stack(list(totals.values()))
            assert sums[row].item() == pytest.approx(every.logsumexp(0).item(), abs=1e-4)
            assert totals[tuple(best[row, :count].tolist())] >= every.max() - 1e-4
