import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from genpapers.decoding.mbr import pairwise_bleu
from genpapers.decoding.pointer import ExtendedVocabulary, PointerGenerator, mix
from genpapers.decoding.recurrent import FixedContext, Recurrent, Shape
from genpapers.decoding.system import System, start
from genpapers.search.beam import beam_search
from genpapers.search.strategy import Strategy
from genpapers.text.batches import pad
from genpapers.text.special import PAD, UNK
from genpapers.text.words import Words
from helpers import VOCABULARY, sentences

KINDS = {
    "fixed": FixedContext,
    "attention": Recurrent,
    "pointer": PointerGenerator,
    "coverage": PointerGenerator,
}


def build(kind):
    model = KINDS[kind](VOCABULARY, Shape(8))
    if kind == "coverage":
        model.add_coverage(weight=1.0)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.6)
    return model.eval()


@pytest.mark.parametrize("kind", KINDS)
@torch.inference_mode()
def test_a_beam_in_a_padded_batch_scores_as_teacher_forcing_does_alone(kind):
    """This fails if state or coverage is not reordered, or if padding leaks into the encoder."""
    model, sources = build(kind), [[8, VOCABULARY + 1, 9, VOCABULARY + 1], *sentences(1, 7)]
    steps, first, _, _ = start(model, sources)
    n_bests = beam_search(
        steps, first, [5] * 3, None, Strategy(banned=(PAD,)).apply, width=4, alpha=0, n_best=4
    )
    for source, outputs in zip(sources, n_bests, strict=True):
        for output in outputs:
            forced = model.teacher_force(pad([source]), pad([output.tokens]))
            assert float(model.log_probability(*forced)[:-1].sum()) == pytest.approx(
                output.score, abs=1e-4
            )


def test_copies_of_a_word_add_up():
    p_vocab, attention = torch.tensor([[0.5, 0.25, 0.25]]), torch.tensor([[0.1, 0.2, 0.3, 0.4]])
    mixed = mix(p_vocab, attention, torch.tensor([[0.8]]), source=torch.tensor([[1, 4, 1, 4]]))
    assert mixed[0] == pytest.approx([0.4, 0.2 + 0.08, 0.2, 0, 0.12, 0, 0])


@pytest.mark.parametrize("bias", [-200.0, 200.0])
def test_a_saturated_switch_keeps_the_gradient_finite(bias):
    model = build("coverage")
    torch.nn.init.constant_(model.switch.bias, bias)
    model.loss(pad([[8, VOCABULARY + 1]]), pad([[9, VOCABULARY + 1]]))["loss"].backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_only_words_of_the_source_get_ids_beyond_the_vocabulary():
    vocabulary, source = ExtendedVocabulary(Words(["in"])), ["rain", "in", "oslo", "rain"]
    ids = vocabulary.encode(source, ["oslo", "in", "rain", "snow"])
    assert ids == [len(vocabulary) + 2, 7, len(vocabulary), UNK]
    assert vocabulary.decode(source, ids) == ["oslo", "in", "rain", "<unk>"]


def test_each_sources_candidates_are_its_own():
    model, sources = build("attention"), sentences(3, 6, 2, 6)
    greedy = System(model, Strategy()).decode(sources)
    assert System(model, Strategy(top_k=1), candidates=3).decode(sources) == greedy


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1, max_size=4))
def test_the_utility_is_sacrebleus_smoothed_sentence_bleu(samples):
    metric = BLEU(smooth_method="add-k", effective_order=True)
    texts = [" ".join(map(str, sample)) for sample in samples]
    expected = [metric.sentence_score(a, [b]).score / 100 for a in texts for b in texts]
    assert pairwise_bleu(samples).ravel() == pytest.approx(expected, abs=1e-6)
