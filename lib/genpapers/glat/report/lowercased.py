"""AT's BLEU when tokenised and lower-cased, as scores on Multi30k are usually published.

It needs the test references, which no record holds. So `scripts/lowercased_bleu.py` measures it
once, and it is kept with a checksum of the outputs that it belongs to.
"""

import hashlib
import json
from typing import Any

from sacrebleu.metrics import BLEU

from genpapers.datasets import parallel
from genpapers.files import REFERENCE
from genpapers.metrics import bleu
from genpapers.runs.records import Record

FILE = REFERENCE / "lowercased_bleu.json"

NOTE = """\
The lower-cased score is of the same outputs, lower-cased and split by sacreBLEU's `13a`
tokeniser, as are the raw references. It needs the corpus, so
`python scripts/lowercased_bleu.py` measures it apart from this page. The published score is
quoted second-hand and is not from the GLAT paper. It is presumably on Multi30k's
Moses-tokenised files, whose rules for quotation marks, apostrophes and abbreviations differ
from `13a`'s."""


def measure(record: Record) -> dict[str, Any]:
    """Score the main table's beam search against the real references."""
    references = [line.lower() for line in parallel.load("multi30k")["test"].targets]
    counts = [bleu.count([line.lower() for line in own], references) for own in _outputs(record)]
    score = bleu.estimate(counts)
    return {
        "outputs_sha256": _checksum(record),
        "signature": str(BLEU(lowercase=True, references=[[""]]).get_signature()),
        "bleu": {name: round(getattr(score, name), 3) for name in ("value", "low", "high")},
    }


def kept(record: Record) -> dict[str, float] | None:
    """Return the kept `value`, `low` and `high`, if they are of this record's outputs."""
    found = json.loads(FILE.read_bytes())
    return found["bleu"] if found["outputs_sha256"] == _checksum(record) else None


def _outputs(record: Record) -> list[list[str]]:
    return [run["test"]["outputs"] for run in record.data("Evaluation", "at_beam", "5")]


def _checksum(record: Record) -> str:
    return hashlib.sha256(json.dumps(_outputs(record)).encode()).hexdigest()
