"""Small HTML views: tokens, distributions, unknown words and verdicts. All text is escaped."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from html import escape

import pandas as pd
from markupsafe import Markup
from torch import Tensor

from genpapers.report import tables
from genpapers.runs.claims import FAILS, HOLDS, NOT_RUN, UNDECIDED, Verdict
from genpapers.runs.scores import BLUE, GREY, ORANGE, RED, SKY
from genpapers.search.rules import entropy
from genpapers.text.subwords import normalise

# A mark is a tint and a border, so it reads in both light and dark themes, and without colour.
MARKS = {
    "": "",
    "wrong": f"background:{RED}33;text-decoration:underline wavy {RED};",
    "given": f"background:{SKY}55;font-weight:bold;",
    "faint": "opacity:.4;",
}
_VERDICT_COLOURS = {HOLDS: BLUE, FAILS: RED, UNDECIDED: ORANGE, NOT_RUN: GREY}

# These classes keep MathJax from reading a pair of dollar signs in a sentence as a formula.
_NO_MATHS = 'class="tex2jax_ignore mathjax_ignore"'
_LINE_CHARACTERS = 110

Cell = str | tuple[str, str]  # text, or text and its mark
JudgedClaim = tuple[
    int, Mapping[str, str], Mapping[str, Verdict]
]  # number, prose, verdict by source

UNSEEN = "The model never read these words, and can only spell them out"

SHOWN_TOKENS = 12


def grid(
    rows: Sequence[tuple[str, Sequence[Cell]]], *, tokens: bool = True, letters: bool = False
) -> str:
    """Return named rows of cells, aligned in columns. Tokens stay on one line and may scroll.

    With `letters`, a row's cells run together, as a line of fixed-width text.
    """
    layout = "text-align:left;" + "white-space:nowrap;padding:.3em .35em;" * tokens
    lines = []
    for name, cells in rows:
        marked = map(_marked, cells)
        if letters:
            spans = (
                f'<span style="{MARKS[m]}">{escape(t)}</span>' if m else escape(t)
                for t, m in marked
            )
            row = f'<td style="{layout}white-space:pre;font-family:monospace">{"".join(spans)}</td>'
        else:
            row = "".join(f'<td style="{layout}{MARKS[m]}">{escape(t)}</td>' for t, m in marked)
        lines.append(f'<tr><th style="{layout}">{escape(name)}</th>{row}</tr>')
    return _table(lines)


def aligned(rows: Sequence[tuple[str, Sequence[Cell]]]) -> str:
    """Return a grid of rows with as many tokens each, broken like a score into lines that fit."""
    columns = zip(*(cells for _, cells in rows), strict=True)
    starts, used = [0], 0
    for index, column in enumerate(columns):
        width = 2 + max(len(text) for text, _ in map(_marked, column))
        if used and used + width > _LINE_CHARACTERS:
            starts, used = [*starts, index], 0
        used += width
    lines = zip(starts, [*starts[1:], None], strict=True)
    return "".join(grid([(name, cells[a:b]) for name, cells in rows]) for a, b in lines)


def sentence(cells: Iterable[Cell]) -> str:
    """Return marked words as running text."""
    spans = (f'<span style="{MARKS[m]}">{escape(t)}</span>' for t, m in map(_marked, cells))
    return f'<p {_NO_MATHS} style="overflow-wrap:anywhere">{" ".join(spans)}</p>'


def bars(
    headings: Sequence[str], rows: Sequence[tuple[Cell, Sequence[float]]], ems: int = 12
) -> str:
    """Return a bar for each probability; the longest is `ems` wide, and the last column blue.

    A faint row, such as the sum of all that is not listed, gets only its number.
    """
    layout = "text-align:left;white-space:pre;padding:.1em .6em;max-width:none;"
    longest = max(p for cell, shares in rows for p in shares if _marked(cell)[1] != "faint") or 1.0
    colours = [GREY] * (len(headings) - 1) + [BLUE]
    lines = ["".join(f'<th style="{layout}">{escape(name)}</th>' for name in ("", *headings))]
    for cell, probabilities in rows:
        text, mark = _marked(cell)
        lines.append(f'<td style="{layout}{MARKS[mark]}">{escape(text)}</td>')
        for p, colour in zip(probabilities, colours, strict=True):
            width = 0 if mark == "faint" else ems * p / longest
            size = f"display:inline-block;height:.8em;width:{width:.2f}em"
            lines[-1] += (
                f'<td style="{layout}min-width:{ems + 5}em">'
                f'<span style="{size};background:{colour}"></span> {_share(p)}</td>'
            )
    return _table(f"<tr>{line}</tr>" for line in lines)


def beside(*parts: str) -> str:
    """Return pieces of HTML side by side, as far as there is room."""
    return f'<div style="display:flex;flex-wrap:wrap;gap:0 1.5em">{"".join(parts)}</div>'


def caption(text: str) -> str:
    """Return a line of small print."""
    return f'<p {_NO_MATHS} style="overflow-wrap:anywhere"><small>{escape(text)}</small></p>'


def notice(text: str) -> str:
    """Return a line that the reader should not miss."""
    style = f"border-left:3px solid {ORANGE};padding-left:.6em;overflow-wrap:anywhere"
    return f'<p {_NO_MATHS} style="{style}">{escape(text)}</p>'


def verdicts(number: int, prose: Mapping[str, str], by_source: Mapping[str, Verdict]) -> str:
    """Return a claim with each source's verdict and evidence."""
    lines = [f"<p><b>Claim {number}.</b> {escape(prose['text'])}</p><ul>"]
    for source, verdict in by_source.items():
        reasons = verdict.lines(prose.get("beyond", ""))
        evidence = "".join(f"<br><small>{escape(line)}</small>" for line in reasons)
        lines.append(f"<li>{source}: {badge(verdict.verdict)}{evidence}</li>")
    lines.append("</ul>")
    if any(verdict.verdict in (FAILS, UNDECIDED) for verdict in by_source.values()):
        lines.append(f"<p><i>What may explain it:</i> {escape(prose['caveat'])}</p>")
    return "".join(lines)


def badge(verdict: str) -> str:
    """Return a verdict in its colour."""
    return f'<b style="color:{_VERDICT_COLOURS[verdict]};white-space:nowrap">{verdict}</b>'


def scorecard(claims: Sequence[JudgedClaim]) -> str:
    """Return every claim's verdicts in one table."""
    rows = {
        number: {"claim": prose["text"]}
        | {source: Markup(badge(verdict.verdict)) for source, verdict in by_source.items()}
        for number, prose, by_source in claims
    }
    return tables.html(pd.DataFrame.from_dict(rows, orient="index", dtype=object), align="left")


def words(*texts: str) -> list[str]:
    """Return the different words of these texts, in order.

    >>> words("It is, it is.", "isn't it?")
    ['It', 'is', 'it', "isn't"]
    """
    return list(dict.fromkeys(re.findall(r"\w+(?:'\w+)*", normalise(" ".join(texts)))))


def flag(unknown: Iterable[str], why: str = UNSEEN) -> str:
    """Return a notice that lists these words, or nothing if there are none."""
    listed = ", ".join(dict.fromkeys(unknown))
    return listed and notice(f"{why}: {listed}")


class Seen:
    """The words of a model's training text. A subword vocabulary itself can spell anything."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._words = {word for text in texts for word in words(text)}

    def flag(self, *texts: str) -> str:
        """Return a notice of the words that training never had."""
        return flag(word for word in words(*texts) if word not in self._words)


def before_and_after(
    before: Tensor, after: Tensor, name: Callable[[int], str], earlier: Collection[int]
) -> str:
    """Draw two sets of logits, (vocabulary,), for the tokens that lead under either.

    Rows keep the model's own order, so they stay in place as a slider moves. Tokens that are
    among the `earlier` ones are bold.
    """
    p, q = before.softmax(-1), after.softmax(-1)
    risen = q.topk(SHOWN_TOKENS // 3).indices
    rank = p.index_fill(0, risen[q[risen] > p[risen]], 2.0)
    tokens = sorted(rank.topk(SHOWN_TOKENS).indices.tolist(), key=lambda token: -p[token])
    rows = [((name(t), "given" * (t in earlier)), [float(p[t]), float(q[t])]) for t in tokens]
    others = [float(x.index_fill(0, rank.new_tensor(tokens).long(), 0).sum()) for x in (p, q)]
    rows.append((("all others", "faint"), others))
    kept, possible = (int(logits.isfinite().sum()) for logits in (after, before))
    nats = [abs(float(entropy(logits[None]))) for logits in (before, after)]
    return bars(["the model", "after the rules"], rows) + caption(
        f"{kept:,} of {possible:,} tokens are left. The entropy goes from {nats[0]:.2f} to "
        f"{nats[1]:.2f} nats. A bold token is already in the text, and ▁ begins a word."
    )


def _marked(cell: Cell) -> tuple[str, str]:
    return (cell, "") if isinstance(cell, str) else cell


def _share(p: float) -> str:
    """Keep what is impossible apart from what is only rare."""
    return "0" if p == 0 else "&lt;0.1%" if p < 0.0005 else f"{p:.1%}"


def _table(lines: Iterable[str]) -> str:
    table = f'<table style="table-layout:auto;margin-left:0">{"".join(lines)}</table>'
    return f'<div {_NO_MATHS} style="overflow-x:auto">{table}</div>'
