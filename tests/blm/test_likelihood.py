import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genpapers.blm import likelihood
from genpapers.blm.baselines.insertion import InsertionTransformer
from genpapers.blm.canvas import collapse, hidden_beside, hide_at_random
from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.letters import LetterReader
from genpapers.blm.likelihood import Lattice, efficient_loss, monte_carlo, naive_loss
from genpapers.blm.model import BLM
from genpapers.text.batches import pad
from genpapers.text.special import EOS, FIRST_WORD, PAD, UNK
from helpers import TINY, VOCABULARY, scramble

MODELS = {
    "blm": lambda size=VOCABULARY: BLM(size, TINY),
    "lblm": lambda size=VOCABULARY: LengthBLM(size, TINY, longest=6),
    "inst": lambda size=VOCABULARY: InsertionTransformer(size, TINY),
}
SENTENCE = torch.tensor([11, 8, 11, 15])


@pytest.fixture(params=MODELS)
def model(request):
    return scramble(MODELS[request.param]()).requires_grad_(False)


def trajectory(model, sentence, order):
    """Score one order, a canvas at a time."""
    hidden, total = torch.ones(1, len(sentence)).bool(), 0.0
    for position in order:
        scored = torch.arange(len(sentence))[None] == position
        total += float(model.action_log_probs(sentence[None], hidden, scored).sum())
        hidden = hidden & ~scored
    return total + float(model.action_log_probs(sentence[None], hidden, hidden).sum())


def test_the_papers_example():
    """ "customer service is awesome", written in the order 3, 1, 4, 2."""
    tokens, hidden = (
        torch.tensor([[11, 12, 13, 14]]),
        torch.ones(1, 4).bool(),
    )
    actions = []
    for position in (2, 0, 3, 1):
        canvas, covered_by = collapse(tokens, hidden)
        blank = int((canvas[0, : covered_by[0, position] + 1] < 0).sum())
        left, right = (int(side[0, position] > 0) for side in hidden_beside(hidden))
        actions.append((blank, int(tokens[0, position]), left, right))
        hidden[0, position] = False
    assert actions == [(1, 13, 1, 1), (1, 11, 0, 1), (2, 14, 0, 0), (1, 12, 0, 0)]


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=8), min_size=1, max_size=4))
def test_collapse_follows_a_plain_loop(masks):
    tokens = pad([range(10, 10 + len(mask)) for mask in masks])
    for mask, canvas in zip(masks, collapse(tokens, pad(masks).bool())[0].tolist(), strict=True):
        expected = []
        for gone, run in itertools.groupby(range(len(mask)), mask.__getitem__):
            words = [10 + position for position in run]
            expected += [-len(words)] if gone else words
        assert [entry for entry in canvas if entry != PAD] == expected


@pytest.mark.parametrize(
    ("n", "exact", "bound"),
    [(1, 3.6889, 3.6889), (2, 6.6846, 6.6846), (3, 9.4572, 9.5059), (4, 12.1165, 12.2706)],
)
def test_uniform_heads_over_ten_words_give_the_worked_values(n, exact, bound):
    model = MODELS["blm"](FIRST_WORD + 8)  # with UNK and EOS, ten can be written
    for parameter in model.parameters():
        torch.nn.init.zeros_(parameter)
    sentence = torch.full((n,), FIRST_WORD)
    lattice = Lattice(model, sentence)
    assert (-lattice.exact(), -lattice.bound()) == pytest.approx((exact, bound), abs=1e-4)
    assert mean_efficient_loss(model, sentence) == pytest.approx(bound, abs=1e-4)


@torch.no_grad()
def mean_efficient_loss(model, sentence):
    n = len(sentence)
    by_step = []
    for t in range(n + model.stops):
        hidden = torch.tensor(
            [[j not in shown for j in range(n)] for shown in itertools.combinations(range(n), t)]
        )
        by_step.append(float(efficient_loss(model, sentence.expand_as(hidden), hidden).mean()))
    return sum(by_step) / len(by_step)


def test_the_lattice_and_the_loss_agree_with_listing_every_order(model):
    orders = list(itertools.permutations(range(4)))
    scores, lattice = (
        torch.tensor([trajectory(model, SENTENCE, o) for o in orders]),
        Lattice(model, SENTENCE),
    )
    bound = math.log(24) + float(scores.mean())
    assert lattice.trajectories(torch.tensor(orders)) == pytest.approx(scores.tolist(), abs=1e-3)
    assert lattice.exact() == pytest.approx(float(scores.logsumexp(0)), abs=1e-3)
    assert float(monte_carlo(scores, 4)) == pytest.approx(lattice.exact(), abs=1e-3)
    assert lattice.best_trajectory() == pytest.approx(float(scores.max()), abs=1e-3)
    assert lattice.bound() == pytest.approx(bound, abs=1e-3)
    assert mean_efficient_loss(model, SENTENCE) == pytest.approx(-bound, abs=1e-3)
    assert bound < lattice.exact()


def test_both_estimators_average_to_the_bound_in_a_padded_batch(model):
    batch = pad([SENTENCE.tolist()] * 3000 + [[9] * 6])
    naive = naive_loss(model, batch)[:-1]
    efficient = efficient_loss(model, batch, model.hide(batch))[:-1]
    for draws in (naive, efficient):
        error = float(draws.std()) / len(draws) ** 0.5
        assert float(draws.mean()) == pytest.approx(
            -Lattice(model, SENTENCE).bound(), abs=4 * error
        )
    assert efficient.var() < naive.var()


@pytest.mark.parametrize("name", ["blm", "inst"])
def test_the_training_loss_is_the_bound_per_word(name):
    model = scramble(MODELS[name]()).requires_grad_(False)
    losses = torch.stack([model.loss(SENTENCE.expand(200, -1))["loss"] for _ in range(16)])
    error = float(losses.std()) / len(losses) ** 0.5
    per_word = -Lattice(model, SENTENCE).bound() / len(SENTENCE)
    assert float(losses.mean()) == pytest.approx(per_word, abs=4 * error)


def test_random_orders_approach_the_exact_value(model):
    drawn = likelihood.random_trajectories(model, SENTENCE, 2000, torch.Generator().manual_seed(0))
    assert float(monte_carlo(drawn, 4)) == pytest.approx(Lattice(model, SENTENCE).exact(), abs=0.3)


def test_the_length_aware_model_sums_to_one_over_the_texts_of_a_length():
    model = scramble(MODELS["lblm"](FIRST_WORD + 1))
    texts = itertools.product((UNK, EOS, FIRST_WORD), repeat=3)
    assert sum(math.exp(Lattice(model, torch.tensor(x)).exact()) for x in texts) == pytest.approx(
        1, abs=1e-4
    )


def test_the_first_layer_does_not_see_the_letter_that_it_predicts():
    """On random letters it can do no better than chance, however long it learns."""
    reader, inputs = LetterReader(FIRST_WORD + 4, 8), torch.randn(FIRST_WORD + 4, 8)
    optimiser = torch.optim.Adam(
        [*reader.lstm.parameters(), *reader.next_letter.parameters()], 0.05
    )
    torch.nn.init.normal_(reader.runs)
    for _ in range(40):
        tokens = torch.randint(FIRST_WORD, FIRST_WORD + 4, (32, 12))
        optimiser.zero_grad()
        (loss := reader(tokens, inputs[tokens])[1]).backward()
        optimiser.step()
    assert loss.item() == pytest.approx(math.log(4), abs=0.1)


def test_an_ordinary_blank_does_not_give_its_length_away():
    model = scramble(MODELS["blm"]())
    assert torch.equal(*(model.encode(torch.tensor([[9, size, 10]])) for size in (-1, -5)))


def test_every_number_of_words_but_all_is_shown_equally_often():
    hidden = hide_at_random(pad([[9] * 4] * 4000 + [[9] * 6]))[:-1]
    assert not hidden[:, 4:].any()
    assert (hidden.sum(1).bincount() / 4000).tolist() == pytest.approx([0, *[0.25] * 4], abs=0.03)
