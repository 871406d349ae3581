import math
import random

import pytest

from genpapers.datasets import grammar, parallel


def test_the_splits_share_no_source():
    corpus = parallel.GRAMMAR.load()
    splits = [corpus.train(), *corpus.held_out.values()]
    sources = [source for split in splits for source in split.sources]
    assert len(set(sources)) == len(sources)


def test_every_sentence_has_several_translations_that_copy_its_town():
    for sentence in grammar.sample(200, seed=1):
        town = sentence.text.split()[-2]
        assert len(set(sentence.translations)) == len(sentence.translations) >= 2
        assert all(town in translation.split() for translation in sentence.translations)


def test_the_stated_probabilities_add_up_to_one(monkeypatch):
    """With few choices left, drawing finds every sentence."""
    monkeypatch.setattr(grammar, "TOWNS", ["Bakelo"])
    monkeypatch.setattr(grammar, "OPENINGS", {"": [""]})
    monkeypatch.setattr(grammar, "TIMES", {"": [""], "often": ["oft"]})
    rng = random.Random(0)
    language = {grammar.draw(rng) for _ in range(20_000)}
    assert sum(math.exp(sentence.log_probability) for sentence in language) == pytest.approx(1)
