"""The quantities that both the tables and the claims read from a record."""

import numpy as np

from genpapers.metrics import bleu as sacre
from genpapers.metrics import bootstrap, rouge
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.records import NotRecorded, Record


def settings(record: Record, kind: str, system: str) -> list[str]:
    """Return a system's numeric settings, lowest first."""
    if found := [setting for name, setting in record.systems(kind) if name == system]:
        return sorted(found, key=float)
    raise NotRecorded(system)


def ends(record: Record, kind: str, system: str) -> tuple[str, str]:
    """Return a system's lowest setting and its highest, which must differ."""
    if len(found := settings(record, kind, system)) < 2:
        raise NotRecorded("a second setting")
    return found[0], found[-1]


def bleu(record: Record, system: str, setting: str = "") -> Estimate:
    """Return a translator's BLEU."""
    return sacre.estimate(record.array("Translations", system, setting, "bleu"))


def length(record: Record, system: str, setting: str = "") -> Estimate:
    """Return the translations' length, in per cent of the references'."""
    counts = record.array("Translations", system, setting, "bleu")
    return ratio(counts[..., -2], counts[..., -1], scale=100)


def layer_speedup(record: Record, layer: str, vocabulary: str, task: str) -> Estimate:
    """Return the full softmax's time over a layer's."""
    full, own = (record.array("LayerTiming", "", vocabulary, task, n) for n in ("full", layer))
    return ratio(full, own)


def window_perplexity(record: Record, layer: str) -> Estimate:
    """Return the 5-gram model's test perplexity, with each line's end counted as a token."""
    fields = (record.array("WindowScores", layer, "", "test", f) for f in ("nats", "tokens"))
    return bootstrap.perplexity(*fields)


def headline(record: Record, system: str, metric: str) -> Estimate:
    """Return a ROUGE, the per cent of words that are `unknown` or `repeated`, or a mean."""
    kind = "Yardstick" if system in ("lead", "human") else "Summaries"
    if metric in rouge.NAMES:
        return ratio(record.array(kind, system, "", "rouge")[..., rouge.NAMES.index(metric)])
    values = record.array(kind, system, "", metric)
    if metric in ("unknown", "repeated"):
        return ratio(values, record.array(kind, system, "", "words"), scale=100)
    return ratio(values)


def learning(record: Record, system: str) -> dict[int, Estimate]:
    """Return the validation ROUGE-1 of greedy decoding after each number of steps."""
    by_check = zip(*(run["checks"] for run in record.data("WriterTraining", system)), strict=True)
    return {seeds[0]["step"]: ratio([check["rouge1"] for check in seeds]) for seeds in by_check}


def passages(record: Record, system: str, setting: str, metric: str) -> Estimate:
    """Return a statistic of one decoder's continuations."""

    def field(name: str) -> np.ndarray:
        return record.array("Continuations", system, setting, name)

    if metric == "perplexity":
        return bootstrap.perplexity(field("nats"), field("tokens"))
    if metric in ("repetition", "three_copies"):
        return ratio(field("loops" if metric == "repetition" else metric), scale=100)
    return ratio(field(metric))


def feedback(record: Record, group: str, repeat: int) -> Estimate:
    """Return the mean probability of a phrase's tokens at one reading, counted from 1."""
    return ratio(record.array("Feedback", "", "", group)[:1, :, repeat - 1].mean(axis=-1))
