"""The plots, whose bars are 95% intervals; and a diagram of the four objectives."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genpapers.report.figures import Plot, by_name, by_number, interval, look, only
from genpapers.runs.scores import GREY, SKY

# Title, objective and decoder inputs. An input "y..." is a reference token.
OBJECTIVES = [
    ("Autoregressive (AT)", r"\sum_t \log p(y_t \mid y_{<t}, X)", ["BOS", "y_1", "y_2", "y_3"]),
    ("Vanilla NAT", r"\sum_t \log p(y_t \mid X)", ["h_1", "h_2", "h_3", "h_4"]),
    (
        "Masked (MLM)",
        r"\sum_{t \in M} \log p(y_t \mid y_{\notin M}, X)",
        ["y_1", "MASK", "y_3", "MASK"],
    ),
    ("Glancing (GLM)", r"\sum_{t \notin G} \log p(y_t \mid y_G, X)", ["h_1", "h_2", "y_3", "h_4"]),
]


def frontier(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Keep the points that no other point matches or beats in both coordinates.

    >>> frontier([(1, 5), (2, 4), (1, 3), (3, 1)])
    [(1, 5), (2, 4), (3, 1)]
    """
    beaten = {p for p in points for q in points if q != p and q[0] >= p[0] and q[1] >= p[1]}
    return sorted(set(points) - beaten)


def speedup(axes: Axes, scores: pd.DataFrame) -> None:
    """The paper's Figure 3: up and to the right is better."""
    quality, speed = (only(scores, m).set_index(["system", "setting"]) for m in ("bleu", "speedup"))
    quality = quality.loc[speed.index]
    best = frontier(list(zip(quality["value"], speed["value"], strict=True)))
    axes.plot(*zip(*best, strict=True), color=GREY, linestyle="--", linewidth=1, label="frontier")
    for _, x in quality.groupby("system", sort=False):
        y = speed.loc[x.index]
        axes.errorbar(
            x["value"], y["value"], interval(y), interval(x),
            linestyle=":", elinewidth=0.7, **look(x),
        )  # fmt: skip
        for (_, setting), *point in zip(x.index, x["value"], y["value"], strict=True):
            axes.annotate(setting, tuple(point), (-4, -11), textcoords="offset points", ha="right")
    axes.set(xlabel="BLEU", ylabel="speed-up on one sentence (×)", ylim=(0, None))


def latency(axes: Axes, scores: pd.DataFrame) -> None:
    """AT pays for every token; a one-pass model hardly does."""
    by_name(axes, scores)
    axes.set(xlabel="source length (subwords)", ylabel="latency (ms)", ylim=(0, None))


def source_length(axes: Axes, scores: pd.DataFrame) -> None:
    """The paper's Figure 4."""
    buckets = by_name(axes, only(scores, "bleu"))
    sizes = only(scores, "sentences").groupby("setting")["value"].first()
    names = [f"{b}\nn = {sizes[b]:.0f}" if b in sizes else b for b in buckets]
    axes.set_xticks(range(len(buckets)), names)
    axes.set(xlabel="source length (subwords)", ylabel="BLEU")


def glanced(axes: Axes, scores: pd.DataFrame) -> None:
    """The curriculum that glancing sets itself."""
    for (_, metric), rows in scores.groupby(["system", "metric"], sort=False):
        what, line = ("wrong", ":") if metric == "wrong" else ("shown", "-")
        axes.plot(
            100 * rows["setting"].astype(float), rows["value"],
            line, color=look(rows)["color"], label=f"{look(rows)['label']}: {what}",
        )  # fmt: skip
    axes.set(xlabel="training done (%)", ylabel="share of slots (%)", ylim=(0, 100))


def ratio(axes: Axes, scores: pd.DataFrame) -> None:
    """The paper's Tables 3 and 4."""
    by_number(axes, only(scores, "bleu"))
    axes.set(xlabel="ratio at the end of training", ylabel="BLEU", xticks=np.arange(6) / 10)


def passes(axes: Axes, scores: pd.DataFrame) -> None:
    """The paper's Figure 5."""
    by_number(axes, only(scores, "bleu"))
    axes.set(xlabel="decoding passes", ylabel="BLEU", xticks=[1, 2, 4, 8, 10])


SPEEDUP = Plot("glat_speedup", "glat_main", speedup)
LATENCY = Plot("glat_latency", "glat_latency", latency)
SOURCE_LENGTH = Plot("glat_source_length", "glat_source_length", source_length)
GLANCED = Plot("glat_glanced", "glat_glanced", glanced)
RATIO = Plot("glat_ratio", "glat_ratio", ratio)
PASSES = Plot("glat_passes", "glat_passes", passes)


def objectives() -> Figure:
    """Draw the four side by side."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    for axes, (title, objective, inputs) in zip(figure.subplots(1, 4), OBJECTIVES, strict=True):
        _draw(axes, inputs)
        axes.set_title(f"{title}\n${objective}$", fontsize=12, pad=16)
    return figure


def _draw(axes: Axes, inputs: list[str]) -> None:
    causal = inputs[0] == "BOS"
    for t, name in enumerate(inputs):
        given = name.startswith("y")
        _box(axes, t, 1, f"${name}$" if "_" in name else name, SKY if given else "white")
        if given and not causal:
            axes.text(t, 2.4, "no loss", ha="center", va="center", color=GREY, fontsize=9)
            continue
        _box(axes, t, 2.4, f"$y_{t + 1}$", "white")
        for seen in range(t + 1 if causal else len(inputs)):
            helps = inputs[seen].startswith("y")
            arrow = {
                "arrowstyle": "-|>",
                "color": SKY if helps else "#cccccc",
                "lw": 1.6 if helps else 0.8,
            }
            tip = (t + 0.08 * (seen - t), 2.2)
            axes.annotate("", tip, (seen, 1.18), arrowprops=arrow, zorder=1 + helps)
    _box(axes, 1.5, 0.3, "source $X$, seen by every slot", "#eeeeee")
    axes.set(xlim=(-0.6, 3.6), ylim=(0, 2.75))
    axes.set_axis_off()


def _box(axes: Axes, x: float, y: float, text: str, colour: str) -> None:
    box = {"boxstyle": "round,pad=0.35", "facecolor": colour, "edgecolor": "#444444"}
    axes.text(x, y, text, ha="center", va="center", bbox=box, fontsize=11 if "$" in text else 9)
