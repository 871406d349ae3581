from dataclasses import replace

import pytest
import torch

from genpapers.errors import UserError
from genpapers.glat import decoding, inputs
from genpapers.glat.decoding import MAX_SOURCE_TOKENS, Decoding, System
from genpapers.glat.methods import AT, CTC, GLAT, MASK_PREDICT
from genpapers.glat.model import make_slots
from genpapers.models.translator import CachedSteps
from genpapers.text.batches import pad, unpad
from genpapers.text.special import BLANK, BOS, EOS, FIRST_WORD
from helpers import TINY, batch, scrambled, sentences

RULES = (
    inputs.uniform_copy,
    inputs.embedding_copy,
    inputs.soft_copy,
    inputs.mask_tokens,
    inputs.PositionAttention,
)


@pytest.mark.parametrize(
    ("method", "how", "reranked"),
    [
        (AT, Decoding(), False),
        (AT, Decoding(beam=3), False),
        (CTC, Decoding(), False),
        (MASK_PREDICT, Decoding(passes=4), False),
        (GLAT, Decoding(candidates=7), False),
        (GLAT, Decoding(candidates=7), True),
        (GLAT, Decoding(candidates=3, passes=2), True),
        *((replace(GLAT, inputs=rule), Decoding(), False) for rule in RULES),
    ],
)
def test_an_output_does_not_depend_on_its_batch(method, how, reranked):
    system = System(scrambled(method), how, scrambled(AT) if reranked else None)
    sources = sentences(7, 1, 0, 12, 3, 7)
    together = system.translate(sources, batch_tokens=1000)
    assert together == [system.translate([source], 1000)[0] for source in sources]
    assert together[2] == []
    assert min(token for output in together for token in output) >= FIRST_WORD


def test_one_pass_is_one_pass_at_the_predicted_length_with_nothing_shown(monkeypatch):
    model, sources, passes = scrambled(GLAT), sentences(5, 9), []
    model.length_head.weight.data.zero_()
    model.length_head.bias.data[[0, 66]] = torch.tensor([9.0, 5.0])  # N - 64 is too short; N + 2
    model.decoder.register_forward_hook(lambda *_: passes.append(1))
    monkeypatch.setattr(model, "reveal", None)
    assert [len(output) for output in System(model).translate_batch(sources)] == [7, 11]
    assert len(passes) == 1


@torch.no_grad()
def test_a_blank_penalty_only_trades_blanks_for_words():
    model = scrambled(CTC)
    encoded = model.encode(batch(9, 4))
    plain = decoding.one_pass(model, encoded, 2 * encoded.lengths)
    assert torch.equal(decoding.ctc_slots(model, encoded, 0), plain)
    assert unpad(decoding.ctc_slots(model, encoded, -99)) == [[BLANK] * 18, [BLANK] * 8]
    wordy = decoding.ctc_slots(model, encoded, 99)
    assert BLANK not in wordy
    assert torch.equal(wordy[plain != BLANK], plain[plain != BLANK])


def test_the_first_slot_sees_the_last():
    """No causal mask is left on."""
    model, slots = scrambled(GLAT), make_slots(torch.tensor([4]))
    h = torch.randn(1, 4, TINY.width, requires_grad=True)
    model.decode(model.encode(batch(3)), h, slots)[0, 0, 0].backward()
    assert h.grad[0, -1].abs().sum() > 0


@pytest.mark.parametrize("passes", [1, 3, 10])
def test_mask_predict_follows_a_plain_loop(passes):
    model, length = scrambled(MASK_PREDICT), 7
    encoded, slots = model.encode(batch(5)), torch.ones(1, length).bool()
    tokens, scores, hidden = [FIRST_WORD] * length, [0.0] * length, range(length)
    for i in range(1, passes + 1):
        h = model.decoder_inputs(encoded, slots).clone()
        for t in set(range(length)) - set(hidden):
            h[0, t] = model.embedding(torch.tensor(tokens[t]))
        log_probs = model.embedding.logits(model.decode(encoded, h, slots)[0]).log_softmax(-1)
        for t in hidden:
            tokens[t], scores[t] = log_probs[t].argmax().item(), log_probs[t].max().item()
        hidden = sorted(range(length), key=scores.__getitem__)[: length * (passes - i) // passes]
    with torch.no_grad():
        found, found_scores = decoding.mask_predict(model, encoded, torch.tensor([length]), passes)
    assert (found.tolist(), found_scores[0].tolist()) == ([tokens], pytest.approx(scores, abs=1e-4))


@torch.no_grad()
@pytest.mark.parametrize("self_ranked", [False, True])
def test_npd_ranks_neighbouring_lengths_by_mean_log_probability(self_ranked):
    model, teacher, source = scrambled(GLAT), scrambled(AT), batch(6)
    model.length_head.bias.data[64] = 99  # predict T = N
    encoded, reranker = model.encode(source), None if self_ranked else teacher
    tokens, scores = decoding.length_candidates(model, encoded, 5, 1, reranker)
    candidates = unpad(tokens[0])
    assert [len(candidate) for candidate in candidates] == [4, 5, 6, 7, 8]

    def mean(y):
        if self_ranked:
            return decoding.mask_predict(model, encoded, torch.tensor([len(y)]), 1)[1].mean()
        steps, pairs = CachedSteps(teacher, source), zip([BOS, *y], [*y, EOS], strict=True)
        return sum(steps.step(pad([[a]])[0]).log_softmax(1)[0, b] for a, b in pairs) / (len(y) + 1)

    assert scores[0].tolist() == pytest.approx([float(mean(y)) for y in candidates], abs=1e-4)
    assert unpad(decoding.noisy_parallel(model, encoded, 5, 1, reranker)) == [
        max(candidates, key=mean)
    ]


@pytest.mark.parametrize("method", [AT, GLAT, CTC])
def test_the_longest_source_is_translated_and_a_longer_one_refused(method):
    system = System(scrambled(method))
    assert len(system.translate(sentences(MAX_SOURCE_TOKENS), 64)) == 1
    with pytest.raises(UserError, match=f"Sentence 2 has {MAX_SOURCE_TOKENS + 1} tokens"):
        system.translate(sentences(3, MAX_SOURCE_TOKENS + 1), 64)
