import itertools
import math
import random
import re
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from genpapers.blm import templates
from genpapers.blm.baselines import insertion, masked, ngram, pythia, retrieval, seq2seq
from genpapers.blm.baselines.bert import ConditionalBert
from genpapers.blm.baselines.left_to_right import LSTM, TCN
from genpapers.blm.classifiers import Attentive, Convolutional, Markers, attention_masks
from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.likelihood import Lattice
from genpapers.blm.model import BLM
from genpapers.blm.search import GAP, fill
from genpapers.errors import UserError
from genpapers.text.batches import pad
from genpapers.text.special import BLANK, EOS, FIRST_WORD, MASK, UNK
from genpapers.text.words import Words
from helpers import TINY, VOCABULARY, scramble

A, B = FIRST_WORD, FIRST_WORD + 1
entries = st.lists(st.sampled_from([GAP, GAP, A, B, UNK]), max_size=7)


def merged(template):
    return [t for t, run in itertools.groupby(template) for t in ([t] if t < 0 else run)]


@pytest.mark.parametrize("length_aware", [False, True])
def test_a_wide_beam_ranks_every_completion_by_its_best_trajectory(length_aware):
    model = scramble(LengthBLM(B + 1, TINY, 3) if length_aware else BLM(B + 1, TINY))
    fillers = (
        y for n in ([3] if length_aware else [1, 2, 3]) for y in itertools.product((A, B), repeat=n)
    )
    scores = {
        (A, *y, B): Lattice(model, torch.tensor([A, *y, B]), range(1, 1 + len(y))).best_trajectory()
        for y in fillers
    }
    [completions] = fill(
        model, [[A, -3 if length_aware else GAP, B]], width=200, n_best=6, budget=3
    )
    expected = sorted(scores, key=scores.get, reverse=True)[:6]
    assert [canvas.tokens for canvas in completions] == expected
    assert [canvas.score for canvas in completions] == pytest.approx(
        [scores[y] for y in expected], abs=1e-3
    )


@given(
    st.lists(entries, max_size=4), st.sampled_from([{}, {"width": 3}, {"seed": 1}, {"budget": 0}])
)
def test_a_model_that_always_opens_blanks_still_finishes_within_the_template(blanked, options):
    torch.manual_seed(0)
    model = scramble(BLM(VOCABULARY, TINY))
    model.split[-1].bias.data[3] = 50
    for template, (canvas,) in zip(blanked, fill(model, blanked, **options), strict=True):
        assert not canvas.blanks
        assert templates.fits(merged(template), canvas.tokens)
        assert len(canvas.trajectory()) - 1 <= 3 * merged(template).count(GAP)


@pytest.mark.parametrize("width", [1, 3])
def test_a_completion_does_not_depend_on_its_batch(width):
    model, blanked = scramble(BLM(VOCABULARY, TINY)), [[GAP], [9, GAP, 10, 11, GAP], [GAP, 12, 13]]
    alone = [fill(model, [each], width=width)[0][0].tokens for each in blanked]
    assert [best.tokens for (best,) in fill(model, blanked, width=width)] == alone


def test_samples_have_the_models_own_distribution():
    model = scramble(LengthBLM(FIRST_WORD, TINY, 3), std=0.2)
    seen = Counter(canvas.tokens for (canvas,) in fill(model, [[-3]] * 3000, seed=0, banned=()))
    texts = list(itertools.product((UNK, EOS), repeat=3))
    chances = [math.exp(Lattice(model, torch.tensor(x)).exact()) for x in texts]
    assert (
        chisquare([seen[x] for x in texts], [3000 * p / sum(chances) for p in chances]).pvalue
        > 0.001
    )


def test_bad_requests_are_refused():
    model = LengthBLM(VOCABULARY, TINY, 3)
    with pytest.raises(UserError, match="A gap is 4 long"):
        fill(model, [[A, -2, -2]])
    with pytest.raises(UserError, match="n_best <= width"):
        fill(model, [[-1]], n_best=2)


@given(entries, st.lists(st.sampled_from([A, B, UNK]), max_size=8))
def test_fits_is_a_regular_expression(template, output):
    pattern = "".join(".+" if entry < 0 else str(entry) for entry in template)
    assert templates.fits(template, output) == bool(
        re.fullmatch(pattern, "".join(map(str, output)))
    )


def test_masks_hide_the_share_that_is_asked_for():
    rng = random.Random(0)
    assert [
        sum(templates.hide_words(n, r, rng)) for n, r in ((10, 0.3), (10, 0.1), (9, 0.1), (1, 0.5))
    ] == [3, 1, 1, 1]
    assert {sum(templates.hide_gaps(64, 0.25, rng)) for _ in range(50)} == {16}
    single = [
        templates.template(range(30), templates.hide_gaps(30, 0, rng), sized=True)
        for _ in range(200)
    ]
    assert {tuple(entry for entry in each if entry < 0) for each in single} == {
        (-n,) for n in range(1, 11)
    }


def test_given_words_outside_the_vocabulary_come_back():
    assert templates.spell(Words(["in"]), [UNK, A, UNK], ["in", "Oslo"]) == ["<unk>", "in", "Oslo"]
    assert templates.spell(Words(["in"]), [UNK, A, A, UNK], ["Rain", "in", "Oslo"]) == [
        "Rain",
        "in",
        "in",
        "Oslo",
    ]


@pytest.mark.parametrize("eager_to_stop", [-50.0, 50.0])
def test_only_forcing_keeps_the_insertion_transformer_from_leaving_a_gap(eager_to_stop):
    model, blanked = (
        scramble(insertion.InsertionTransformer(VOCABULARY, TINY)),
        [[GAP], [9, GAP, 10, 11, GAP]],
    )
    model.stop.bias.data[0] = eager_to_stop
    assert all(map(templates.fits, blanked, insertion.fill(model, blanked, forced=True)))
    confined = insertion.fill(model, blanked, forced=False)
    assert list(map(len, confined)) == ([0, 3] if eager_to_stop > 0 else [3, 9])


@pytest.mark.parametrize("order", [masked.surest_first, masked.left_to_right, masked.at_once])
@torch.inference_mode()
def test_the_masked_model_fills_as_a_plain_loop_does(order):
    model, text = scramble(masked.MaskedModel(VOCABULARY, TINY)), [9, MASK, MASK, 10, MASK]
    while positions := [position for position, token in enumerate(text) if token == MASK]:
        logits = model.embedding.logits(model.encode(torch.tensor([text]))[0])
        confidence, words = logits[:, FIRST_WORD:].log_softmax(-1).max(-1)
        surest = max(positions, key=confidence.__getitem__)
        chosen = {"surest_first": [surest], "left_to_right": positions[:1], "at_once": positions}
        for position in chosen[order.__name__]:
            text[position] = FIRST_WORD + int(words[position])
    assert masked.fill(model, [[9, -2, 10, -1], [-1], [8] * 6 + [-1]], order)[0] == text


@pytest.mark.parametrize(
    ("order", "message"),
    [("confident", "order takes a function"), (lambda masks, _: ~masks, "at least one")],
)
def test_an_order_that_cannot_fill_is_refused(order, message):
    with pytest.raises(UserError, match=message):
        masked.fill(masked.MaskedModel(VOCABULARY, TINY), [[9, -2]], order)


def test_the_masked_loss_is_a_cross_entropy():
    model, tokens = scramble(masked.MaskedModel(VOCABULARY, TINY)), torch.tensor([[9], [12]])
    logits = model.encode(torch.full((2, 1), MASK))[:, 0] @ model.embedding.weight.T
    torch.testing.assert_close(
        model.loss(tokens)["loss"], torch.nn.functional.cross_entropy(logits, tokens[:, 0])
    )


def test_a_wrong_number_of_fillers_is_a_failure_that_still_gives_a_text(monkeypatch):
    outputs = [[BLANK, 11, 12, BLANK, 13], [11], [11, BLANK, 12, BLANK, 13]]
    monkeypatch.setattr(seq2seq, "translate", lambda *_: outputs)
    texts = seq2seq.fill(seq2seq.Seq2seq(VOCABULARY, TINY, whole=False), [[A, GAP, B, GAP]] * 3)
    merged = [(text, isinstance(text, templates.Malformed)) for text in texts]
    assert merged == [([A, 11, 12, B, 13], False), ([A, 11, B], True), ([A, 11, B, 12], True)]


def test_the_ngram_search_finds_the_likeliest_reading():
    rng = random.Random(0)
    model = ngram.Ngrams([rng.choices([A, B, B + 1], [5, 3, 1], k=9) for _ in range(20)], B + 2, 3)
    torch.testing.assert_close(model.table.sum(1), torch.ones(16))

    def log_p(text):
        symbols = [0, 0, *(token - FIRST_WORD + 1 for token in text)]
        return sum(
            model.table[4 * a + b, c].log()
            for a, b, c in zip(symbols, symbols[1:], symbols[2:], strict=False)
        )

    for known in itertools.product([A, B, B + 1], repeat=2):
        readings = (
            [x, known[0], y, z, known[1]] for x, y, z in itertools.product([A, B, B + 1], repeat=3)
        )
        [reading, _] = ngram.fill(model, [[-1, known[0], -2, known[1]], [-1]], width=30)
        assert float(log_p(reading)) == pytest.approx(float(max(map(log_p, readings))))


def test_pythia_keeps_known_letters_and_knows_only_whole_words():
    letters = Words(list("ab "))
    model = scramble(pythia.Pythia(letters, TINY, Words(["ab", "b"])))
    [[a, b, space]] = letters.encode(["ab "])
    ids = model._word_ids(model.words, [a, b, space, MASK, b, space, b, 0])
    assert ids == [A, A, 0, UNK, UNK, 0, B, 0]
    long, short = pythia.fill(model, [[a, -13, b, -1], [-2, space]], width=2)
    assert (len(long), long[0], long[14], len(short), short[2]) == (16, a, b, 3, space)
    assert min(long + short) >= FIRST_WORD


@pytest.mark.parametrize("family", [LSTM, TCN])
def test_a_left_to_right_baseline_cannot_see_ahead(family):
    model = scramble(family(VOCABULARY, TINY))
    same = (model(torch.tensor([[8, 9, 10, 11]])) == model(torch.tensor([[8, 9, 12, 11]]))).all(-1)
    assert same.tolist() == [[True, True, False, False]]


@pytest.mark.parametrize("family", [Attentive, Convolutional])
def test_a_classifier_ignores_padding(family):
    model = scramble(family(VOCABULARY, 8))
    torch.testing.assert_close(model(pad([[8, 9], [9] * 5]))[:1], model(pad([[8, 9]])))


def test_attention_hides_what_is_above_the_mean_and_never_nothing():
    model, sentence = scramble(Attentive(VOCABULARY, 8)), [8, 9, 10, 11, 12]
    above = (model.weights(pad([sentence]))[0] > 0.2).tolist()
    assert attention_masks(model, [sentence, [9]], []) == [above, [True]]
    assert attention_masks(model, [[8, 9, 8], [8]], [8]) == [[False, True, False], [False]]


def test_a_marker_must_be_over_fifteen_times_commoner():
    markers = Markers([[10, 11]] * 15 + [[12, 13]] * 14 + [[11, 13]] * 3, [1] * 29 + [0] * 3)
    assert markers.mask([10, 11, 12, 13], 1) == [True, False, False, False]
    assert not any(markers.mask([10, 11, 12, 13], 0))


def test_retrieval_prefers_rare_shared_words():
    contents = [[7, 8], [7, 9], [7, 10, 10], [], [7, 8, 11, 12, 13]]
    assert retrieval.nearest([[7, 7, 9], [10], [8], [13, 8]], contents, 14) == [1, 2, 0, 4]


def test_bert_fills_only_the_hidden_words_and_reads_the_sentiment_first():
    model = ConditionalBert(None, ["the", "soup", "is", "good"]).eval()
    inputs, true = model.word_pieces.encode(["soup", "is", "good"], [False, False, True], 0)
    assert model.tokenizer.decode(inputs) == "[CLS] negative [SEP] soup is [MASK] [SEP]"
    assert model.tokenizer.decode(true) == "[CLS] negative [SEP] soup is good [SEP]"
    filled, untouched = model.fill(
        [["Borscht", "is", "good"], ["is"]], [[False, False, True], [False]], [0, 1]
    )
    assert (filled[:2], len(filled), untouched) == (["Borscht", "is"], 3, ["is"])
