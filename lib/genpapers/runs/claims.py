"""A paper's claims, judged from records by fixed rules. Their prose is in the paper's TOML file."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.parameters import PROFILES
from genpapers.runs.records import NotRecorded, Record

HOLDS, FAILS, UNDECIDED, NOT_RUN = "holds", "fails", "undecided", "not run"

Measure = Callable[[Record], Estimate]
Load = Callable[[str], Record]  # gives the reference's record of an experiment


@dataclass(frozen=True)
class Clause:
    """Part of a claim: a quantity lies strictly above one bound and below another."""

    quantity: str
    measure: Measure
    above: float = -math.inf
    below: float = math.inf

    @property
    def rule(self) -> str:
        bounds = (("above", self.above), ("below", self.below))
        return " and ".join(f"{word} {bound:g}" for word, bound in bounds if math.isfinite(bound))

    def judge(self, estimate: Estimate) -> str:
        """Hold if the whole interval is inside the bounds; fail if all of it is outside."""
        if self.above < estimate.low and estimate.high < self.below:
            return HOLDS
        return FAILS if estimate.high <= self.above or estimate.low >= self.below else UNDECIDED


def difference(quantity: str, first: Measure, second: Measure, **bounds: float) -> Clause:
    """Return a clause about one measure minus another; by default, claimed to be above zero."""
    return Clause(
        quantity, lambda record: first(record) - second(record), **(bounds or {"above": 0})
    )


@dataclass(frozen=True)
class Finding:
    """The numbers in a failed claim's `gist`, `checked` and `found`, in the TOML file.

    Attributes:
        values: for the {fields} of those three. An estimate is written with its interval.
        fits: the records still show what the prose says of them. If not, it is withheld.
    """

    values: Mapping[str, Estimate | float | str]
    fits: bool


@dataclass(frozen=True)
class Claim:
    """A numbered claim, which holds if all of its clauses do. `finding` looks into a failure."""

    number: int
    clauses: Sequence[Clause]
    finding: Callable[[Load], Finding] | None = None


@dataclass(frozen=True)
class Result:
    """One of a paper's main results. `key` names the paper's own figure in the TOML file."""

    key: str
    name: str
    record: Record
    value: Estimate
    format: str = ".1f"


@dataclass(frozen=True)
class Evidence:
    """A clause with its estimate; or with the name of what was not run, and so is missing."""

    clause: Clause
    estimate: Estimate | None
    missing: str = ""

    @property
    def verdict(self) -> str:
        return self.clause.judge(self.estimate) if self.estimate else NOT_RUN

    def __str__(self) -> str:
        quantity = self.clause.quantity
        if self.estimate is None:
            return f"{quantity}: not tested, as {self.missing} was not run"
        return f"{quantity} = {self.estimate}, claimed {self.clause.rule}: {self.verdict}"


@dataclass(frozen=True)
class Verdict:
    """A verdict with its evidence; or, if no clause could be looked at, with the reason."""

    verdict: str
    evidence: Sequence[Evidence] = ()
    reason: str = ""

    def lines(self, beyond: str = "") -> list[str]:
        """Return the evidence in words. `beyond` is a part of the claim that we cannot test."""
        untested = [f"beyond this replication: {beyond}"] if beyond else []
        return [self.reason] if self.reason else [*map(str, self.evidence), *untested]


def judge(claim: Claim, experiment: str, record: Record | None) -> Verdict:
    """Judge the clauses that an experiment's record can test, and name the others."""
    if record is None:
        return Verdict(NOT_RUN, reason=f"the experiment {experiment} was not run")
    if not PROFILES[record.profile].evidence:
        return Verdict(NOT_RUN, reason="the built-in grammar is no evidence about a paper")
    evidence = []
    for clause in claim.clauses:
        try:
            evidence.append(Evidence(clause, clause.measure(record)))
        except NotRecorded as missing:
            evidence.append(Evidence(clause, None, str(missing)))
    verdicts = [each.verdict for each in evidence if each.estimate]
    if 0 < len(verdicts) < len(evidence):  # part of a claim can refute it, but not prove it
        verdicts.append(UNDECIDED)
    return Verdict(min(verdicts, key=(FAILS, UNDECIDED, HOLDS).index, default=NOT_RUN), evidence)
