"""A paper's claims, judged from records by rules that were fixed before the results."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.parameters import PROFILES
from genpapers.runs.records import NotRecorded, Record

HOLDS, FAILS, UNDECIDED, NOT_RUN = "holds", "fails", "undecided", "not run"


@dataclass(frozen=True)
class Clause:
    """Part of a claim: a quantity lies strictly above one bound and below another."""

    quantity: str
    measure: Callable[[Record], Estimate]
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


Measure = Callable[[Record], Estimate]


def difference(quantity: str, first: Measure, second: Measure, **bounds: float) -> Clause:
    """Return a clause about one measure minus another; by default, claimed to be above zero."""
    return Clause(
        quantity, lambda record: first(record) - second(record), **(bounds or {"above": 0})
    )


@dataclass(frozen=True)
class Claim:
    """A numbered claim. `caveat` is what may explain it, should the claim not hold here.

    `beyond` names a part of the paper's claim that our corpora cannot test.
    """

    number: int
    text: str
    experiment: str
    clauses: Sequence[Clause]
    caveat: str
    beyond: str = ""


@dataclass(frozen=True)
class Verdict:
    """A verdict, and one line of evidence for each clause."""

    verdict: str
    evidence: list[str]


def judge(claim: Claim, record: Record | None) -> Verdict:
    """Judge the clauses that the record can test, and name the others."""
    if record is None:
        return Verdict(NOT_RUN, [f"the experiment {claim.experiment} was not run"])
    if not PROFILES[record.profile].evidence:
        return Verdict(NOT_RUN, ["the built-in grammar is no evidence about a paper"])
    verdicts, evidence = [], []
    for clause in claim.clauses:
        try:
            estimate = clause.measure(record)
        except NotRecorded as missing:
            evidence.append(f"{clause.quantity}: not tested, as {missing} was not run")
            continue
        verdicts.append(clause.judge(estimate))
        evidence.append(f"{clause.quantity} = {estimate}, claimed {clause.rule}: {verdicts[-1]}")
    if claim.beyond:
        evidence.append(f"beyond this replication: {claim.beyond}")
    if 0 < len(verdicts) < len(claim.clauses):  # part of a claim can refute it, but not prove it
        verdicts.append(UNDECIDED)
    return Verdict(min(verdicts, key=(FAILS, UNDECIDED, HOLDS).index, default=NOT_RUN), evidence)
