"""The scorecard: one Markdown page of every claim, with the paper's figure beside ours."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from genpapers.report import pages, scores, tables
from genpapers.runs.claims import FAILS, HOLDS, NOT_RUN, UNDECIDED, Claim, Load, Verdict, judge
from genpapers.runs.experiment import Paper
from genpapers.runs.records import NotRecorded, Record

MARKS = {HOLDS: "✓ holds", FAILS: "**✗ fails**", UNDECIDED: "? undecided", NOT_RUN: "not run"}
UNEXPLAINED = {
    "gist": "not looked into",
    "checked": "Nothing, for this record.",
    "found": "Nothing yet.",
}


@dataclass(frozen=True)
class Judged:
    """A claim with its prose, its verdict on a record and, if it fails, what we found."""

    heading: str  # such as "BLM 3"
    number: int
    prose: dict[str, Any]
    record: Record
    verdict: Verdict
    finding: dict[str, str] | None


def page(papers: Sequence[Paper], load: Load, in_manual: bool = True) -> str:
    """Return the page for the records that `load` gives. Only in the manual does it link to it."""
    judged = [(paper, judge_all(paper, load)) for paper in papers]
    claims = [claim for _, some in judged for claim in some]
    counts = Counter(claim.verdict.verdict for claim in claims)
    verdicts = [verdict for verdict in MARKS if counts[verdict]]
    overview = [
        [_anchor(paper.prose["title"], paper.prose["title"])]
        + [_anchors(c for c in some if c.verdict.verdict == verdict) for verdict in verdicts]
        for paper, some in judged
    ]
    results = [
        [
            result.name,
            _unbroken(_number(result.value, result.format)),
            _unbroken(_run(result.record)),
            paper.prose["results"][result.key],
        ]
        for paper in papers
        for result in paper.results(load)
    ]
    failures = [
        [_anchor(_unbroken(claim.heading), claim.heading), claim.finding["gist"]]
        for claim in claims
        if claim.finding
    ]
    text = pages.render(
        "scorecard.md",
        papers=judged,
        counts=counts,
        overview=_table(["Work", *(MARKS[verdict] for verdict in verdicts)], overview),
        results=_table(["Result", "Ours", "Run", "Published"], results),
        failures=_table(["Claim", "What we found"], failures),
        settings=_settings,
        evidence=_evidence,
        run=_run,
    )
    return text if in_manual else re.sub(r"\[([^][]+)\]\([^#][^)]*\)", r"\1", text)


def judge_all(paper: Paper, load: Load) -> list[Judged]:
    """Judge each of a paper's claims."""
    judged = []
    for experiment, claim in paper.claims:
        record, prose = load(experiment.name), paper.prose["claims"][str(claim.number)]
        verdict = judge(claim, experiment.name, record)
        finding = _finding(claim, prose, load) if verdict.verdict == FAILS else None
        heading = f"{paper.prose['title']} {claim.number}"
        judged.append(Judged(heading, claim.number, prose, record, verdict, finding))
    return judged


def _finding(claim: Claim, prose: dict[str, Any], load: Load) -> dict[str, str]:
    try:
        finding = claim.finding(load) if claim.finding else None
    except NotRecorded:  # it was written for a record with other systems or corpora
        finding = None
    if finding is None or not finding.fits:
        return UNEXPLAINED
    values = {name: _WithMinus(value) for name, value in finding.values.items()}
    return {part: prose[part].format_map(values) for part in UNEXPLAINED}


@dataclass(frozen=True)
class _WithMinus:
    """A finding's value, written with a true minus sign if it is a number."""

    value: object

    def __format__(self, number: str) -> str:
        return self.value if isinstance(self.value, str) else _number(self.value, number)


def _settings(paper: Paper, claims: list[Judged]) -> str:
    alike: dict[tuple[str, str], list[Judged]] = {}
    for claim in claims:
        theirs = paper.prose["settings"][claim.record.experiment]
        alike.setdefault((theirs, f"{claim.record.about} ({_run(claim.record)})"), []).append(claim)
    rows = [[_anchors(some), *settings] for settings, some in alike.items()]
    return _table(["Claims", "The paper's setting", "Ours"], rows)


def _evidence(claim: Judged) -> str:
    evidence = claim.verdict.evidence
    figures = claim.prose.get("figures", [""] * len(evidence))
    rows = []
    for each, figure in zip(evidence, figures, strict=True):
        theirs, clause = _unbroken(re.sub(r" = (.*)", r"<br><sub>\1</sub>", figure)), each.clause
        if each.estimate is None:
            rows.append([str(each), theirs or scores.DASH, scores.DASH, scores.DASH, NOT_RUN])
            continue
        bounds = f"{clause.above:g} to {clause.below:g}" if " and " in clause.rule else clause.rule
        ours = _number(each.estimate, ".2f"), _number(bounds, ""), MARKS[each.verdict]
        rows.append([clause.quantity, theirs or scores.DASH, *map(_unbroken, ours)])
    cells = pd.DataFrame(rows, columns=["Quantity", "Paper", "Ours", "Bounds", "Verdict"])
    return tables.markdown(cells if any(figures) else cells.drop(columns="Paper"))


def _table(headings: list[str], rows: list[list[str]]) -> str:
    return tables.markdown(pd.DataFrame(rows, columns=headings))


def _run(record: Record) -> str:
    return f"`{record.profile}`, {scores.seeds(record)}"


def _number(value: object, number: str) -> str:
    return format(value, number).replace("-", "−")


def _anchor(text: str, heading: str) -> str:
    return f"[{text}](#{heading.lower().replace(' ', '-')})"


def _anchors(claims: Iterable[Judged]) -> str:
    return ", ".join(_anchor(str(claim.number), claim.heading) for claim in claims)


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")
