"""Small HTML views: code, rows of tokens and verdicts. All text is escaped."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from html import escape

from genpapers.report.claims import FAILS, HOLDS, NOT_RUN, UNDECIDED, Claim, Verdict
from genpapers.report.figures import BLUE, GREY, ORANGE, RED, SKY

# A mark is a tint and a border, so it reads in both light and dark themes, and without colour.
MARKS = {
    "": "",
    "wrong": f"background:{RED}33;text-decoration:underline wavy {RED};",
    "given": f"background:{SKY}55;font-weight:bold;",
    "faint": "opacity:.4;",
}
_VERDICT_COLOURS = {HOLDS: BLUE, FAILS: RED, UNDECIDED: ORANGE, NOT_RUN: GREY}

Cell = str | tuple[str, str]  # text, or text and its mark


def code(*functions: Callable) -> str:
    """Return the library's own source of these functions, as Markdown."""
    files = dict.fromkeys(function.__module__.replace(".", "/") + ".py" for function in functions)
    sources = "\n\n".join(textwrap.dedent(inspect.getsource(f)) for f in functions)
    return f"```python\n# {', '.join(files)}\n{sources}```"


def grid(
    rows: Sequence[tuple[str, Sequence[Cell]]], *, tokens: bool = True, letters: bool = False
) -> str:
    """Return named rows of cells, aligned in columns. Tokens stay on one line and may scroll.

    With `letters`, a row's cells run together, as a line of fixed-width text.
    """
    layout = "text-align:left;" + "white-space:nowrap;padding:.3em .35em;" * tokens
    lines = []
    for name, cells in rows:
        marked = ((cell, "") if isinstance(cell, str) else cell for cell in cells)
        if letters:
            spans = (
                f'<span style="{MARKS[m]}">{escape(t)}</span>' if m else escape(t)
                for t, m in marked
            )
            row = f'<td style="{layout}white-space:pre;font-family:monospace">{"".join(spans)}</td>'
        else:
            row = "".join(f'<td style="{layout}{MARKS[m]}">{escape(t)}</td>' for t, m in marked)
        lines.append(f'<tr><th style="{layout}">{escape(name)}</th>{row}</tr>')
    # The classes keep MathJax from reading a pair of dollar signs in a sentence as a formula.
    box = '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
    return f'{box}<table style="table-layout:auto;margin-left:0">{"".join(lines)}</table></div>'


def caption(text: str) -> str:
    """Return a line of small print."""
    return f"<p><small>{escape(text)}</small></p>"


def verdicts(claim: Claim, by_source: Mapping[str, Verdict]) -> str:
    """Return a claim with each source's verdict and evidence."""
    lines = [f"<p><b>Claim {claim.number}.</b> {escape(claim.text)}</p><ul>"]
    for source, verdict in by_source.items():
        evidence = "".join(f"<br><small>{escape(line)}</small>" for line in verdict.evidence)
        lines.append(f"<li>{source}: {badge(verdict.verdict)}{evidence}</li>")
    lines.append("</ul>")
    if any(verdict.verdict in (FAILS, UNDECIDED) for verdict in by_source.values()):
        lines.append(f"<p><i>What may explain it:</i> {escape(claim.caveat)}</p>")
    return "".join(lines)


def badge(verdict: str) -> str:
    """Return a verdict in its colour."""
    return f'<b style="color:{_VERDICT_COLOURS[verdict]};white-space:nowrap">{verdict}</b>'


def scorecard(rows: Sequence[tuple[Claim, Mapping[str, Verdict]]]) -> str:
    """Return every claim's verdicts in one table."""
    left = 'style="text-align:left"'
    head = "".join(f"<th {left}>{name}</th>" for name in ("", "claim", *rows[0][1]))
    lines = [
        f"<tr><td>{claim.number}</td><td {left}>{escape(claim.text)}</td>"
        + "".join(f"<td {left}>{badge(verdict.verdict)}</td>" for verdict in by_source.values())
        + "</tr>"
        for claim, by_source in rows
    ]
    return f'<table style="table-layout:auto"><tr>{head}</tr>{"".join(lines)}</table>'
