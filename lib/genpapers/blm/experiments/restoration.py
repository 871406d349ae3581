"""Restoring the lost letters of ancient texts: the paper's Table 2."""

import functools
import itertools
import random
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from genpapers.blm import search, templates
from genpapers.blm.baselines import ngram, pythia
from genpapers.blm.experiments.common import Method, row, setting_title
from genpapers.blm.jobs import Preprocessing, TextTraining
from genpapers.blm.length_aware import LengthBLM
from genpapers.blm.profiles import BlmContext
from genpapers.blm.texts import Examples
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.models.transformer import Size
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import BLACK, BLUE, ORANGE, RED, Metric, Row, Table
from genpapers.text.words import Words

BEAM, NGRAM_BEAM = 3, 50
NGRAM_ORDER = 5
PYTHIA_WORDS = 2000
ALTERNATIVES = 5


@dataclass(frozen=True)
class LetterTraining(TextTraining):
    """Trains a model of letters. Its `network` takes the text itself, and the size."""

    def build(self, cache: Path) -> Any:
        return self.network(self.text, self.size)


def length_aware(text: Preprocessing, size: Size) -> LengthBLM:
    """Return an L-BLM whose blanks may hide a whole window."""
    return LengthBLM(len(text.load().words), size, text.length or 0)


def plain_pythia(text: Preprocessing, size: Size, words: Words | None = None) -> pythia.Pythia:
    """Return a Pythia with as many layers as L-BLM, of which one is the decoder's."""
    size = replace(size, encoder_layers=size.encoder_layers - 1, decoder_layers=1)
    return pythia.Pythia(text.load().words, size, words)


def pythia_with_words(text: Preprocessing, size: Size) -> pythia.Pythia:
    """Return a Pythia that knows the commonest words. A window's first and last may be cut."""
    whole_words = ("".join(window).split()[1:-1] for window in text.load().written["train"])
    return plain_pythia(text, size, Words.learn(whole_words, PYTHIA_WORDS))


@functools.lru_cache(maxsize=1)
def _ngrams(examples: Examples, length: int) -> ngram.Ngrams:
    """Count once for all the ratios. Windows overlap by half, so their halves are the text once."""
    halves = [ids[: length // 2 + NGRAM_ORDER - 1] for ids in examples.ids["train"]]
    return ngram.Ngrams(halves, len(examples.words), NGRAM_ORDER)


def _method(network: Any, fill: Any, width: int = BEAM) -> Method:
    return Method(network, partial(fill, width=width), sized=True)


NGRAM = row("ngram", "character 5-grams", _method(None, ngram.fill, NGRAM_BEAM), BLACK, "x")
PYTHIA = row("pythia", "Pythia", _method(plain_pythia, pythia.fill), ORANGE, "s")
PYTHIA_WORD = row("pythia_word", "Pythia-Word", _method(pythia_with_words, pythia.fill), RED, "D")
OURS = row("lblm", "L-BLM", _method(length_aware, search.fill_best), BLUE)
SYSTEMS = [NGRAM, PYTHIA, PYTHIA_WORD, OURS]


@dataclass(frozen=True)
class Restoration(Job):
    """Restores the first test windows: one gap each, or gaps that hide `ratio` of them.

    With no model, the method is given the n-gram counts. Every system gets the same gaps.
    """

    text: Preprocessing
    ratio: float
    windows: int
    method: Method
    model: TextTraining | None

    @property
    def label(self) -> str:
        return f"restoring with {self.model.name if self.model else 'n-grams'}, ratio {self.ratio}"

    def compute(self, cache: Path) -> dict[str, Any]:
        examples, rng = self.text.load(), random.Random(f"{self.ratio}")
        windows = examples.ids["test"][: self.windows]
        masks = [templates.hide_gaps(len(ids), self.ratio, rng) for ids in windows]
        blanked = list(map(partial(templates.template, sized=self.method.sized), windows, masks))
        model = self.model.packed(cache) if self.model else _ngrams(examples, self.text.length or 0)
        pairs = zip(self.method.fill(model, blanked), windows, strict=True)
        wrong = [sum(a != b for a, b in zip(*pair, strict=True)) for pair in pairs]
        return {"wrong": wrong, "hidden": list(map(sum, masks))}


@dataclass(frozen=True)
class Inscriptions(Job):
    """The first whole windows of test inscriptions, with a fifth hidden, and L-BLM's readings."""

    model: TextTraining

    def compute(self, cache: Path) -> dict[str, Any]:
        examples, model, rng = self.model.text.load(), self.model.packed(cache), random.Random(0)
        inscribed = itertools.compress(examples.ids["test"], examples.labels["test"])
        cases = []
        for ids in sorted(inscribed, key=len, reverse=True)[:2]:
            hidden = templates.hide_gaps(len(ids), 0.2, rng)
            sized = templates.template(ids, hidden, sized=True)
            [best] = search.fill(model, [sized], width=4 * ALTERNATIVES, n_best=ALTERNATIVES)
            true, *texts = map("".join, examples.words.decode([ids, *(c.tokens for c in best)]))
            readings = [(text, round(c.score, 2)) for text, c in zip(texts, best, strict=True)]
            cases.append({"true": true, "hidden": hidden, "readings": readings})
        return {"cases": cases}


def jobs(context: BlmContext) -> Jobs:
    """One gap hides few letters, so it is tried on three times as many windows."""
    benchmark = context.setup.restoration

    def train(system: Row) -> TextTraining:
        return context.train(benchmark, system.name, system.method.network, LetterTraining)

    for system in SYSTEMS:
        model = train(system) if system.method.network else None
        for share in (0.0, 0.25, 0.4, 0.5):
            windows = benchmark.scored * (1 if share else 3)
            job = Restoration(benchmark.text, share, windows, system.method, model)
            yield system, str(share or "single"), job
    if context.first:
        yield "", "", Inscriptions(train(OURS))


def about(context: BlmContext) -> str:
    """Describe the corpus, the size and the training."""
    benchmark = context.setup.restoration
    return context.about(benchmark, f"windows of {benchmark.text.length} characters")


def _error_rate(record: Record, system: str, setting: str) -> Estimate:
    """Wrong letters in per cent of hidden letters, pooled over the windows."""
    wrong, hidden = (record.array("Restoration", system, setting, f) for f in ("wrong", "hidden"))
    return ratio(wrong, hidden, scale=100)


CER = Metric("cer", "character error rate, %", ".1f", _error_rate)
TABLE = Table(
    "restoration",
    [CER],
    lambda record: record.systems("Restoration"),
    "gaps of known length",
    setting=setting_title,
)


def _gap(setting: str) -> Measure:
    return lambda record: CER(record, OURS, setting) - CER(record, PYTHIA_WORD, setting)


def _why_pythia_loses(load: Load) -> Finding:
    record = load("blm_restoration")
    rates = {system.name: CER(record, system, "single").value for system in SYSTEMS}
    return Finding(rates, fits=rates["ngram"] < min(rates["pythia"], rates["pythia_word"]))


CLAIM = Claim(
    10,
    [
        Clause("error rate, one gap: L-BLM minus Pythia-Word", _gap("single"), above=-1),
        difference("that gap minus the same at 50%", _gap("single"), _gap("0.5")),
        Clause("the gap at 40%", _gap("0.4"), below=0),
        Clause("the gap at 50%", _gap("0.5"), below=0),
    ],
    _why_pythia_loses,
)

EXPERIMENT = Experiment(
    "blm_restoration",
    BlmContext,
    jobs,
    about,
    rows=[*SYSTEMS, row("experts", "human experts")],
    tables=[TABLE],
    claims=[CLAIM],
)
