"""The figures: plots of scores, whose bars are 95% intervals, and sketches of single cases."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import EngFormatter

from genpapers.decoding.experiments.degeneration import DEGENERATION
from genpapers.report.figures import (
    Draw,
    Plot,
    Sketch,
    by_name,
    by_number,
    drawn,
    interval,
    log_axis,
    look,
    only,
    plain_ticks,
)
from genpapers.runs.records import Record
from genpapers.runs.scores import BLUE, GREY, ORANGE
from genpapers.search.strategy import Strategy
from genpapers.text.special import EOS, NAMES


def _over_names(metric: str, xlabel: str, ylabel: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        by_name(axes, only(scores, metric))
        axes.set(xlabel=xlabel, ylabel=ylabel)

    return draw


def _over_numbers(metric: str, xlabel: str, ylabel: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        by_number(axes, only(scores, metric))
        axes.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, None))

    return draw


def _over_widths(metric: str, ylabel: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        rows = drawn(only(scores, metric))
        by_number(axes, rows)
        log_axis(axes, rows)
        axes.set(xlabel="beam width", ylabel=ylabel)

    return draw


def _over_vocabularies(metric: str, title: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        by_number(axes, only(scores, metric))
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
        for _, x in drawn(across).groupby("system", sort=False):
            x = x.sort_values("value")
            y, line = up.loc[x.index], "-" if len(x) > 1 else ""
            axes.errorbar(
                x["value"], y["value"], interval(y), interval(x),
                linestyle=line, linewidth=1, elinewidth=0.4, **look(x),
            )  # fmt: skip
        axes.set(xlabel="perplexity", ylabel=ylabel, xscale="log")
        plain_ticks(axes.xaxis)

    return draw


SOURCE_LENGTH = Plot(
    "decoding_source_length", "decoding_source_length", _over_names("bleu", "source words", "BLEU")
)
BEAM = Plot(
    "decoding_beam",
    "decoding_beam",
    [
        _over_widths("bleu", "BLEU"),
        _over_widths("length", "length (% of the references')"),
        _over_widths("latency_ms", "time (ms a sentence)"),
    ],
)
LAYER_TIME = Plot(
    "decoding_layer_time",
    "decoding_layer_time",
    [
        _over_vocabularies("one_word_us", "one given word"),
        _over_vocabularies("batch_us", "each given word of a batch"),
        _over_vocabularies("distribution_us", "every word"),
    ],
)
LEARNING = Plot(
    "decoding_learning",
    "pointer_learning",
    _over_numbers("rouge1", "training steps", "validation ROUGE-1"),
)
DRIFT = Plot(
    "decoding_drift",
    "decoding_drift",
    [
        _over_names("surprise", "tokens after the forced one", "surprise (nats a token)"),
        _over_names("pull", "tokens after the forced one", "pull of the prompt (nats a token)"),
    ],
)
FEEDBACK = Plot(
    "decoding_feedback",
    "decoding_feedback",
    _over_numbers("probability", "reading of the phrase", "mean probability of its tokens"),
)
TRADEOFF = Plot(
    "decoding_tradeoff",
    "decoding_tradeoff",
    [
        _against_perplexity("self_bleu", "self-BLEU (lower is more varied)"),
        _against_perplexity("repetition", "passages that loop (%)"),
    ],
)


# Sketches

_RULES = {
    "as it is": Strategy(),
    "t = 0": Strategy(temperature=0),
    "t = 0.5": Strategy(temperature=0.5),
    "t = 2": Strategy(temperature=2),
    "t = ∞": Strategy(temperature=math.inf),
    "top-k 4": Strategy(top_k=4),
    "nucleus 0.8": Strategy(nucleus=0.8),
    "typical 0.3": Strategy(typical=0.3),
    "epsilon 0.08": Strategy(epsilon=0.08),
    "eta 0.08": Strategy(eta=0.08),
    "min-p 0.2": Strategy(min_p=0.2),
}


def rules() -> Figure:
    """Apply the library's own rules to a flat and to a peaked distribution over twelve tokens."""
    ranks = torch.arange(1.0, 13)
    shapes = {"flat": -0.55 * ranks.log(), "peaked": -2.2 * ranks.log()}
    figure = Figure(figsize=(12.5, 4), layout="constrained")
    grid = figure.subplots(2, len(_RULES), sharey="row")
    for row, (shape, logits) in zip(grid, shapes.items(), strict=True):
        for axes, (name, strategy) in zip(row, _RULES.items(), strict=True):
            after = strategy.apply(logits[None], torch.empty(1, 0))[0].softmax(0)
            axes.bar(ranks, after, color=BLUE, linewidth=0, label="after the rule")
            axes.plot(
                ranks, logits.softmax(0), "_", color=ORANGE, markersize=5, mew=1.5, label="before"
            )
            axes.set(
                xticks=[], xlabel=f"{int((after > 0).sum())} kept", title=name * (shape == "flat")
            )
            if shape == "flat" and after.max() > 0.5:
                axes.text(2, 0.45, "↑ 1")
        row[0].set(ylabel=f"{shape}: probability", ylim=(0, 0.5 if shape == "flat" else 1))
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def beam_tree(part: SubFigure, record: Record) -> None:
    """Each column is one step, with the likeliest prefix on top, over its log-probability."""
    [tree], axes = record.data("BeamTree"), part.subplots()
    totals = {tuple(pieces): total for pieces, total in tree["prefixes"]}
    points: dict[tuple[str, ...], tuple[int, int]] = {}
    for step in range(max(map(len, totals)) + 1):
        column = sorted((p for p in totals if len(p) == step), key=lambda p: -totals[p])
        points |= {prefix: (step, -rank) for rank, prefix in enumerate(column)}
    winner = (*tree["n_best"][0][0], NAMES[EOS])
    for prefix, point in points.items():
        won = prefix == winner[: len(prefix)]
        colour = BLUE if won else GREY
        if prefix:
            axes.plot(*zip(points[prefix[:-1]], point, strict=True), color=colour, lw=1 + won)
        text = f"{prefix[-1].replace('▁', '')}\n{totals[prefix]:.1f}" if prefix else "<s>"
        box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": colour}
        axes.text(*point, text, ha="center", va="center", fontsize=8, bbox=box, parse_math=False)
    axes.margins(0.04, 0.2)
    axes.set_title(tree["source"], style="italic", parse_math=False)
    axes.set_axis_off()


def attention(part: SubFigure, record: Record) -> None:
    """One headline, coloured by p_gen, beside the attention behind each of its words."""
    trace, axes = record.data("Summaries", "coverage")[0]["trace"], part.subplots()
    colours = colormaps["cividis"]

    def starred(words: list[str]) -> Iterator[str]:
        return (word + "*" * (word in trace["unknown"]) for word in words)

    image = axes.imshow(trace["attention"], cmap="Greys", vmin=0, vmax=1, aspect="auto")
    source, output = list(starred(trace["source"])), [*starred(trace["output"]), NAMES[EOS]]
    axes.set_xticks(
        range(len(source)),
        source,
        rotation=50,
        ha="right",
        rotation_mode="anchor",
        parse_math=False,
    )
    axes.set_yticks(range(len(output)), output, parse_math=False)
    for tick, p_gen in zip(axes.get_yticklabels(), trace["p_gen"], strict=True):
        tick.set(color="white" if p_gen < 0.55 else "black")
        tick.set_bbox({"facecolor": colours(p_gen), "linewidth": 0, "pad": 1.5})
    axes.grid(visible=False)
    axes.set_xlabel("the description; * marks a word outside the vocabulary")
    part.colorbar(image, ax=axes, label="attention", pad=0.01)
    part.colorbar(
        ScalarMappable(cmap=colours),
        ax=axes,
        location="left",
        label="p_gen: 0 copies, 1 writes",
        pad=0.02,
    )


def probabilities(part: SubFigure, record: Record) -> None:
    """Holtzman et al.'s Figure 2, for the first passage."""
    axes = part.subplots()
    for system, setting in record.systems("Continuations"):
        if system in ("human", "beam"):
            row = DEGENERATION.row(system)
            values = record.data("Continuations", system, setting)[0]["first_probabilities"]
            axes.plot(values, color=row.colour, linewidth=1, label=row.title(setting))
    axes.set(xlabel="token of the continuation", ylabel="its probability", ylim=(0, 1.03))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def nucleus_sizes(part: SubFigure, record: Record) -> None:
    """How many tokens the nucleus holds, over the positions of human text."""
    axes = part.subplots()
    sizes = np.ravel(record.data("Continuations", "human")[0]["nucleus_sizes"])
    edges = 2.0 ** np.arange(math.ceil(math.log2(sizes.max() + 1)) + 1)
    axes.hist(sizes, edges.tolist(), weights=np.full(len(sizes), 100 / len(sizes)), color=BLUE)
    axes.set(xscale="log", xlabel="tokens in the nucleus of 0.95", ylabel="positions (%)")
    axes.set_xticks(edges[::2], [f"{edge:,.0f}" for edge in edges[::2]])


BEAM_TREE = Sketch("decoding_beam_tree", "decoding_beam", beam_tree, (12, 3.2))
ATTENTION = Sketch("decoding_attention", "decoding_pointer", attention, (10, 4.6))
PROBABILITIES = Sketch("decoding_probabilities", "decoding_degeneration", probabilities, (10, 2.8))
NUCLEUS_SIZES = Sketch("decoding_nucleus_sizes", "decoding_degeneration", nucleus_sizes, (7, 2.8))
