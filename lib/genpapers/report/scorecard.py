"""The scorecard: one Markdown page of every claim, with the paper's figure beside ours."""

import csv
import functools
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.files import DATA
from genpapers.report.claims import FAILS, HOLDS, NOT_RUN, UNDECIDED
from genpapers.report.findings import Entry, Finding, Load, show
from genpapers.runs.experiment import Paper
from genpapers.runs.records import Record

MARKS = {HOLDS: "✓ holds", FAILS: "**✗ fails**", UNDECIDED: "? undecided", NOT_RUN: "not run"}
UNEXPLAINED = Finding("not looked into", "Nothing, for this record.", "Nothing yet.", fits=False)

_CLAUSE = re.compile(r"(.+) = (\S+ \[.+\]), claimed (.+): (\w+)")

_OPENING = """\
<!-- Made by `./run_all.sh reference`. Edit data/published/claims and each paper's findings.py. -->
# Replication scorecard

We tested {total} claims of four works, with far smaller models than theirs and mostly less
data: **{holds} hold, {fails} fail and {undecided} are undecided.** A failure here is a result
at our scale, and no refutation of a paper. `./run_all.sh reference` makes this page from the
committed records."""

_LEGEND = """\
A claim is a list of quantities, each with its bounds. It **holds** if every interval lies
within its bounds, **fails** if one lies wholly outside, and is otherwise **undecided**.
Brackets are 95% [paired bootstrap intervals](architecture.md#intervals-and-verdicts), judged
before rounding. With one seed, they say nothing of how much another training would differ.
Under a paper's figure, small print shows how it follows from the paper's tables."""

_RESULTS = """\
The settings differ, so these show how far we get and are no like-for-like contest. `quick` is
minutes on a CPU, and `full` is a GPU run. AT is the left-to-right translator, and NAT the plain
one-pass one. The accuracies are model-labelled."""

_FAILURES = """\
For each failure, the code was read against the paper's method, and the record was searched for
signs of a fault. Each claim's section says what was checked. An explanation that no experiment
of ours tests is called a guess."""


@dataclass(frozen=True)
class _Claim:
    """A row of `claims.csv`, with what the paper says of it and, if it fails, what we found."""

    number: int
    text: str
    verdict: str
    evidence: list[str]
    published: dict[str, Any]
    finding: Finding | None


@dataclass(frozen=True)
class _Part:
    paper: Paper
    entry: Entry
    published: dict[str, Any]
    claims: list[_Claim]

    @property
    def title(self) -> str:
        return self.published["title"]

    def label(self, claim: _Claim) -> str:
        """Return a claim's heading: "BLM 3"."""
        return f"{self.title} {claim.number}"

    def links(self, claims: Iterable[_Claim]) -> str:
        return ", ".join(_link(str(claim.number), self.label(claim)) for claim in claims)


@functools.cache
def published(paper: str) -> dict[str, Any]:
    """Return what a paper says of each of its claims."""
    return tomllib.loads((DATA / "published" / "claims" / f"{paper}.toml").read_text("utf-8"))


def page(entries: Sequence[tuple[Paper, Entry]], claims: Path, load: Load, notes: str = "") -> str:
    """Return the page for a `claims.csv` and its records. `notes` go under the main results."""
    with claims.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    parts = [
        _Part(
            paper,
            entry,
            published(paper.name),
            [_claim(row, entry, load) for row in rows if row["paper"] == paper.name],
        )
        for paper, entry in entries
    ]
    blocks = [*_summary(parts, load, notes), *(b for part in parts for b in _section(part, load))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _claim(row: Mapping[str, str], entry: Entry, load: Load) -> _Claim:
    number, finding = int(row["number"]), None
    if row["verdict"] == FAILS:
        finding = entry.findings[number](load) if number in entry.findings else UNEXPLAINED
        finding = finding if finding.fits else UNEXPLAINED
    theirs = published(row["paper"])["claims"][row["number"]]
    evidence = row["evidence"].split("; ")
    return _Claim(number, row["claim"], row["verdict"], evidence, theirs, finding)


def _summary(parts: list[_Part], load: Load, notes: str) -> Iterator[str]:
    verdicts = [claim.verdict for part in parts for claim in part.claims]
    counts = {verdict: verdicts.count(verdict) for verdict in (HOLDS, FAILS, UNDECIDED)}
    yield _OPENING.format(total=len(verdicts), **counts)
    columns = [verdict for verdict in MARKS if verdict in verdicts]
    yield _table(
        ["Work", *(MARKS[verdict] for verdict in columns)],
        (
            [_link(part.title, part.title)]
            + [part.links(c for c in part.claims if c.verdict == verdict) for verdict in columns]
            for part in parts
        ),
    )
    yield _LEGEND

    yield from ("## Main results", _RESULTS)
    yield _table(
        ["Result", "Ours", "Run", "Published"],
        (
            [
                result.name,
                result.value
                if isinstance(result.value, str)
                else _unbroken(show(result.value, result.form)),
                _unbroken(_run(result.record)),
                part.published["results"][result.key],
            ]
            for part in parts
            for result in part.entry.results(load)
        ),
    )
    yield notes

    yield from ("## The failures", _FAILURES)
    yield _table(
        ["Claim", "What we found"],
        (
            [_link(_unbroken(part.label(claim)), part.label(claim)), claim.finding.gist]
            for part in parts
            for claim in part.claims
            if claim.finding
        ),
    )


def _section(part: _Part, load: Load) -> Iterator[str]:
    yield from (f"## {part.title}", part.published["about"])
    yield (
        f"The [notebook](../notebooks/{part.paper.notebook}.ipynb) lists all our departures, and "
        f"[this page]({part.paper.name}.md) has the tables and the method."
    )
    settings: dict[tuple[str, str], list[_Claim]] = {}
    for claim in part.claims:
        record = load(claim.published["experiment"])
        pair = part.published["settings"][record.experiment], f"{record.about} ({_run(record)})"
        settings.setdefault(pair, []).append(claim)
    yield _table(
        ["Claims", "The paper's setting", "Ours"],
        ([part.links(claims), *pair] for pair, claims in settings.items()),
    )
    for claim in part.claims:
        yield f"### {part.label(claim)}"
        yield f"{claim.text} **{claim.verdict.capitalize()}.**"
        yield from _evidence(claim, load(claim.published["experiment"]))


def _evidence(claim: _Claim, record: Record) -> Iterator[str]:
    clauses = [line for line in claim.evidence if not line.startswith("beyond this replication")]
    rows = []
    figures = claim.published.get("figures", [""] * len(clauses))
    for line, figure in zip(clauses, figures, strict=True):
        theirs = _unbroken(re.sub(r" = (.*)", r"<br><sub>\1</sub>", figure))
        if found := _CLAUSE.fullmatch(line):
            quantity, ours, rule, verdict = found.groups()
            ours, rule = (text.replace("-", "−") for text in (ours, rule))
            rule = re.sub(r"above (\S+) and below (\S+)", r"\1 to \2", rule)
            rows.append([quantity, theirs or "–", *map(_unbroken, (ours, rule, MARKS[verdict]))])
        else:  # a clause whose systems were not run
            rows.append([line, theirs or "–", "–", "–", NOT_RUN])
    headings = ["Quantity", "Paper", "Ours", "Bounds", "Verdict"]
    if not any(figures):
        headings, *rows = ([first, *rest] for first, _, *rest in (headings, *rows))
    yield _table(headings, rows)

    differs = claim.published.get("differs", "")
    beyond = (f"Not tested: {line.partition(': ')[2]}." for line in claim.evidence[len(clauses) :])
    ours = " ".join(filter(None, [f"*Ours:* {_run(record)}.", differs, *beyond]))
    yield f"*Paper:* {claim.published['source']}. {ours}"
    if claim.finding:
        yield f"**Checked.** {claim.finding.checked}"
        yield f"**Found.** {claim.finding.found}"


def _run(record: Record) -> str:
    return f"`{record.profile}`, {record.seeds} seed{'s' * (record.seeds > 1)}"


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _link(text: str, heading: str) -> str:
    return f"[{text}](#{heading.lower().replace(' ', '-')})"


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")
