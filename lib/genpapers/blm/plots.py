"""The plots. Each function draws one panel; bars are 95% intervals."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from genpapers.blm.experiments.common import setting_title
from genpapers.report.figures import Draw, Plot, by_name, by_number, log_axis, only


def _over_orders(metric: str, title: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        rows = only(scores, metric)
        by_number(axes, rows)
        log_axis(axes, rows)
        axes.set(xlabel="orders, m", ylabel="perplexity", title=title)

    return draw


def _over_ratios(metric: str, ylabel: str, *without: str) -> Draw:
    def draw(axes: Axes, scores: pd.DataFrame) -> None:
        rows = only(scores, metric)
        rows = rows[~rows["system"].isin(without)]
        by_number(axes, rows)
        axes.set(
            xlabel="words masked", ylabel=ylabel, xticks=rows["setting"].astype(float).unique()
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    return draw


def restoration(axes: Axes, scores: pd.DataFrame) -> None:
    """The paper's Table 2: lower is better."""
    settings = by_name(axes, scores)
    axes.set_xticks(range(len(settings)), map(setting_title, settings))
    axes.set(xlabel="hidden", ylabel="character error rate (%)")


ORDERS = Plot(
    "blm_orders",
    "blm_orders",
    [
        _over_orders("perplexity", "a sample of the test text"),
        _over_orders("short_perplexity", "short sentences"),
    ],
)
INFILLING = Plot(
    "blm_infilling",
    "infilling",
    [
        _over_ratios("bleu", "BLEU"),
        _over_ratios("bleu_over_no_infill", "BLEU over no infill"),
        _over_ratios("failure", "failures (%)", "no_infill"),
    ],
)
RESTORATION = Plot("blm_restoration", "restoration", restoration)
