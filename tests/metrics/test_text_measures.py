from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from rouge_score.rouge_scorer import RougeScorer

from genpapers.metrics import diversity, rouge

texts = st.lists(st.integers(0, 3), max_size=12)
phrases = st.lists(st.sampled_from(["a", "B", "c,", "it's", "2-0", "é", "."]), max_size=9).map(
    " ".join
)


@given(st.lists(texts, min_size=2, max_size=6))
def test_self_bleu_is_nltks(texts):
    expected = [
        sentence_bleu(
            texts[:i] + texts[i + 1 :], own, smoothing_function=SmoothingFunction().method1
        )
        for i, own in enumerate(texts)
    ]
    assert diversity.self_bleu(texts) == pytest.approx(expected)


@given(phrases, phrases)
def test_rouge_is_rouge_scores(output, reference):
    expected = RougeScorer(rouge.NAMES).score(reference, output)
    assert rouge.score(output, reference) == pytest.approx(
        [100 * expected[name].fmeasure for name in rouge.NAMES]
    )


@pytest.mark.parametrize(
    ("text", "script", "paper"),
    [
        ("", False, False),
        ("abcabc", True, False),
        ("abcabcx", False, False),
        ("xabcabcabc", True, True),
        ("a" * 50, False, True),
        ("a" * 51, True, True),
        ("ab" * 51, True, True),
        ("xaaxaa", False, False),  # one token also comes twice, and the shortest ending decides
    ],
)
def test_the_two_rules_for_a_loop(text, script, paper):
    assert diversity.ends_in_loop(list(text)) == script
    assert diversity.ends_in_three_copies(list(text)) == paper


def test_zipf_shares_average_to_the_coefficient_and_know_its_spread():
    rng = np.random.default_rng(0)
    corpora = rng.zipf(1.4, size=(40, 20, 60)).tolist()
    found = [diversity.zipf(Counter(np.ravel(corpus).tolist())) for corpus in corpora]
    shares = np.array([diversity.zipf_shares(corpus) for corpus in corpora[:8]])
    assert shares.mean(axis=1) == pytest.approx(found[:8])
    assert shares.std(axis=1).mean() / 20**0.5 == pytest.approx(np.std(found), rel=0.4)


def test_distinct_pools_the_texts():
    assert diversity.distinct(["abc", "abd"], 2) == 3 / 4
