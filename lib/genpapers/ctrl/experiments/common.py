"""What CTRL's experiments share: held-out passages, repetition, fluency, and how claims are worded.

The paper measures nothing, so every measure and bound is ours. An ordering holds when the interval
of the difference lies above zero. "Far above" means by over `FAR` points, and something that a code
"triggers" must happen in `MOST` cases.
"""

from pathlib import Path
from typing import Any

from genpapers.ctrl.codes import without_codes
from genpapers.ctrl.jobs import CtrlTraining
from genpapers.datasets.coded.corpus import Corpus
from genpapers.metrics import bootstrap
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.metrics.diversity import repeated_ngrams
from genpapers.models.causal import CausalModel
from genpapers.runs.claims import Measure
from genpapers.runs.pretrained import Pretrained
from genpapers.runs.records import Record
from genpapers.runs.scores import BLACK, BLUE, Metric, Row
from genpapers.text.pretrained import Tokenizer
from genpapers.text.subwords import Subwords

FAR, MOST = 30, 50
FLUENCY_TEXTS = 48
SHORTEST_PASSAGE, LONGEST_PASSAGE = 15, 40  # words

CTRL_ROW = Row("ctrl", "CTRL", colour=BLUE)
REAL = Row("real", "real held-out text", colour=BLACK, marker="*")

Scorer = Pretrained | CtrlTraining  # the other language model, which measures fluency


def passages(corpus: Corpus, each: int) -> list[tuple[str, str]]:
    """Return the domain and the opening words, without codes, of `each` test documents a domain."""
    openings = []
    for domain in corpus.layout.prose:
        texts = (without_codes(d.text).split() for d in corpus.splits["test"][domain])
        long_enough = [words for words in texts if len(words) >= SHORTEST_PASSAGE]
        openings += [(domain, " ".join(words[:LONGEST_PASSAGE])) for words in long_enough[:each]]
    return openings


def repetition(outputs: list[list[int]]) -> list[float]:
    """Return rep-4: the share of each output's 4-grams that came before in it."""
    counts = (repeated_ngrams(output, 4) for output in outputs)
    return [round(again / max(total, 1), 4) for again, total in counts]


def fluency(cache: Path, scorer: Scorer, texts: list[str]) -> dict[str, Any]:
    """Score an even sample of the texts, without their codes, under another language model."""
    model: CausalModel
    tokenizer: Subwords | Tokenizer
    if isinstance(scorer, Pretrained):
        model, tokenizer = scorer.packed(cache), scorer.tokenizer(cache)
    else:
        model, tokenizer = scorer.load(cache).language_model, scorer.vocabulary.load(cache)
    count = min(FLUENCY_TEXTS, len(texts))
    sample = (texts[index * len(texts) // count] for index in range(count))
    tokens = tokenizer.encode(map(without_codes, sample))
    scores = model.log_probabilities([[]] * count, tokens)
    return {"nats": [round(-sum(text), 2) for text in scores], "tokens": list(map(len, tokens))}


def judged_by(kind: str, system: str) -> str:
    """Return the kind of job that measures a row: `kind`, unless the row is real text."""
    return "RealText" if system == REAL.name else kind


def fluency_metric(kind: str) -> Metric:
    """Return the perplexity under the other model, where jobs of this kind measured it."""

    def measure(record: Record, system: str, setting: str) -> Estimate | None:
        row = judged_by(kind, system), system, setting
        if not record.data(*row)[0]["fluency"]:
            return None
        return bootstrap.perplexity(*(record.array(*row, "fluency", f) for f in ("nats", "tokens")))

    return Metric("fluency", "perplexity under the other model", ".0f", measure)


def rep4_metric(kind: str) -> Metric:
    """Return the mean share of a continuation's 4-grams that are repeats."""
    return Metric("rep4", "rep-4", ".3f", lambda r, *row: ratio(r.array(kind, *row, "rep4")))


def mean(kind: str, *path: str) -> Measure:
    """Return the measure of a mean over the values that a job without a row recorded."""
    return lambda record: ratio(record.array(kind, "", "", *path))


def percent(kind: str, *path: str) -> Measure:
    """Return the measure of how many per cent of such a job's cases came out true."""
    return lambda record: ratio(record.array(kind, "", "", *path), scale=100)
