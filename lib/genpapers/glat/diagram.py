"""The four objectives, as diagrams of what each prediction depends on."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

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
