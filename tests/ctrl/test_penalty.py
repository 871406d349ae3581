import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from genpapers.ctrl import penalty
from genpapers.ctrl.penalty import RULES, Penalty
from genpapers.errors import UserError
from genpapers.metrics.diversity import ngrams, repeated_ngrams
from genpapers.search.sampling import greedy_search
from genpapers.search.steps import NOTHING

histories = st.lists(st.integers(0, 2), min_size=1, max_size=12)
LOGITS = torch.tensor([[1.5, -2.0, 0.0, 0.7]])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (penalty.paper, [0.7994, 0.4295, 0.1245]),
        (penalty.sign_aware, [0.2344, 0.4295, 0.1245]),
        (penalty.log_softmax, [0.5245, 0.5245, 0.5245]),
        (penalty.by_length, [0.3135, 0.3135, 0.3135]),  # e² / (e² + e^2.6 + e)
    ],
)
def test_the_worked_vector_at_three_shifts(rule, expected):
    logits = torch.tensor([3.0, 2.6, 1.0]) + torch.tensor([[-10], [0], [10]])
    assert rule(logits, torch.zeros(3, 1).long(), 1.2).softmax(-1)[:, 0] == pytest.approx(
        expected, abs=1e-4
    )


@given(histories)
def test_the_sign_rule_is_transformers(history):
    peer = transformers.RepetitionPenaltyLogitsProcessor(1.3)(
        torch.tensor([history]), LOGITS.clone()
    )
    assert torch.equal(penalty.sign_aware(LOGITS, torch.tensor([history]), 1.3), peer)


@given(histories)
def test_the_default_charges_for_the_longest_repeated_phrase(history):
    def longest(token):
        text = [*history, token]
        return max(
            (n for n in range(1, len(text)) if tuple(text[-n:]) in ngrams(history, n)), default=0
        )

    paid = LOGITS - penalty.by_length(LOGITS, torch.tensor([history]), 1.2)
    assert paid[0] == pytest.approx([longest(token) for token in range(4)], abs=1e-5)


@given(histories, st.sampled_from(list(RULES.values())))
def test_padding_is_never_penalized(history, rule):
    padded = torch.tensor([[NOTHING] * 3 + history])
    assert torch.equal(
        Penalty(rule)(LOGITS, padded), Penalty(rule)(LOGITS, torch.tensor([history]))
    )


class Stubborn:
    """Wants to go round three of its 200 tokens, by a wide margin."""

    def __init__(self, margin, shift):
        self.margin, self.shift = margin, shift

    def step(self, tokens):
        return self.shift + self.margin * torch.eye(200)[(tokens + 1) % 3]


@pytest.mark.parametrize("shift", [-100.0, 0.0, 100.0])
@pytest.mark.parametrize("margin", [2.0, 10.0])
def test_the_default_breaks_a_loop_wherever_the_logits_lie(shift, margin):
    def repeats(rule):
        [output] = greedy_search(Stubborn(margin, shift), torch.tensor([[0]]), [40], None, rule)
        return repeated_ngrams(output, int(margin) + 2)[0]

    assert repeats(None) > 20
    assert repeats(Penalty()) == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule": "paper"}, r"a function of \(logits, history, theta\)"),
        ({"rule": penalty.seen}, "not 'seen'"),
        ({"theta": 0.8}, "theta must be"),
    ],
)
def test_a_bad_penalty_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        Penalty(**settings)
