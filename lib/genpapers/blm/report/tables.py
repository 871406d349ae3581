"""The scores of each table."""

from collections.abc import Callable, Iterator

import numpy as np

from genpapers.blm.report import measures
from genpapers.blm.report.measures import bleu, transfer
from genpapers.metrics.bootstrap import ratio
from genpapers.report.scores import Score, Table
from genpapers.runs.records import Record


def perplexity(record: Record) -> Iterator[Score]:
    """Each language model's perplexity and size."""
    for row in record.systems("TextTraining"):
        yield Score(*row, "perplexity", measures.perplexity(record, *row))
        yield Score(*row, "parameters", record.data("TextTraining", *row)[0]["parameters"] / 1e6)


def orders(record: Record) -> Iterator[Score]:
    """The estimate against the number of orders; on short sentences, beside the exact value."""
    for m in measures.orders(record):
        found = measures.perplexity(record, "many_orders", "", "by_orders", m)
        yield Score("estimate", m, "perplexity", found.value)
    for m in filter(str.isdecimal, record.data("ShortSentences")[0]):
        for system, field in (("estimate", m), ("exact", "exact"), ("bound", "bound")):
            yield Score(
                system, m, "short_perplexity", measures.short_perplexity(record, field).value
            )


def estimators(record: Record) -> Iterator[Score]:
    """The two losses on short sentences, beside the values that enumeration gives."""
    for system in ("exact", "bound"):
        yield Score(system, "", "loss", measures.short(record, system).value)
    for system in ("naive", "efficient"):
        yield Score(system, "", "loss", measures.short(record, f"{system}_mean").value)
        yield Score(
            system, "", "deviation", measures.short(record, f"{system}_variance").map(np.sqrt)
        )


def infilling(record: Record) -> Iterator[Score]:
    """BLEU, failures and fluency at each mask ratio."""
    for system, setting in record.systems("Infilling"):
        if system != "original":
            score = bleu(record, system, setting)
            yield Score(system, setting, "bleu", score)
            yield Score(system, setting, "failure", measures.failure(record, system, setting))
        if system not in ("original", "no_infill"):
            yield Score(
                system, setting, "bleu_over_no_infill", score - bleu(record, "no_infill", setting)
            )
    for row in record.systems("Fluency"):
        yield Score(*row, "fluency", measures.fluency(record, *row))


def restoration(record: Record) -> Iterator[Score]:
    """The character error rate."""
    for row in record.systems("Restoration"):
        yield Score(*row, "cer", measures.cer(record, *row))


def sentiment(record: Record) -> Iterator[Score]:
    """Accuracy and BLEU. The judge is right on a sentence that it does not take for transferred."""
    for row in record.systems("Transfer"):
        yield Score(*row, "accuracy", transfer(record, *row, "right"))
        yield Score(*row, "bleu", score := transfer(record, *row, "bleu"))
        if row[1] and row[0] != "canvas":
            yield Score(
                *row, "bleu_over_canvas", score - transfer(record, "canvas", row[1], "bleu")
            )
    unmoved = 1 - record.array("Transfer", "source", "", "right")
    yield Score("source", "", "judge_accuracy", ratio(unmoved, scale=100))


def _orders_method(record: Record) -> str:
    row = next(row for row in record.systems("Perplexity") if row[0] == "blm")
    count = max(map(int, record.data("Perplexity", *row)[0]["by_orders"]))
    return f"an end token is predicted and counted; BLM and InsT are estimated from {count} orders"


def _signature(kind: str, remark: str) -> Callable[[Record], str]:
    return lambda r: f"{remark}; sacreBLEU {r.data(kind, *r.systems(kind)[0])[0]['signature']}"


def _short(record: Record) -> str:
    tokens = record.data("ShortSentences")[0]["tokens"]
    return f"{len(tokens)} test sentences of {max(tokens)} tokens or fewer, on the first corpus"


_INFILLING = _signature("Infilling", "greedy unless stated; failed outputs are scored as they are")
_SENTIMENT = _signature("Transfer", "BLEU against one rewrite, lower-cased")

PERPLEXITY = Table("perplexity", "blm_perplexity", perplexity, _orders_method)
WIKITEXT103 = Table("blm_wikitext103", "blm_perplexity", lambda _: (), lambda _: "")  # quoted only
ORDERS = Table("blm_orders", "blm_perplexity", orders, _short)
ESTIMATORS = Table("blm_estimators", "blm_perplexity", estimators, _short)
INFILLING = Table("infilling", "blm_infilling", infilling, _INFILLING)
RESTORATION = Table("restoration", "blm_restoration", restoration, lambda _: "gaps of known length")
SENTIMENT = Table("sentiment", "blm_sentiment", sentiment, _SENTIMENT)

ALL = [PERPLEXITY, ORDERS, ESTIMATORS, INFILLING, RESTORATION, SENTIMENT]
