"""BLM filling 1,000 Yahoo documents together, against the same model filling one at a time."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks import trained
from benchmarks.measure import Row, check_agreement, timed
from genpapers.blm import templates
from genpapers.blm.model import BLM
from genpapers.blm.paper import PAPER
from genpapers.blm.search import fill

DOCUMENTS, RATIO = 1000, 0.3


def rows(scratch: Path) -> Iterator[Row]:
    model, blanked = model_and_templates(scratch, DOCUMENTS)

    def together() -> list:
        return [best.tokens for (best,) in fill(model, blanked)]

    def alone(part: list[list[int]]) -> list:
        return [fill(model, [template])[0][0].tokens for template in part]

    fill(model, blanked[:100])
    alone(blanked[:20])
    half = DOCUMENTS // 2  # ours goes between the two halves, in case the machine drifts
    first, ours, second = (
        timed(alone, blanked[:half]),
        timed(together),
        timed(alone, blanked[half:]),
    )
    theirs = first[0] + second[0], first[1] + second[1]
    check_agreement({"ours": ours, "one at a time": theirs})
    yield Row(f"BLM filling {DOCUMENTS:,} documents", "one at a time", ours[0], theirs[0], "s", 3)


def model_and_templates(scratch: Path, count: int) -> tuple[BLM, list[list[int]]]:
    """Return the infilling model, and held-out documents with some of their words hidden."""
    job, rng = trained.planned(PAPER, "blm_infilling", "blm"), random.Random(0)
    ids = job.text.load().ids
    documents = [*ids["test"], *ids["valid"]][:count]
    assert len(documents) == count
    blanked = [templates.template(d, templates.hide_words(len(d), RATIO, rng)) for d in documents]
    return trained.load(job.model, scratch), blanked
