"""Scores for translations of any script and any length."""

from collections.abc import Sequence

from sacrebleu.metrics import BLEU, CHRF

LONGEST_MEAN_WORD = 12  # characters; past it, spaces do not separate this script's words


def bleu_and_chrf(outputs: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """Return corpus BLEU and chrF, the F-score of character n-grams (Popović, 2015).

    BLEU leaves out the n-gram orders that no output is long enough for, and counts characters
    in a script without spaces. Either would otherwise give a perfect translation 0.

    >>> {name: round(x) for name, x in bleu_and_chrf(["Guten Tag"], ["Guten Tag"]).items()}
    {'bleu': 100, 'chrf': 100}
    """
    letters, words = sum(map(len, references)), sum(len(text.split()) for text in references)
    spaced = letters < LONGEST_MEAN_WORD * words
    name, units = ("bleu", "13a") if spaced else ("character_bleu", "char")
    metrics = {name: BLEU(tokenize=units, force=True, effective_order=True), "chrf": CHRF()}
    return {key: each.corpus_score(outputs, [references]).score for key, each in metrics.items()}
