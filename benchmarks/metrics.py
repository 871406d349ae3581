"""Self-BLEU against NLTK, and BLEU with its interval against sacreBLEU."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, contest
from genpapers.datasets import parallel
from genpapers.metrics import bleu, bootstrap, diversity

TEXTS = 200


def rows(scratch: Path) -> Iterator[Row]:
    references = parallel.MULTI30K.load().held_out["test"].targets
    with contest({"ours": _our_self_bleu, "NLTK": _their_self_bleu}) as race:
        (ours, our_scores), (theirs, scores) = race(
            [r.split() for r in references[:TEXTS]]
        ).values()
    np.testing.assert_allclose(our_scores, scores)
    yield Row(f"self-BLEU of {TEXTS} sentences", "NLTK", 1000 * ours, 1000 * theirs, "ms")

    outputs = [" ".join(reference.split()[1:]) for reference in references]
    with contest({"ours": _our_interval, "sacreBLEU": _their_interval}) as race:
        (ours, our_score), (theirs, score) = race(outputs, references).values()
    np.testing.assert_allclose(our_score, score)
    work = f"BLEU of {len(outputs):,} sentences, with its interval"
    yield Row(work, "sacreBLEU", 1000 * ours, 1000 * theirs, "ms")


def _our_self_bleu() -> Callable:
    return diversity.self_bleu


def _their_self_bleu() -> Callable:
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    smooth = SmoothingFunction().method1
    return lambda texts: [
        sentence_bleu(texts[:index] + texts[index + 1 :], text, smoothing_function=smooth)
        for index, text in enumerate(texts)
    ]


def _our_interval() -> Callable:
    return lambda outputs, references: bleu.estimate([bleu.count(outputs, references)]).value


def _their_interval() -> Callable:
    from sacrebleu.metrics import BLEU

    resamples = bootstrap.RESAMPLES
    return lambda outputs, refs: BLEU().corpus_score(outputs, [refs], n_bootstrap=resamples).score
