"""The plots of scores. Each function draws one panel; bars are 95% intervals."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from genpapers.decoding.report import tables
from genpapers.decoding.report.names import look
from genpapers.report.figures import (
    Draw,
    Plot,
    by_name,
    by_number,
    interval,
    log_axis,
    only,
    plain_ticks,
)

_SWEPT = ("temperature", "top_k", "nucleus")


def _over_names(metric: str, xlabel: str, ylabel: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        by_name(axes, only(scores, metric), look)
        axes.set(xlabel=xlabel, ylabel=ylabel)

    return draw


def _over_numbers(metric: str, xlabel: str, ylabel: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        by_number(axes, only(scores, metric), look)
        axes.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, None))

    return draw


def _over_widths(metric: str, ylabel: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        rows = only(scores, metric).query("system in ('beam', 'beam_raw')")
        by_number(axes, rows, look)
        log_axis(axes, rows)
        axes.set(xlabel="beam width", ylabel=ylabel)

    return draw


def _over_vocabularies(metric: str, title: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        by_number(axes, only(scores, metric), look)
        log_axis(axes, scores)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set(xlabel="words in the vocabulary", ylabel="microseconds", yscale="log", title=title)
        plain_ticks(axes.yaxis)

    return draw


def _against_perplexity(metric: str, ylabel: str) -> Draw:
    """A rule's line runs from cautious to bold; a good decoder passes near the star."""

    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        points = scores.set_index(["system", "setting"])
        across, up = only(points, "perplexity"), only(points, metric)
        for system, x in across.groupby("system", sort=False):
            x = x.sort_values("value")
            y, line = up.loc[x.index], "-" if system in _SWEPT else ""
            axes.errorbar(
                x["value"], y["value"], interval(y), interval(x),
                linestyle=line, linewidth=1, elinewidth=0.4, **look(system),
            )  # fmt: skip
        axes.set(xlabel="perplexity", ylabel=ylabel, xscale="log")
        plain_ticks(axes.xaxis)

    return draw


SOURCE_LENGTH = Plot(
    "decoding_source_length", tables.SOURCE_LENGTH, _over_names("bleu", "source words", "BLEU")
)
BEAM = Plot(
    "decoding_beam",
    tables.BEAM,
    [
        _over_widths("bleu", "BLEU"),
        _over_widths("length", "length (% of the references')"),
        _over_widths("latency_ms", "time (ms a sentence)"),
    ],
)
LAYER_TIME = Plot(
    "decoding_layer_time",
    tables.LAYER_TIME,
    [
        _over_vocabularies("one_word_us", "one given word"),
        _over_vocabularies("batch_us", "each given word of a batch"),
        _over_vocabularies("distribution_us", "every word"),
    ],
)
LEARNING = Plot(
    "decoding_learning",
    tables.LEARNING,
    _over_numbers("rouge1", "training steps", "validation ROUGE-1"),
)
DRIFT = Plot(
    "decoding_drift",
    tables.DRIFT,
    [
        _over_names("surprise", "tokens after the forced one", "surprise (nats a token)"),
        _over_names("pull", "tokens after the forced one", "pull of the prompt (nats a token)"),
    ],
)
FEEDBACK = Plot(
    "decoding_feedback",
    tables.FEEDBACK,
    _over_numbers("probability", "reading of the phrase", "mean probability of its tokens"),
)
TRADEOFF = Plot(
    "decoding_tradeoff",
    tables.TRADEOFF,
    [
        _against_perplexity("self_bleu", "self-BLEU (lower is more varied)"),
        _against_perplexity("repetition", "passages that loop (%)"),
    ],
)
