"""What a paper adds to the scorecard: its main results, and what we found behind each failure.

Nothing here imports the plotting libraries, which take longer to load than the page does to make.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.records import Record

Load = Callable[[str], Record]  # from an experiment's name


@dataclass(frozen=True)
class Result:
    """A main result. `key` names the paper's own figure in `data/published/claims`."""

    key: str
    name: str
    record: Record
    value: Estimate | str  # a text is shown as it is
    form: str = ".1f"


@dataclass(frozen=True)
class Finding:
    """What came of looking for a fault behind a failed claim. Its numbers are from the records.

    Attributes:
        gist: the outcome in a few words, for the summary.
        fits: the records still show what `found` says of them. If not, the page withholds it.
    """

    gist: str
    checked: str
    found: str
    fits: bool


@dataclass(frozen=True)
class Entry:
    """One paper's part of the scorecard. `findings` are by the claim's number."""

    results: Callable[[Load], list[Result]]
    findings: Mapping[int, Callable[[Load], Finding]]


def show(estimate: Estimate, form: str = ".1f") -> str:
    """Write an estimate with its interval."""
    numbers = (estimate.value, estimate.low, estimate.high)
    return "{} [{}, {}]".format(*(f"{x:{form}}" for x in numbers)).replace("-", "−")
