"""The quantities that both the tables and the claims read from a record."""

from genpapers.metrics import bleu as sacre
from genpapers.metrics import bootstrap
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.records import Record


def perplexity(
    record: Record, system: str, setting: str, *path: str, kind: str = "Perplexity"
) -> Estimate:
    """Return a perplexity: from a job's `nats`, or from the entry at `path`."""
    nats = record.array(kind, system, setting, *(path or ["nats"]))
    return bootstrap.perplexity(nats, record.array(kind, system, setting, "tokens"))


def short(record: Record, field: str) -> Estimate:
    """Return a statistic's mean over the short sentences."""
    return ratio(record.array("ShortSentences", "", "", field))


def short_perplexity(record: Record, field: str) -> Estimate:
    """Return the short sentences' perplexity: `exact`, by the `bound`, or from so many orders."""
    return perplexity(record, "", "", field, kind="ShortSentences")


def orders(record: Record) -> list[str]:
    """Return the numbers of orders at which the estimator was tried, lowest first."""
    return list(record.data("Perplexity", "many_orders")[0]["by_orders"])


def ratios(record: Record) -> list[str]:
    """Return the mask ratios of infilling, lowest first."""
    return [setting for system, setting in record.systems("Infilling") if system == "blm"]


def bleu(record: Record, system: str, setting: str) -> Estimate:
    """Return the BLEU of whole filled documents, failed ones included."""
    return sacre.estimate(record.array("Infilling", system, setting, "bleu"))


def failure(record: Record, system: str, setting: str) -> Estimate:
    """Return the per cent of outputs that break their template."""
    return ratio(record.array("Infilling", system, setting, "failed"), scale=100)


def fluency(record: Record, system: str, setting: str) -> Estimate:
    """Return the outputs' perplexity under the outside model."""
    return perplexity(record, system, setting, kind="Fluency")


def cer(record: Record, system: str, setting: str) -> Estimate:
    """Return wrong letters in per cent of hidden letters, pooled over the windows."""
    wrong, hidden = (record.array("Restoration", system, setting, f) for f in ("wrong", "hidden"))
    return ratio(wrong, hidden, scale=100)


def transfer(record: Record, system: str, mask: str, metric: str) -> Estimate:
    """Return `bleu` against the human rewrites, or the per cent that are `right` or `resized`."""
    values = record.array("Transfer", system, mask, metric)
    return sacre.estimate(values) if metric == "bleu" else ratio(values, scale=100)
