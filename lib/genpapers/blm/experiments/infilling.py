"""Filling masked documents, at each mask ratio: the paper's Figure 5.

A claim about every ratio is judged at the ratio where it does worst. "No worse" allows `TIE` BLEU.
"""

import itertools
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genpapers.blm import search, templates
from genpapers.blm.baselines import insertion, left_to_right, masked, seq2seq
from genpapers.blm.baselines.insertion import InsertionTransformer
from genpapers.blm.baselines.masked import MaskedModel
from genpapers.blm.experiments.common import Method, relative_length, row, setting_title, signature
from genpapers.blm.jobs import Preprocessing, TextTraining
from genpapers.blm.model import BLM
from genpapers.blm.profiles import BlmContext
from genpapers.files import write_atomically
from genpapers.metrics import bleu
from genpapers.metrics.bootstrap import Estimate, least, perplexity, ratio
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, Result
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import NotRecorded, Record
from genpapers.runs.scores import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    Metric,
    Row,
    Table,
)
from genpapers.text.batches import Sentences

OUTPUTS = "outputs.json"
SHORT_DOCUMENT = 40  # words
TIE = 1.0


def delete_blanks(model: None, blanked: Sentences) -> list[list[int]]:
    """Fill nothing in: the floor that every system should beat."""
    return [[entry for entry in template if entry >= 0] for template in blanked]


def _inst(forced: bool) -> Method:
    return Method(InsertionTransformer, partial(insertion.fill, forced=forced))


def _mlm(order: masked.Order) -> Method:
    return Method(MaskedModel, partial(masked.fill, order=order), sized=True)


ORIGINAL = row("original", "the original text")
NO_INFILL = row("no_infill", "no infill", Method(None, delete_blanks), BLACK, "x")
# Its marker is larger, so that it shows behind the others that never fail.
OURS = row("blm", "BLM", Method(BLM, search.fill_best), BLUE, size=9)
BEAM = row("blm_beam", "BLM, beam of 3", Method(BLM, partial(search.fill_best, width=3)), SKY)
CONFINED = row("inst_confined", "InsT, confined", _inst(forced=False), GREY, "v")
FORCED = row("inst_forced", "InsT, forced", _inst(forced=True), GREEN, "^")
FULL = row("seq2seq_full", "seq2seq-full", Method(seq2seq.whole_text, seq2seq.fill), ORANGE, "s")
FILL = row("seq2seq_fill", "seq2seq-fill", Method(seq2seq.fillers_only, seq2seq.fill), RED, "D")
MLM = row("mlm", "MLM, surest first", _mlm(masked.surest_first), PINK, "P")
IN_ORDER = row("mlm_left_to_right", "MLM, left to right", _mlm(masked.left_to_right))
AT_ONCE = row("mlm_at_once", "MLM, all at once", _mlm(masked.at_once))
HEADLINE = [ORIGINAL, NO_INFILL, OURS]
SYSTEMS = [*HEADLINE, BEAM, CONFINED, FORCED, FULL, FILL, MLM, IN_ORDER, AT_ONCE]


@dataclass(frozen=True)
class Infilling(Job):
    """Fills the first test documents. Every system gets the same masks.

    With no method, the outputs are the documents themselves.
    """

    text: Preprocessing
    ratio: float
    documents: int
    method: Method | None
    model: TextTraining | None

    @property
    def label(self) -> str:
        return f"infilling at {self.ratio:.0%} ({self.model.name if self.model else 'no model'})"

    def compute(self, cache: Path) -> dict[str, Any]:
        examples, rng = self.text.load(), random.Random(f"{self.ratio}")
        outputs = documents = examples.ids["test"][: self.documents]
        masks = [templates.hide_words(len(ids), self.ratio, rng) for ids in documents]
        if self.method:
            blank = partial(templates.template, sized=self.method.sized)
            model = self.model and self.model.packed(cache)
            outputs = self.method.fill(model, list(map(blank, documents, masks)))
        write_atomically(self.folder(cache) / OUTPUTS, json.dumps(outputs).encode())

        texts, failed = [], []
        shown: list[list] = []
        references = examples.written["test"][: self.documents]
        for ids, written, hidden, output in zip(documents, references, masks, outputs, strict=True):
            given = templates.kept(written, hidden) if self.method else written
            texts.append(" ".join(templates.spell(examples.words, output, given)))
            fits = templates.fits(templates.template(ids, hidden), output)
            failed.append(int(isinstance(output, templates.Malformed) or not fits))
            if len(written) <= SHORT_DOCUMENT and len(shown) < 2:
                shown.append([templates.show(written, hidden), texts[-1], failed[-1]])
        return {
            "signature": bleu.signature("none"),
            "bleu": bleu.count(texts, list(map(" ".join, references)), "none"),
            "failed": failed,
            "examples": shown,
        }


@dataclass(frozen=True)
class Fluency(Job):
    """The nats of each filled document under a left-to-right model that is none of the systems."""

    filled: Infilling
    judge: TextTraining

    @property
    def label(self) -> str:
        return f"the fluency of {self.filled.label}"

    def compute(self, cache: Path) -> dict[str, Any]:
        outputs = json.loads((self.filled.folder(cache) / OUTPUTS).read_bytes())
        scores = self.judge.packed(cache).log_probabilities([[]] * len(outputs), outputs)
        nats = [round(-sum(document), 2) for document in scores]
        return {"nats": nats, "tokens": list(map(len, outputs))}


def jobs(context: BlmContext) -> Jobs:
    """Fill with each system at each ratio; for the whole table, also judge the fluency."""
    benchmark = context.setup.infilling
    judge = context.train(benchmark, "transformer", left_to_right.transformer)
    judge = replace(judge, schedule=judge.schedule.shorter(2))
    for system in SYSTEMS if context.whole else HEADLINE:
        network = system.method and system.method.network
        model = network and context.train(benchmark, system.name, network)
        for share in context.sweep("mask_ratios", (0.1, 0.2, 0.3, 0.4, 0.5)):
            job = Infilling(benchmark.text, share, benchmark.scored, system.method, model)
            yield system, str(share), job
            if context.whole:
                yield system, str(share), Fluency(job, judge)


def about(context: BlmContext) -> str:
    """Describe the corpus, the size and the training."""
    benchmark = context.setup.infilling
    return context.about(benchmark, f"{benchmark.scored} test documents")


# The table. A setting is a mask ratio.


def ratios(record: Record) -> list[str]:
    """Return a record's mask ratios, lowest first."""
    return [setting for system, setting in record.systems("Infilling") if system == OURS.name]


def _counts(record: Record, system: str, setting: str) -> NDArray:
    """BLEU's counts for each whole filled document, failed ones included."""
    return record.array("Infilling", system, setting, "bleu")


def _failure(record: Record, system: str, setting: str) -> Estimate:
    return ratio(record.array("Infilling", system, setting, "failed"), scale=100)


def _over_no_infill(record: Record, system: str, setting: str) -> Estimate | None:
    if system == NO_INFILL.name:
        return None
    return BLEU(record, system, setting) - BLEU(record, NO_INFILL, setting)


def _fluency(record: Record, system: str, setting: str) -> Estimate:
    return perplexity(*(record.array("Fluency", system, setting, f) for f in ("nats", "tokens")))


def _cells(record: Record) -> Iterator[tuple[str, str, Metric]]:
    for system, setting in record.systems("Infilling"):
        if system != ORIGINAL.name:
            yield from ((system, setting, metric) for metric in (BLEU, FAILURE, OVER_NO_INFILL))
    yield from ((system, setting, FLUENCY) for system, setting in record.systems("Fluency"))


BLEU = Metric("bleu", "BLEU", ".1f", lambda *cell: bleu.estimate(_counts(*cell)))
FAILURE = Metric("failure", "failures, %", ".1f", _failure)
OVER_NO_INFILL = Metric("bleu_over_no_infill", "BLEU over no infill", "+.1f", _over_no_infill)
FLUENCY = Metric("fluency", "perplexity under the outside model", ".1f", _fluency)
TABLE = Table(
    "infilling",
    [BLEU, OVER_NO_INFILL, FAILURE, FLUENCY],
    _cells,
    lambda record: (
        "greedy unless stated; failed outputs are scored as they are; "
        + signature(record, "Infilling")
    ),
    setting=setting_title,
)


# The claims

_MODELS = (OURS, CONFINED, FORCED, FULL, FILL, MLM)
_QUANTITIES = {BLEU: "BLEU", FAILURE: "failures", FLUENCY: "perplexity"}


def _gaps(record: Record, metric: Metric, first: Row, second: Row, at: list[str]) -> list[Estimate]:
    return [metric(record, first, r) - metric(record, second, r) for r in at]


def _everywhere(metric: Metric, first: Row, second: Row, above: float = 0) -> Clause:
    name = f"{_QUANTITIES[metric]}: {first.label} minus {second.label}, at its least"
    return Clause(name, lambda r: least(_gaps(r, metric, first, second, ratios(r))), above)


def _fewest_failures(system: Row) -> Measure:
    return lambda record: least([FAILURE(record, system, r) for r in ratios(record)])


def _most_failures(system: Row) -> Measure:
    return lambda record: least([FAILURE(record, system, r) * -1 for r in ratios(record)]) * -1


def _several_ratios(record: Record) -> list[str]:
    if len(ratios(record)) < 2:
        raise NotRecorded("a second mask ratio")
    return ratios(record)


def _growth(metric: Metric, first: Row, second: Row) -> Measure:
    """How much more one system exceeds another at the highest ratio than at the lowest."""

    def growth(record: Record) -> Estimate:
        low, *_, high = _gaps(record, metric, first, second, _several_ratios(record))
        return high - low

    return growth


def _smallest_fall(record: Record) -> Estimate:
    steps = list(itertools.pairwise(_several_ratios(record)))
    return least([BLEU(record, s, a) - BLEU(record, s, b) for s in _MODELS for a, b in steps])


def _blander(system: Row) -> list[Clause]:
    growth = _growth(FLUENCY, ORIGINAL, system)
    return [
        _everywhere(FLUENCY, ORIGINAL, system),
        Clause(f"that gap's growth for {system.label}", growth, above=0),
    ]


def _without_brevity_penalty(counts: NDArray) -> Estimate:
    return bleu.estimate(np.concatenate([counts[..., :-1], counts[..., -2:-1]], axis=-1))


def _why_seq2seq_fails(load: Load) -> Finding:
    record = load("blm_infilling")
    lowest = ratios(record)[0]
    full, fill = (FAILURE(record, system, lowest).value for system in (FULL, FILL))
    short = _counts(record, OURS.name, lowest)[..., -1] <= SHORT_DOCUMENT
    failed = record.array("Infilling", FULL.name, lowest, "failed")
    on_short, on_long = (100 * failed[part].mean() for part in (short, ~short))
    rates = {"full": full, "fill": fill, "on_short": on_short, "on_long": on_long}
    return Finding(
        {**rates, "ratio": float(lowest), "words": SHORT_DOCUMENT},
        fits=abs(fill - 31) < 10 and full > fill and on_long > on_short,
    )


def _why_the_order_differs(load: Load) -> Finding:
    record = load("blm_infilling")
    highest = ratios(record)[-1]
    counts = _counts(record, FORCED.name, highest)
    gap = _without_brevity_penalty(counts) - BLEU(record, MLM, highest)
    failed, length = FAILURE(record, FULL, highest).value, relative_length(counts)
    as_in_the_paper = abs(BLEU(record, NO_INFILL, "0.5").value - 13.0) < 0.5
    return Finding(
        {"ratio": float(highest), "failed": failed, "length": length, "gap": gap},
        fits=failed > 50 and length < 95 and gap.low > 0 and as_in_the_paper,
    )


def _why_the_mlm_leads(load: Load) -> Finding:
    record = load("blm_infilling")
    counts = {r: _counts(record, OURS.name, r) for r in ratios(record)}
    gaps = [(_without_brevity_penalty(counts[r]) - BLEU(record, MLM, r)).value for r in counts]
    return Finding(
        {"length": relative_length(counts[ratios(record)[-1]]), "gap": max(map(abs, gaps))},
        fits=min(gaps) > -0.2 and max(gaps) < 2,
    )


CLAIMS = [
    Claim(
        4,
        [
            Clause("BLM's highest failure rate", _most_failures(OURS), below=0.001),
            Clause("seq2seq-full's lowest failure rate", _fewest_failures(FULL), above=5),
            Clause(
                "its rise from the lowest ratio to the highest",
                _growth(FAILURE, FULL, OURS),
                above=0,
            ),
            _everywhere(FAILURE, FILL, FULL),
        ],
        _why_seq2seq_fails,
    ),
    Claim(
        5,
        [
            Clause("confined InsT's lowest failure rate", _fewest_failures(CONFINED), above=50),
            Clause("forced InsT's highest failure rate", _most_failures(FORCED), below=0.001),
            _everywhere(BLEU, OURS, FORCED),
            _everywhere(BLEU, FORCED, OURS, above=-3),
        ],
    ),
    Claim(
        6,
        [
            Clause(
                "the smallest fall of any model from one ratio to the next", _smallest_fall, above=0
            ),
            *(_everywhere(BLEU, system, NO_INFILL) for system in _MODELS),
            Clause(
                "the smallest growth of a model's lead over no infill",
                lambda record: least([_growth(BLEU, s, NO_INFILL)(record) for s in _MODELS]),
                above=0,
            ),
        ],
    ),
    Claim(
        7,
        [
            _everywhere(BLEU, OURS, FULL, above=-TIE),
            _everywhere(BLEU, FULL, FORCED),
            _everywhere(BLEU, FORCED, MLM),
            _everywhere(BLEU, MLM, FILL),
        ],
        _why_the_order_differs,
    ),
    Claim(
        8,
        [
            _everywhere(BLEU, OURS, MLM),
            _everywhere(BLEU, MLM, IN_ORDER),
            _everywhere(BLEU, MLM, AT_ONCE),
        ],
        _why_the_mlm_leads,
    ),
    Claim(9, [*_blander(OURS), *_blander(FORCED), *_blander(FULL)]),
]


def results(load: Load) -> list[Result]:
    """Return this experiment's main results, for the scorecard."""
    record = load("blm_infilling")
    return [
        Result(r, f"Infilling BLEU, {setting_title(r)} masked", record, BLEU(record, OURS, r))
        for r in ("0.1", "0.3", "0.5")
    ]


EXPERIMENT = Experiment(
    "blm_infilling",
    BlmContext,
    jobs,
    about,
    rows=[*SYSTEMS, row("bert_lm", "BERT + LM")],
    tables=[TABLE],
    claims=CLAIMS,
    headline=True,
)
