"""The real corpora, as the experiments read them."""

import re

import pytest

from genpapers.blm import texts
from genpapers.datasets import greek, monolingual, news, wikitext, yahoo, yelp
from genpapers.text.special import EOS, UNK

pytestmark = pytest.mark.usefixtures("real_corpora")


def test_penn_treebank_has_its_standard_counts():
    corpus = monolingual.PTB.load()
    assert [sum(map(len, corpus.lines[s])) for s in monolingual.SPLITS] == [929_589, 73_760, 82_430]
    assert len(corpus.words.words) + 1 == 10_000  # with the end of a line


@pytest.mark.parametrize("chunk", [None, 64])
def test_the_pieces_of_a_language_model_lose_no_token(chunk):
    pieces = texts.sentences(monolingual.WIKITEXT2.load(), None, chunk).ids["test"]
    lines = [line for line in monolingual.WIKITEXT2.load().lines["test"] if line != [EOS]]
    stream = [token for piece in pieces for token in piece]
    whole = [token for line in lines for token in line]
    assert [t for t in stream if chunk or t != EOS] == [t for t in whole if chunk or t != EOS]
    assert chunk or all(piece[-1] == EOS or len(piece) == 64 for piece in pieces)
    assert UNK not in stream
    assert max(map(len, pieces)) == 64


def test_wikipedia_reads_as_prose():
    articles = wikitext.articles("test")
    assert len(articles) >= 58  # of its 60; one with no whole sentence is left out
    assert not [p for article in articles for p in article if re.search(r"<unk>|@-@| ,|^= ", p)]


def test_no_story_is_in_two_splits():
    stories = [story for split in news.load().values() for story in split]
    assert (
        len({s.title.lower() for s in stories})
        == len({s.description for s in stories})
        == len(stories)
    )
    assert not [s for s in stories if re.search(r"#\d+;|quot;|&lt;|\\", s.title + s.description)]


def test_no_held_out_review_or_rewrite_is_in_the_training_data():
    splits, rewrites = yelp.YELP.load().splits, yelp.YELP.load().rewrites
    train = {yelp.letters(text) for text, _ in splits["train"]}
    assert (len(splits["test"]), len(rewrites)) == (1000, 1000)
    assert len(train) > 150_000
    assert not train & set(map(yelp.letters, [*rewrites, *(text for text, _ in splits["test"])]))


def test_greek_is_split_by_document_and_has_only_letters():
    splits = greek.GREEK.load().splits
    documents = [{fragment.document for fragment in split} for split in splits.values()]
    assert sum(map(len, documents)) == len(set.union(*documents))
    assert len({letter for split in splits.values() for f in split for letter in f.text}) == 25


def test_no_greek_test_window_is_a_copy_of_training_text():
    train = "|".join(fragment.text for fragment in greek.GREEK.load().splits["train"])
    windows = list(map("".join, texts.windows(greek.GREEK.load(), None, 64).written["test"]))
    assert len(windows) > 700
    assert not [w for w in windows if len(w) >= 32 and (w[:32] in train or w[-32:] in train)]


def test_yahoo_documents_are_in_one_split():
    written = texts.documents(yahoo.YAHOO.load(), 5000, 200).written
    assert not set(map(tuple, written["train"])) & set(
        map(tuple, written["test"] + written["valid"])
    )
