from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from genpapers.errors import UserError
from genpapers.glat import ctc, glancing
from genpapers.glat.glancing import Glancing, Linear, Masking
from genpapers.glat.inputs import mask_tokens
from genpapers.glat.methods import AT, CTC, GLAT, GLAT_CTC, NAT
from genpapers.glat.model import make_slots
from genpapers.text.batches import pad, unpad
from genpapers.text.special import BLANK, FIRST_WORD, PAD
from helpers import TINY, VOCABULARY, batch, scrambled

START = torch.tensor(0.0)  # of training, where GLAT's ratio is a half


def gradients(loss, model):
    return torch.autograd.grad(loss, list(model.parameters()))


@pytest.mark.parametrize("dropout", [0.0, 0.3])
@pytest.mark.parametrize("plain", [NAT, CTC])
def test_a_ratio_of_zero_is_no_glancing(plain, dropout):
    """With dropout too, since the second pass drops what the first dropped."""
    model = scrambled(plain, replace(TINY, dropout=dropout)).train()
    source, target, found = batch(5, 3), batch(4, 5), []
    for model.glancing in (None, Glancing(Linear(0, 0))):
        torch.manual_seed(1)
        loss = model.loss(source, target, START)["loss"]
        found.append((loss, *gradients(loss, model)))
    assert_close(*found, atol=1e-4, rtol=1e-4)


def first_pass(model, encoded, slots):
    return model.embedding.best(model.decode(encoded, model.decoder_inputs(encoded, slots), slots))


def test_errors_set_how_many_slots_are_shown_but_not_which():
    """Seven errors show three slots of ten, right or wrong; one error shows none."""
    model, slots = scrambled(GLAT), make_slots(torch.tensor([10, 6] * 300))
    encoded = model.encode(batch(8, 5).repeat(300, 1))
    guess = first_pass(model, encoded, slots)
    other = FIRST_WORD + (guess + 1 - FIRST_WORD) % (VOCABULARY - FIRST_WORD)
    target = torch.where(make_slots(torch.tensor([7, 1] * 300), 10), other, guess) * slots
    step = Glancing().glance(model, encoded, target, slots, START)
    assert step.distance.tolist() == [7, 1] * 300
    assert step.shown.sum(1).tolist() == [3, 0] * 300
    assert step.shown[::2].float().mean(0).tolist() == pytest.approx([0.3] * 10, abs=0.1)


def test_the_loss_is_taken_on_unshown_slots_of_a_pass_that_reads_the_reference():
    """Against the objective written out."""
    model, source, target = scrambled(GLAT), batch(8, 5), batch(9, 6)
    encoded, slots = model.encode(source), target != PAD
    torch.manual_seed(1)
    shown = Glancing().glance(model, encoded, target, slots, START).shown
    inputs = model.decoder_inputs(encoded, slots).clone()
    inputs[shown] = model.embedding(target[shown])
    logits = model.decode(encoded, inputs, slots) @ model.embedding.weight.T
    words = F.cross_entropy(logits[slots & ~shown], target[slots & ~shown], label_smoothing=0.1)
    length = F.cross_entropy(model.length_head(encoded.length_state), torch.tensor([65, 65]))
    torch.manual_seed(1)
    found = model.loss(source, target, START)
    assert_close(found["loss"], words + 0.1 * length)
    assert 0 < found["glanced"] == shown.sum() / 15 <= 0.5


def test_the_loss_follows_the_ratio_over_training():
    method = replace(GLAT, glancing=Masking(Linear(0.5, 0.1)))
    model, target = scrambled(method), batch(10)
    shares = [model.loss(target, target, torch.tensor(p))["glanced"] for p in (0, 0.5, 1)]
    assert torch.stack(shares).tolist() == pytest.approx([0.5, 0.3, 0.1])


def test_a_step_uses_the_distance_and_the_choice_that_it_is_given():
    model, slots = scrambled(GLAT), make_slots(torch.tensor([24]))
    encoded = model.encode(batch(24))
    states = model.decode(encoded, model.decoder_inputs(encoded, slots), slots)
    guess, confidence = model.embedding.best_with_log_probability(states)

    def step(**how):
        return Glancing(**how).glance(model, encoded, guess.roll(1, 1), slots, START)

    assert step(count=glancing.levenshtein).distance <= 2 < step(count=glancing.hamming).distance
    shown = step(choice=glancing.most_confident).shown
    assert confidence[shown].min() >= confidence[~shown].max()


def test_blind_counts_follow_the_length():
    model, target = scrambled(GLAT), batch(4).repeat(2000, 1)
    encoded, slots = model.encode(target), target != PAD

    def counts(kind):
        step = Masking(count=kind).glance(model, encoded, target, slots, START)
        return (step.shown.sum(1).bincount(minlength=5) / 2000).tolist()

    assert counts(glancing.glance_counts) == [0, 0, 1, 0, 0]
    assert counts(glancing.uniform_counts) == pytest.approx([0.25, 0.25, 0.25, 0.25, 0], abs=0.04)


@pytest.mark.parametrize("method", [CTC, GLAT_CTC])
def test_ctc_loss_and_gradients_match_torchs(method):
    """Glancing changes the inputs, not the loss. The last pair cannot fit its slots."""
    model, source = scrambled(method), batch(5, 3, 1)
    target = pad([[8, 8, 9, 10, 9, 11], [12, 9], [8, 8]])
    encoded, slots = model.encode(source), make_slots(torch.tensor([10, 6, 2]))
    torch.manual_seed(1)
    states = model.training_pass(encoded, target, slots, START).states
    log_probs = (states @ model.embedding.weight.T).log_softmax(-1).transpose(0, 1)
    theirs = F.ctc_loss(log_probs, target, [10, 6, 2], [6, 2, 2], BLANK, "sum", True) / 8
    torch.manual_seed(1)
    found = model.loss(source, target, START)
    assert_close(found["loss"], theirs)
    assert_close(gradients(found["loss"], model), gradients(theirs, model), atol=1e-4, rtol=1e-3)
    assert found["unfit"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("method", [AT, NAT, replace(NAT, inputs=mask_tokens), CTC])
def test_bfloat16_gives_a_full_batchs_embedding_gradient(method):
    """Each row's gradient adds up all uses of its token, and the blank and [MASK] have many."""
    model, source, target = method.build(VOCABULARY, TINY), batch(*[12] * 128), batch(*[12] * 128)
    found = []
    for dtype in (torch.bfloat16, torch.float32):
        for parameter in model.parameters():
            parameter.data = parameter.data.to(dtype)
        found.append(gradients(model.loss(source, target)["loss"], model)[0].float())
    assert (found[0] - found[1]).norm() < 0.1 * found[1].norm()


def test_a_ctc_guess_that_collapses_to_the_reference_has_no_errors():
    """The guess is compared with the best alignment, not with the reference itself."""
    model = scrambled(GLAT_CTC)
    encoded = model.encode(batch(6, 4))
    slots = make_slots(2 * encoded.lengths)
    target = pad(unpad(ctc.collapse(first_pass(model, encoded, slots) * slots)))
    assert target.size(1) < slots.size(1)
    assert Glancing().glance(model, encoded, target, slots, START).distance.tolist() == [
        0,
        0,
    ]


@pytest.mark.parametrize(
    "build",
    [
        lambda: Glancing(count="hammming"),
        lambda: Glancing(choice="entropy"),
        lambda: Glancing(ratio=0.5),
        lambda: Glancing(count=lambda guess: guess),
        lambda: Masking(count=glancing.hamming),
        lambda: scrambled(replace(NAT, inputs="soft")),
        lambda: scrambled(replace(NAT, glancing="hamming")),
    ],
)
def test_a_rule_that_is_no_such_function_is_refused(build):
    with pytest.raises(UserError, match=r"^(count|choice|ratio|inputs|glancing) takes a "):
        build()


def test_a_readers_own_rules_are_followed():
    def highest_ids(embedding, states, target):
        return target.float()

    rule = Glancing(lambda _: 0.5, lambda guess, target, slots: slots.sum(1), highest_ids)
    model, target = scrambled(GLAT), pad([[9, 14, 8, 12]])
    step = rule.glance(model, model.encode(target), target, target != PAD, START)
    assert step.shown.tolist() == [[False, True, False, True]]
