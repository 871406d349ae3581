"""What BLM's experiments share: how a system is declared and named, and facts about BLEU.

An ordering holds when the interval of the paired difference lies above zero.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from genpapers.errors import check_rule
from genpapers.runs.records import Record
from genpapers.runs.scores import Row

_SETTINGS = {
    "ptb": "Penn Treebank",
    "wikitext2": "WikiText-2",
    "wikitext103": "WikiText-103",
    "single": "one gap",
    "frequency": "frequency mask",
    "attention": "attention mask",
}


@dataclass(frozen=True)
class Method:
    """A way to fill templates.

    Attributes:
        network: makes the untrained model, if there is one to train.
        fill: takes the trained model and the templates, and returns the tokens of each output.
        sized: each blank tells how many tokens it hides.
    """

    network: Callable[..., Any] | None
    fill: Callable[..., Any]
    sized: bool = False

    def __post_init__(self) -> None:
        check_rule("fill", self.fill, "model", "templates")


def setting_title(setting: str) -> str:
    """Name a corpus, a mask, or a share that is hidden.

    >>> setting_title("0.25"), setting_title("ptb")
    ('25%', 'Penn Treebank')
    """
    return f"{float(setting):.0%}" if setting.startswith("0.") else _SETTINGS.get(setting, setting)


def row(
    name: str,
    label: str,
    method: Any = None,
    colour: str | None = None,
    marker: str = "o",
    size: float = 5,
) -> Row:
    """Return a row whose settings are named by `setting_title`."""
    return Row(name, label, method, colour, marker, size, at=_at)


def _at(label: str, setting: str) -> str:
    return f"{label}, {setting_title(setting)}"


def signature(record: Record, kind: str) -> str:
    """Say how the jobs of this kind computed BLEU."""
    return f"sacreBLEU {record.data(kind, *record.systems(kind)[0])[0]['signature']}"


def relative_length(counts: NDArray) -> float:
    """Return the outputs' length in per cent of the references', from BLEU's counts."""
    return 100 * counts[..., -2].sum() / counts[..., -1].sum()
