"""Oracles for the baselines behind claims that fail: none wins or loses through its scoring."""

import itertools
from collections import defaultdict

import pytest
import torch

from genpapers.blm import templates
from genpapers.blm.baselines import pythia, seq2seq
from genpapers.blm.baselines.insertion import InsertionTransformer
from genpapers.blm.likelihood import Lattice
from genpapers.text.batches import pad, unpad
from genpapers.text.special import BOS, EOS, FIRST_WORD, MASK, UNK
from genpapers.text.words import Words
from helpers import TINY, VOCABULARY, scramble, sentences


@torch.no_grad()
def test_the_insertion_transformers_likelihood_is_its_chance_of_writing_the_sentence():
    model = scramble(InsertionTransformer(FIRST_WORD + 2, TINY))
    words = [UNK, EOS, FIRST_WORD, FIRST_WORD + 1]
    reached, stopped = {(): 1.0}, 0.0
    for _ in range(4):
        following = defaultdict(float)
        for text, chance in reached.items():
            gaps, where = model.encode_gaps(torch.tensor([text], dtype=torch.long))
            where, what = where[0].exp(), model.embedding.logits(gaps[0]).softmax(-1)
            stopped += chance * float(where[-1])
            if text:
                exact = Lattice(model, torch.tensor(text)).exact()
                assert exact == pytest.approx(float((chance * where[-1]).log()), abs=1e-3)
            for gap, word in itertools.product(range(len(text) + 1), words):
                longer = (*text[:gap], word, *text[gap:])
                following[longer] += chance * float(where[gap] * what[gap, word])
        reached = following
    assert stopped + sum(reached.values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("whole", [True, False])
def test_a_seq2seq_model_that_writes_its_training_targets_never_fails(whole, monkeypatch):
    model, texts = seq2seq.Seq2seq(VOCABULARY, TINY, whole), sentences(*[1, 2, 5, 9] * 10)
    hidden = seq2seq.hide_at_random(pad(texts))
    monkeypatch.setattr(seq2seq, "hide_at_random", lambda _: hidden)
    sources, targets = (list(map(list, unpad(x))) for x in model.pairs(pad(texts)))

    def translate(_, given, *__):
        assert given == sources
        return targets

    monkeypatch.setattr(seq2seq, "translate", translate)
    blanked = [
        templates.template(text, mask[: len(text)])
        for text, mask in zip(texts, hidden.tolist(), strict=True)
    ]
    outputs = seq2seq.fill(model, blanked)
    assert [(o, isinstance(o, templates.Malformed)) for o in outputs] == [(t, False) for t in texts]
    assert all(map(templates.fits, blanked, texts))


@pytest.mark.parametrize("words", [None, Words(["ab", "b"])], ids=["letters", "words"])
@torch.no_grad()
def test_pythias_search_finds_the_reading_that_teacher_forcing_scores_highest(words):
    letters = Words(list("ab "))
    model, [alphabet] = scramble(pythia.Pythia(letters, TINY, words)), letters.encode(["ab "])
    readings = torch.tensor(list(itertools.product(alphabet, repeat=3)))
    before = torch.nn.functional.pad(readings[:, :-1], (1, 0), value=BOS)
    contexts = [letters.encode(pair) for pair in (("ab ", " b"), ("", "ba ab"), ("b a", ""))]
    expected = []
    for left, right in contexts:
        memory, in_gap, _ = model.encode(pad([[*left, *[MASK] * 3, *right]] * len(readings)))
        logits = model.embedding.logits(model.spell(memory, in_gap, before).flatten(0, 1))
        scores = logits.log_softmax(-1).gather(1, readings.view(-1, 1)).view(-1, 3).sum(1)
        expected.append([*left, *readings[scores.argmax()].tolist(), *right])
    blanked = [[*left, -3, *right] for left, right in contexts]
    assert pythia.fill(model, blanked, width=9) == expected


def test_pythias_words_give_no_letter_away_to_its_spelling_loss():
    letters = Words(["a", "b", " "])
    model = scramble(pythia.Pythia(letters, TINY, Words(["ab", "b"])))
    text = torch.tensor([[*letters.encode(["ab b ab "])[0], MASK]])
    _, in_gap, spelling = model.encode(text)
    [used] = torch.autograd.grad(
        in_gap.square().sum(), model.word_embedding.weight, retain_graph=True
    )
    assert used.any()
    assert torch.autograd.grad(spelling, model.word_embedding.weight, allow_unused=True) == (None,)
