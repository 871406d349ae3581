"""A table as HTML: paper | reference | this run."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

from genpapers.report.scores import SOURCES, Source

DASH = "–"
_RULE = "border-left:1px solid #999;"


def render(
    sources: Sequence[Source],
    metrics: Mapping[str, tuple[str, str]],
    label: Callable[[str, str], str],
    systems: Sequence[str] | None = None,
    corner: str = "",
) -> str:
    """Lay out these metrics, each a heading and a number format, for some systems or all."""
    cells: dict[tuple[str, str], dict[tuple[str, str], Any]] = {}
    for source in sorted(sources, key=lambda source: source.name == "paper"):  # our order first
        for row in source.scores.itertuples():
            if row.metric in metrics and (systems is None or row.system in systems):
                cells.setdefault((row.system, row.setting), {})[source.name, row.metric] = row
    if not cells:
        return "<p><i>Nothing is recorded for this table.</i></p>"
    order = list(dict.fromkeys(system for system, _ in cells))
    filled = {column for row in cells.values() for column in row}
    # A source with nothing to show keeps one column of dashes.
    columns = {
        name: [metric for metric in metrics if (name, metric) in filled] or [next(iter(metrics))]
        for name in SOURCES
    }
    flat = [
        (name, metric, _RULE * (metric == own[0]))
        for name, own in columns.items()
        for metric in own
    ]

    lines = ["<table><thead><tr><th></th>"]
    for name, own in columns.items():
        lines.append(f'<th colspan="{len(own)}" style="{_RULE}text-align:center">{name}</th>')
    lines.append(f'</tr><tr><th style="text-align:left">{escape(corner)}</th>')
    for name, metric, rule in flat:
        heading = metrics[metric][0] if (name, metric) in filled else ""
        lines.append(f'<th style="{rule}">{escape(heading)}</th>')
    lines.append("</tr></thead><tbody>")
    for key in sorted(cells, key=lambda key: order.index(key[0])):
        row = "".join(
            f'<td style="{rule}">{_cell(cells[key].get((name, metric)), metrics[metric][1])}</td>'
            for name, metric, rule in flat
        )
        lines.append(f'<tr><th style="text-align:left">{escape(label(*key))}</th>{row}</tr>')
    lines.append("</tbody></table>")
    shown = {name for name, _ in filled}
    notes = [f"<b>{s.name}:</b> {escape(s.note)}." for s in sources if s.name in shown]
    return "".join(lines) + f"<p><small>{'<br>'.join(notes)}</small></p>"


def _cell(score: Any, form: str) -> str:
    if score is None:
        return DASH
    text = f"{score.value:{form}}"
    if math.isnan(score.low):
        return text
    interval = f"[{score.low:{form}},&nbsp;{score.high:{form}}]"
    return f'{text} <small style="opacity:.65">{interval}</small>'
