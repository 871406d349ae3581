from hypothesis import given
from hypothesis import strategies as st

from genpapers.text.batches import Batches, map_batches, unpad


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 12)), min_size=1), st.integers(1, 60))
def test_an_epoch_holds_each_pair_once_within_the_budget(lengths, budget):
    sources = [[row + 1] * n for row, (n, _) in enumerate(lengths)]
    targets = [[row + 1] * t for row, (_, t) in enumerate(lengths)]
    batches, seen = Batches([sources, targets], budget, seed=1), []
    for source, target in batches.steps(len(batches), 2 * len(batches)):
        assert len(source) == 1 or max(source.numel(), target.numel()) <= budget
        assert source[:, 0].all()  # padding is on the right
        seen += zip(unpad(source), unpad(target), strict=True)
    assert sorted(seen) == sorted(zip(sources, targets, strict=True))


def test_epochs_differ_and_any_step_can_be_the_first():
    batches = Batches([[[row + 1] * (1 + row % 5) for row in range(60)]], 20, seed=1)

    def steps(start, stop):
        return [batch.tolist() for (batch,) in batches.steps(start, stop)]

    epoch = len(batches)
    assert steps(0, epoch) != steps(epoch, 2 * epoch)
    assert steps(epoch + 2, 3 * epoch) == steps(0, 3 * epoch)[epoch + 2 :]


@given(st.lists(st.integers(0, 9)), st.integers(1, 30))
def test_mapping_keeps_order_and_empty_rows(lengths, budget):
    outputs = map_batches(lambda rows: [[row] for row in rows], lengths, budget)
    assert outputs == [[row] if length else [] for row, length in enumerate(lengths)]
