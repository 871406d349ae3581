"""See et al.'s Table 1: attention, the pointer-generator and coverage, writing headlines."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from genpapers.datasets import headlines
from genpapers.datasets.headlines import Pair
from genpapers.datasets.registry import Dataset
from genpapers.decoding.jobs import EXAMPLES
from genpapers.decoding.pointer import ExtendedVocabulary, PointerGenerator, Summariser
from genpapers.decoding.profiles import DecodingContext
from genpapers.decoding.recurrent import Shape
from genpapers.decoding.system import BATCH_TOKENS, System, start
from genpapers.files import write_atomically
from genpapers.metrics import diversity, rouge
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.claims import Claim, Clause, Finding, Load, Measure, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import BLUE, GREEN, ORANGE, SKY, Metric, Row, Table
from genpapers.search.rules import ban
from genpapers.search.sampling import greedy_search
from genpapers.search.strategy import Strategy
from genpapers.text.batches import Data, Sentences, map_batches, pad
from genpapers.text.special import UNK
from genpapers.text.words import Words
from genpapers.training.job import Trained

# UNK matches no word of a headline, so a ban raises ROUGE, and most for the model that cannot copy.
BANNED = (UNK,)
CHECKED_PAIRS = 300


@dataclass(frozen=True)
class Headlines(Job):
    """Learns the vocabulary of a corpus to summarise, from its training split."""

    corpus: Dataset[headlines.Corpus]
    size: int

    def compute(self, cache: Path) -> dict[str, Any]:
        splits = self.corpus.load().pairs
        words = ExtendedVocabulary.learn(splits["train"], self.size).words.words
        write_atomically(self.folder(cache) / "words.json", json.dumps(words).encode())
        return {split: len(pairs) for split, pairs in splits.items()}

    def load(self, cache: Path) -> ExtendedVocabulary:
        """Return the finished vocabulary."""
        words = json.loads((self.folder(cache) / "words.json").read_bytes())
        return ExtendedVocabulary(Words(words))


@dataclass(frozen=True)
class SummariserTraining(Trained[Summariser]):
    """Trains a summariser from the start, or goes on from an earlier one.

    With a `coverage_weight`, even of zero, the attention sees its coverage vector.
    """

    kind = "WriterTraining"

    vocabulary: Headlines
    network: type[Summariser]
    shape: Shape
    earlier: "SummariserTraining | None" = None
    coverage_weight: float | None = None

    def build(self, cache: Path) -> Summariser:
        if self.earlier:
            model = self.earlier.load(cache)
        else:
            model = self.network(len(self.vocabulary.load(cache)), self.shape)
        if self.coverage_weight is not None:
            model.add_coverage(self.coverage_weight)
        return model

    def data(self, cache: Path) -> Data:
        vocabulary, pairs = self.vocabulary.load(cache), self.vocabulary.corpus.load().pairs
        train, test = vocabulary.columns(pairs["train"]), vocabulary.columns(pairs["test"])
        return Data(train, vocabulary, test)

    def check(self, model: Summariser, cache: Path) -> Callable[[], dict[str, Any]] | None:
        vocabulary, corpus = self.vocabulary.load(cache), self.vocabulary.corpus.load()
        pairs = corpus.pairs["valid"][:CHECKED_PAIRS]
        sources, _ = vocabulary.columns(pairs)

        @torch.inference_mode()
        def greedy(rows: list[int]) -> Sentences:
            """A `Strategy` would put every search and sampler into this training's key."""
            search = start(model, [sources[row] for row in rows], corpus.longest_output)
            return greedy_search(*search, lambda logits, _: ban(logits, BANNED))

        def validation_rouge() -> dict[str, Any]:
            outputs = map_batches(greedy, list(map(len, sources)), BATCH_TOKENS)
            scores = _rouge(_as_words(vocabulary, outputs, pairs), pairs)
            return {"rouge1": [rouge1 for rouge1, *_ in scores]}

        return None if self.earlier else validation_rouge


@dataclass(frozen=True)
class Summaries(Job):
    """Writes a headline for each test story, with a beam of 4."""

    model: SummariserTraining

    @property
    def label(self) -> str:
        return f"writing headlines with {self.model.name}, seed {self.model.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        model, vocabulary = self.model.load(cache), self.model.vocabulary.load(cache)
        corpus = self.model.vocabulary.corpus.load()
        pairs = corpus.pairs["test"]
        system = System(model, Strategy(beam=4, banned=BANNED), limit=corpus.longest_output)
        outputs = _as_words(vocabulary, system.decode(vocabulary.columns(pairs)[0]), pairs)
        data = _statistics(vocabulary, outputs, pairs)
        if isinstance(model, PointerGenerator):
            sources = [source for source, _ in pairs]
            attention, p_gen = _replay(model, vocabulary, list(zip(sources, outputs, strict=True)))
            _, p_gen_forced = _replay(model, vocabulary, pairs)
            data["p_gen_decoding"] = [round(float(steps.mean()), 3) for steps in p_gen]
            data["p_gen_forced"] = [round(float(steps.mean()), 3) for steps in p_gen_forced]
            copying = (row for row, n in enumerate(data["unknown"]) if n and len(sources[row]) < 30)
            shown = next(copying, 0)
            data["trace"] = {
                "source": sources[shown],
                "output": outputs[shown],
                "unknown": [w for w in sources[shown] if vocabulary.words.encode([[w]]) == [[UNK]]],
                "p_gen": p_gen[shown].round(3).tolist(),
                "attention": attention[shown].round(3).tolist(),
            }
        return data


@dataclass(frozen=True)
class Baseline(Job):
    """Scores headlines that no model wrote. `write` returns them, with any facts to record."""

    kind = "Yardstick"

    vocabulary: Headlines
    write: Callable[[headlines.Corpus], tuple[list[list[str]], dict[str, Any]]]

    @property
    def label(self) -> str:
        return "scoring a baseline's headlines"

    def compute(self, cache: Path) -> dict[str, Any]:
        corpus = self.vocabulary.corpus.load()
        outputs, facts = self.write(corpus)
        return facts | _statistics(self.vocabulary.load(cache), outputs, corpus.pairs["test"])


def lead(corpus: headlines.Corpus) -> tuple[list[list[str]], dict[str, Any]]:
    """Copy each test source's first words: as many as score best on the validation split."""
    valid = corpus.pairs["valid"]

    def rouge1(length: int) -> float:
        return sum(s[0] for s in _rouge([source[:length] for source, _ in valid], valid))

    length = max(range(2, max(30, corpus.longest_output) + 1), key=rouge1)
    return [source[:length] for source, _ in corpus.pairs["test"]], {"length": length}


def human(corpus: headlines.Corpus) -> tuple[list[list[str]], dict[str, Any]]:
    """Return the test stories' real headlines."""
    return [headline for _, headline in corpus.pairs["test"]], {}


def _as_words(vocabulary: ExtendedVocabulary, outputs: Sentences, pairs: list[Pair]) -> list:
    return [vocabulary.decode(source, ids) for (source, _), ids in zip(pairs, outputs, strict=True)]


def _rouge(outputs: list[list[str]], pairs: list[Pair]) -> list[list[float]]:
    both = zip(outputs, pairs, strict=True)
    scores = [rouge.score(" ".join(output), " ".join(headline)) for output, (_, headline) in both]
    return np.round(scores, 2).tolist()


def _statistics(
    vocabulary: ExtendedVocabulary, outputs: list[list[str]], pairs: list[Pair]
) -> dict[str, Any]:
    return {
        "rouge": _rouge(outputs, pairs),
        "words": [len(output) for output in outputs],
        "unknown": [ids.count(UNK) for ids in vocabulary.words.encode(outputs)],
        "repeated": [diversity.repeated_ngrams(output, 1)[0] for output in outputs],
        "examples": [[" ".join(pairs[row][0]), " ".join(outputs[row])] for row in range(EXAMPLES)],
    }


@torch.inference_mode()
def _replay(
    model: PointerGenerator, vocabulary: ExtendedVocabulary, pairs: Sequence[Pair]
) -> tuple[list[NDArray], list[NDArray]]:
    """Return the attention and p_gen at each step of writing these headlines, EOS included."""
    attention, p_gen = [], []
    for first in range(0, len(pairs), 100):
        batch = pairs[first : first + 100]
        sources, targets = (pad(column).to(model.device) for column in vocabulary.columns(batch))
        _, decoded, _ = model.teacher_force(sources, targets)
        weights = decoded.attention.cpu().double().numpy()
        switch = model.p_gen(decoded).cpu().double().numpy()
        for row, (source, headline) in enumerate(batch):
            attention.append(weights[row, : len(headline) + 1, : len(source)])
            p_gen.append(switch[row, : len(headline) + 1, 0])
    return attention, p_gen


# A model's method is its network, and the weight of its coverage loss if it has coverage.
ATTENTION = Row("attention", "attention", (Summariser, None), ORANGE, "v")
POINTER = Row("pointer", "pointer-generator", (PointerGenerator, None), BLUE)
COVERAGE_INPUT = Row("coverage_input", "+ coverage, without its loss", (PointerGenerator, 0.0), SKY)
COVERAGE = Row("coverage", "+ coverage", (PointerGenerator, 1.0), GREEN, "D")
LEAD, HUMAN = Row("lead", "lead", lead), Row("human", "human", human)
MODELS, BASELINES = [ATTENTION, POINTER, COVERAGE_INPUT, COVERAGE], [LEAD, HUMAN]


def _jobs(context: DecodingContext) -> Jobs:
    """Coverage comes in a last, gentle phase of training, which every model gets."""
    setup = context.setup.headlines
    vocabulary = Headlines(setup.corpus, setup.vocabulary)
    schedule = context.schedule(setup.schedule)
    gentle = replace(schedule, epochs=1, steps=context.setup.coverage_steps, rate=schedule.rate / 5)
    first_phase = {}
    for row in MODELS:
        if (network := row.method[0]) not in first_phase:
            training = context.training(row.name, schedule)
            first_phase[network] = SummariserTraining(vocabulary, network, setup.shape, **training)
            yield row, "", first_phase[network]
    for row in MODELS:
        network, weight = row.method
        earlier, training = (
            first_phase[network],
            context.training(f"{row.name}, last epoch", gentle),
        )
        model = replace(earlier, earlier=earlier, coverage_weight=weight, **training)
        yield row, "", Summaries(model)
    for row in BASELINES:
        yield row, "", Baseline(vocabulary, row.method)


def _about(context: DecodingContext) -> str:
    setup = context.setup.headlines
    steps = context.parameters.training_steps or context.setup.coverage_steps
    gentle = f"{steps:,} gentle steps" if steps else "a gentle one"
    task = f"{setup.corpus.title}; {setup.vocabulary:,} words"
    return f"{task}; {context.about_lstms(setup)}, and {gentle}"


# Metrics


def scored(record: Record) -> dict[str, list[dict[str, Any]]]:
    """Return each seed's data for each system, the models first."""
    kinds = ("Summaries", Baseline.kind)
    return {name: record.data(kind, name) for kind in kinds for name, _ in record.systems(kind)}


def _per_story(record: Record, system: str, field: str) -> NDArray:
    kind = Baseline.kind if (system, "") in record.systems(Baseline.kind) else "Summaries"
    return record.array(kind, system, "", field)


def _rouge_metric(name: str, heading: str) -> Metric:
    def measure(record: Record, system: str, _: str) -> Estimate | None:
        scores = _per_story(record, system, "rouge")[..., rouge.NAMES.index(name)]
        return None if system == HUMAN.name else ratio(scores)

    return Metric(name, heading, ".1f", measure)


def _mean(name: str, heading: str, format: str) -> Metric:
    return Metric(name, heading, format, lambda r, system, _: ratio(_per_story(r, system, name)))


def _per_cent_of_words(name: str, heading: str) -> Metric:
    def measure(record: Record, system: str, _: str) -> Estimate:
        counts, words = (_per_story(record, system, field) for field in (name, "words"))
        return ratio(counts, words, scale=100)

    return Metric(name, heading, ".1f", measure)


def _over_attention(record: Record, system: str, _: str) -> Estimate | None:
    if system in (ATTENTION.name, HUMAN.name):
        return None
    return ROUGE_1(record, system) - ROUGE_1(record, ATTENTION)


def _learning(record: Record, system: str) -> dict[str, Estimate]:
    """The validation ROUGE-1 of greedy decoding, after each number of steps."""
    runs = record.data(SummariserTraining.kind, system)
    by_check = zip(*(run["checks"] for run in runs), strict=True)
    return {str(seeds[0]["step"]): ratio([c["rouge1"] for c in seeds]) for seeds in by_check}


def _checks(record: Record) -> Iterator[tuple[str, str]]:
    for system, _ in record.systems(SummariserTraining.kind):
        yield from ((system, step) for step in _learning(record, system))


def _method(record: Record) -> str:
    length = record.data(Baseline.kind, LEAD.name)[0]["length"]
    return f"F1 without stemming; a beam of 4; the lead is the first {length} words"


ROUGE_1 = _rouge_metric("rouge1", "ROUGE-1")
WORDS = _mean("words", "words", ".1f")
UNKNOWN = _per_cent_of_words("unknown", "out-of-vocabulary words, %")
REPEATED = _per_cent_of_words("repeated", "repeated words, %")
P_GEN_FORCED = _mean("p_gen_forced", "p_gen, teacher-forced", ".2f")
P_GEN_DECODING = _mean("p_gen_decoding", "p_gen, decoding", ".2f")
TABLE = Table(
    "pointer",
    [
        *(ROUGE_1, _rouge_metric("rouge2", "ROUGE-2"), _rouge_metric("rougeL", "ROUGE-L")),
        *(WORDS, UNKNOWN, REPEATED, P_GEN_FORCED, P_GEN_DECODING),
        Metric("rouge1_over_attention", "ROUGE-1 over attention", "+.1f", _over_attention),
    ],
    lambda record: [(system, "") for system in scored(record)],
    _method,
)
LEARNING = Table(
    "pointer_learning",
    [replace(ROUGE_1, measure=lambda record, system, step: _learning(record, system)[step])],
    _checks,
    "greedy, validation",
)


# Claims


def _gap(metric: Metric, first: Row, second: Row, name: str = "") -> Clause:
    quantity = f"{name or metric.heading}: {first.label} minus {second.label}"
    return Clause(quantity, lambda record: metric(record, first) - metric(record, second), above=0)


def _learnt(row: Row, share: float) -> Measure:
    """Validation ROUGE-1 after this share of the training."""

    def measure(record: Record) -> Estimate:
        curve = list(_learning(record, row.name).values())
        return curve[math.ceil(share * len(curve)) - 1]

    return measure


def _repeats_left(row: Row) -> Measure:
    """The repetition beyond that of real headlines, as a share of the pointer-generator's."""

    def measure(record: Record) -> Estimate:
        after, before, natural = (REPEATED(record, each) for each in (row, POINTER, HUMAN))
        return (after - natural) / (before - natural)

    return measure


def _why_repeats_remain(load: Load) -> Finding:
    record = load("decoding_pointer")
    before, after, natural = (REPEATED(record, row).value for row in (POINTER, COVERAGE, HUMAN))
    words, human_words = (WORDS(record, row).value for row in (COVERAGE, HUMAN))
    covering = next(job for job in record.jobs.values() if job["settings"].get("coverage_weight"))
    first, last = (covering["data"]["curve"][end]["coverage"] for end in (0, -1))
    repeats = {"before": before, "after": after, "human": natural}
    return Finding(
        repeats | {"first": first, "last": last, "words": words, "human_words": human_words},
        fits=last < 0.6 * first
        and natural < after < before
        and words > human_words
        and P_GEN_DECODING(record, COVERAGE).value > 0.5,
    )


_RANKING = ((POINTER, ATTENTION), (COVERAGE, POINTER), (LEAD, COVERAGE))
_SOONER = difference(
    "validation ROUGE-1: pointer-generator halfway minus attention at the end",
    _learnt(POINTER, 0.5),
    _learnt(ATTENTION, 1.0),
)
_FEWER_REPEATS = [
    Clause("share of the excess repeats left, with the loss", _repeats_left(COVERAGE), below=0.25),
    Clause("and without it", _repeats_left(COVERAGE_INPUT), above=0.5),
]
_COPIES_MORE = Clause(
    "p_gen: teacher-forced minus decoding",
    lambda record: P_GEN_FORCED(record, COVERAGE) - P_GEN_DECODING(record, COVERAGE),
    above=0,
)
EXPERIMENT = Experiment(
    "decoding_pointer",
    DecodingContext,
    _jobs,
    _about,
    rows=MODELS + BASELINES,
    tables=[TABLE, LEARNING],
    claims=[
        Claim(13, [_gap(ROUGE_1, better, worse) for better, worse in _RANKING]),
        Claim(14, [_gap(UNKNOWN, POINTER, ATTENTION, "per cent of such words"), _SOONER]),
        Claim(15, _FEWER_REPEATS, _why_repeats_remain),
        Claim(16, [_COPIES_MORE]),
    ],
    headline=True,
)
