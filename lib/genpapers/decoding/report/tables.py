"""The scores of each table."""

from collections.abc import Callable, Iterator

import numpy as np

from genpapers.decoding.jobs.layer_timing import BATCH
from genpapers.decoding.report import measures
from genpapers.decoding.report.measures import bleu, headline, passages
from genpapers.metrics import bleu as sacre
from genpapers.metrics import rouge
from genpapers.metrics.bootstrap import ratio
from genpapers.report.scores import Score, Table
from genpapers.runs.records import Record

SOURCE_WORDS = {"1–9": (1, 9), "10–12": (10, 12), "13–16": (13, 16), "17+": (17, 10_000)}
DRIFT_SPANS = ((1, 2), (3, 6), (7, 12), (13, 24))


def translations(record: Record) -> Iterator[Score]:
    """Quality, length and variety of each decoder, and its time where that was measured."""
    rows = record.systems("Translations")
    greedy = next((row for row in rows if row in (("greedy", ""), ("beam", "1"))), None)
    for row in rows:
        data = record.data("Translations", *row)
        yield Score(*row, "bleu", bleu(record, *row))
        if greedy and row != greedy:
            yield Score(*row, "bleu_over_greedy", bleu(record, *row) - bleu(record, *greedy))
        yield Score(*row, "length", measures.length(record, *row))
        for metric in [m for m in ("repeats", "grammatical") if m in data[0]]:
            yield Score(*row, metric, ratio([own[metric] for own in data], scale=100))
        if record.systems("SearchTiming"):
            [timing] = record.data("SearchTiming")
            each = ratio([timing["seconds"][" ".join(row)]], timing["batch"], scale=1000)
            yield Score(*row, "latency_ms", each.value, seeds=1)
        else:
            yield Score(*row, "different", float(np.mean([own["different"] for own in data])))
            yield Score(*row, "distinct_2", float(np.mean([own["distinct_2"] for own in data])))


def source_length(record: Record) -> Iterator[Score]:
    """Greedy BLEU by the length of the source, without attention and with it."""
    words = record.array("Translations", "greedy", "", "source_words")[0]
    for name, system in (("fixed_context", "fixed_context"), ("attention", "greedy")):
        counts = record.array("Translations", system, "", "bleu")
        for bucket, (fewest, most) in SOURCE_WORDS.items():
            if (inside := (fewest <= words) & (words <= most)).any():
                yield Score(name, bucket, "bleu", sacre.estimate(counts[:, inside]))


def layer_time(record: Record) -> Iterator[Score]:
    """Microseconds for one given word, for one of a batch, and for a whole distribution."""
    for _, size in record.systems("LayerTiming"):
        for task, words in (("one_word", 1), ("batch", BATCH), ("distribution", 1)):
            for layer, seconds in record.data("LayerTiming", "", size)[0][task].items():
                yield Score(layer, size, f"{task}_us", ratio([seconds], words, scale=1e6))
                speedup = measures.layer_speedup(record, layer, size, task)
                yield Score(layer, size, f"{task}_speedup", speedup.value)


def layer_quality(record: Record) -> Iterator[Score]:
    """Each layer in the 5-gram model and in the translator; and what the exact argmax takes."""
    for row in record.systems("WindowScores"):
        yield Score(*row, "perplexity", measures.window_perplexity(record, row[0]))
        yield Score(*row, "bleu", bleu(record, *row))
        if "argmax" in record.data("WindowScores", *row)[0]:
            yield Score(*row, "clustering_seconds", record.data("Arrangement", *row)[0]["seconds"])
            for metric, scale in (("opened", 1), ("outside_best_class", 100)):
                values = record.array("WindowScores", *row, "argmax", metric)
                yield Score(*row, metric, ratio(values, scale=scale))


def pointer(record: Record) -> Iterator[Score]:
    """ROUGE, copying and repetition of each headline writer."""
    baseline = headline(record, "attention", "rouge1")
    for system, _ in (*record.systems("Summaries"), *record.systems("Yardstick")):
        metrics = [*rouge.NAMES * (system != "human"), "words", "unknown", "repeated"]
        if system not in ("attention", "lead", "human"):
            metrics += ["p_gen_forced", "p_gen_decoding"]
        yield from (Score(system, "", m, headline(record, system, m)) for m in metrics)
        if system not in ("attention", "human"):
            gain = headline(record, system, "rouge1") - baseline
            yield Score(system, "", "rouge1_over_attention", gain)


def learning(record: Record) -> Iterator[Score]:
    """Validation ROUGE-1 in the course of training."""
    for system, _ in record.systems("WriterTraining"):
        for step, score in measures.learning(record, system).items():
            yield Score(system, str(step), "rouge1", score)


def continuations(record: Record) -> Iterator[Score]:
    """Holtzman et al.'s statistics of each decoder."""
    for row in record.systems("Continuations"):
        for metric in ("perplexity", "self_bleu", "zipf", "repetition", "three_copies", "tokens"):
            yield Score(*row, metric, passages(record, *row, metric))


def feedback(record: Record) -> Iterator[Score]:
    """A phrase's mean token probability at each reading."""
    for group, phrases in record.data("Feedback")[0].items():
        for repeat in range(1, len(phrases[0]) + 1):
            found = measures.feedback(record, group, repeat)
            yield Score(group, str(repeat), "probability", found if phrases[1:] else found.value)


def drift(record: Record) -> Iterator[Score]:
    """Surprise, and the pull of the prompt, on the tokens after the forced one."""
    for system, _ in record.systems("Drift"):
        for first, last in DRIFT_SPANS:
            for metric in ("surprise", "pull"):
                own, usual = (
                    ratio(record.array("Drift", name, "", metric)[..., first - 1 : last].mean(-1))
                    for name in (system, "nucleus_first")
                )
                yield Score(system, f"{first}–{last}", metric, own)
                if system != "nucleus_first":
                    yield Score(system, f"{first}–{last}", f"{metric}_change", own - usual)


def speculative(record: Record) -> Iterator[Score]:
    """How often a draft is accepted, and what that is worth."""
    [timing] = record.data("SpeculationTiming")
    seconds = timing["seconds"]
    for row in [("plain", ""), *record.systems("Speculating")]:
        own = [seconds[" ".join(row).strip()]]
        yield Score(*row, "tokens_per_second", ratio(timing["tokens"], own), seeds=1)
        if row[0] == "plain":
            continue
        accepted, judged, passes = (
            record.array("Speculating", *row, name) for name in ("accepted", "judged", "passes")
        )
        rate = ratio(accepted, judged).value
        yield Score(*row, "speedup", ratio([seconds["plain"]], own), seeds=1)
        yield Score(*row, "acceptance", ratio(accepted, judged, scale=100))
        yield Score(*row, "tokens_per_pass", ratio(timing["tokens"], passes))
        yield Score(*row, "predicted_per_pass", sum(rate**n for n in range(int(row[1]) + 1)))


def _signature(record: Record) -> str:
    first = record.systems("Translations")[0]
    return f"sacreBLEU {record.data('Translations', *first)[0]['signature']}"


def _machine(kind: str) -> Callable[[Record], str]:
    return lambda record: f"timed on {record.data(kind, *record.systems(kind)[0])[0]['machine']}"


def _beam_method(record: Record) -> str:
    batch = record.data("SearchTiming")[0]["batch"]
    return f"{_signature(record)}; {_machine('SearchTiming')(record)}, {batch} sentences at a time"


def _rouge_method(record: Record) -> str:
    lead = record.data("Yardstick", "lead")[0]["length"]
    return f"F1 without stemming; a beam of 4; the lead is the first {lead} words"


_PLAIN = "scored by the plain model, on its own tokens; repetition by the authors' script's rule"
_LAYERS, _SPECULATION = _machine("LayerTiming"), _machine("SpeculationTiming")

SETTING = Table("decoding_setting", "decoding_setting", translations, _signature)
SOURCE_LENGTH = Table("decoding_source_length", "decoding_setting", source_length, _signature)
BEAM = Table("decoding_beam", "decoding_beam", translations, _beam_method)
LAYER_TIME = Table("decoding_layer_time", "decoding_layer_time", layer_time, _LAYERS, _LAYERS)
LAYER_QUALITY = Table("decoding_layer_quality", "decoding_layer_quality", layer_quality, _signature)
POINTER = Table("pointer", "decoding_pointer", pointer, _rouge_method)
LEARNING = Table("pointer_learning", "decoding_pointer", learning, lambda _: "greedy, validation")
DRIFT = Table("decoding_drift", "decoding_drift", drift, lambda _: "nucleus sampling at 0.95")
DEGENERATION = Table("degeneration", "decoding_degeneration", continuations, lambda _: _PLAIN)
FEEDBACK = Table("decoding_feedback", "decoding_degeneration", feedback, lambda _: "no prompt")
TRADEOFF = Table("decoding_tradeoff", "decoding_tradeoff", continuations, lambda _: _PLAIN)
SPECULATIVE = Table("decoding_speculative", "decoding_speculative", speculative, _SPECULATION)

ALL = [
    SETTING, SOURCE_LENGTH, BEAM, LAYER_TIME, LAYER_QUALITY, POINTER, LEARNING,
    DRIFT, DEGENERATION, FEEDBACK, TRADEOFF, SPECULATIVE,
]  # fmt: skip
