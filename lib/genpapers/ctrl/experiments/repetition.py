"""Can a penalty keep greedy decoding out of loops, wherever a model's logits lie?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genpapers.ctrl import penalty
from genpapers.ctrl.experiments import common
from genpapers.ctrl.experiments.common import Scorer, mean
from genpapers.ctrl.experiments.secondary import Tasks
from genpapers.ctrl.jobs import ModelJob, packed_model
from genpapers.ctrl.model import SAMPLED, Decoding, next_logits
from genpapers.ctrl.penalty import NO_PENALTY, Penalty
from genpapers.ctrl.profiles import CtrlContext
from genpapers.datasets.coded.corpus import Corpus
from genpapers.datasets.registry import Dataset
from genpapers.metrics.bootstrap import Estimate
from genpapers.runs.claims import Claim, Clause, Measure, difference
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.pretrained import Pretrained
from genpapers.runs.records import Record
from genpapers.runs.scores import BLACK, GREEN, GREY, ORANGE, PINK, RED, Metric, Row, Table

PROMPT_WORDS = 6
TOKENS = 64
SHIFT = -60.0  # about where GPT-2's logits lie
THETA = str(Penalty.theta)

# The settings that are no value of theta.
MODELS = {
    "ours": "ours",
    "shifted": "ours, logits − 60",
    "gpt2": "GPT-2",
    "gpt2_sampled": "GPT-2, sampled",
}


@dataclass(frozen=True)
class Repetition(Job):
    """Continues the first words of `each` held-out passages of every prose domain."""

    corpus: Dataset[Corpus]
    model: ModelJob
    how: Decoding
    each: int
    seed: int
    scorer: Scorer | None = None

    @property
    def label(self) -> str:
        rule, theta = self.how.penalty.rule, self.how.penalty.theta
        return f"counting repeats ({getattr(rule, '__name__', 'a rule')}, theta {theta})"

    def compute(self, cache: Path) -> dict[str, Any]:
        corpus = self.corpus.load()
        model = packed_model(cache, self.model, corpus.layout.prose)
        passages = common.passages(corpus, self.each)
        requests = [(domain, " ".join(text.split()[:PROMPT_WORDS])) for domain, text in passages]
        outputs = model.generate_tokens(requests, TOKENS, self.how, self.seed)
        texts = list(map(model.decode, outputs))
        logits = next_logits(model.language_model, [model.prompt_tokens(*r) for r in requests])
        return {
            "rep4": common.repetition(outputs),
            "top_logit": round(float(logits.amax(-1).median()) + self.how.penalty.shift, 1),
            "example": [*requests[0], texts[0]],
            "fluency": self.scorer and common.fluency(cache, self.scorer, texts),
        }


def _heading(setting: str) -> str:
    return MODELS.get(setting, f"θ = {setting}")


def _at(label: str, setting: str) -> str:
    return f"{label}, {_heading(setting)}"


GREEDY = Row("greedy", "no penalty", NO_PENALTY, BLACK, "x", at=_at)
NUCLEUS = Row("nucleus", "nucleus 0.9", None, GREY, "X")
# The paper's marker is large, since on positive logits the sign-aware rule lies on top of it.
PAPERS_RULE = Row("paper", "the paper's rule", Penalty(penalty.paper), RED, "v", 11, at=_at)
SIGN_AWARE = Row("sign_aware", "sign-aware", Penalty(penalty.sign_aware), ORANGE, "s", at=_at)
PENALTIES = [
    PAPERS_RULE,
    SIGN_AWARE,
    Row("log_softmax", "on the log-softmax", Penalty(penalty.log_softmax), PINK, "D", at=_at),
    Row("by_length", "by length (the default)", Penalty(penalty.by_length), GREEN, at=_at),
]


def jobs(context: CtrlContext) -> Jobs:
    """Try each penalty over theta on our model; then with its logits shifted, and on GPT-2."""
    corpus, ctrl, gpt2 = context.setup.corpus, context.train(), context.gpt2()
    greedy = Repetition(corpus, ctrl, Decoding(NO_PENALTY), 8, context.seed, scorer=gpt2)
    yield GREEDY, "", greedy
    yield NUCLEUS, "", replace(greedy, how=SAMPLED)
    yield "", "", Tasks(ctrl)  # for the answers with a penalty, and sampled
    for row in PENALTIES:
        for theta in sorted({*context.sweep("thetas", (1.05, 1.1, 1.5)), Penalty.theta}):
            yield row, str(theta), replace(greedy, how=Decoding(replace(row.method, theta=theta)))
    gpt2_shift = 0.0 if isinstance(gpt2, Pretrained) else SHIFT  # a stand-in's logits are positive
    for setting, model, shift, sampler, each in (
        ("shifted", ctrl, SHIFT, None, 8),
        ("gpt2", gpt2, gpt2_shift, None, 4),
        ("gpt2_sampled", gpt2, gpt2_shift, SAMPLED.sampler, 4),
    ):
        for row in (GREEDY, *PENALTIES):
            how = Decoding(replace(row.method, shift=shift), sampler)
            yield row, setting, Repetition(corpus, model, how, each, context.seed)


REP4 = common.rep4_metric("Repetition")
TABLE = Table(
    "penalty",
    [REP4, common.fluency_metric("Repetition")],
    lambda record: [row for row in record.systems("Repetition") if row[1] not in MODELS],
    "64 tokens after 6 words of a held-out text",
    setting=_heading,
)


# Each rule at the default theta, on each of `MODELS`


def _recorded_as(system: str, model: str) -> str:
    """Return the setting that a record has this cell under. Our plain model's is its theta."""
    if model != "ours":
        return model
    return "" if system == GREEDY.name else THETA


def _rep4_on(record: Record, system: str, model: str) -> Estimate:
    return REP4(record, system, _recorded_as(system, model))


def _top_logit(record: Record, system: str, model: str) -> float | None:
    if system != GREEDY.name:
        return None
    return record.array("Repetition", system, _recorded_as(system, model), "top_logit").mean()


def _on_each_model(record: Record) -> Iterator[tuple[str, str]]:
    for system, setting in record.systems("Repetition"):
        if setting in MODELS:
            yield system, setting
        elif setting == _recorded_as(system, "ours"):
            yield system, "ours"


NEGATIVE_LOGITS = Table(
    "ctrl_negative_logits",
    [replace(REP4, measure=_rep4_on), Metric("top_logit", "median top logit", ".0f", _top_logit)],
    _on_each_model,
    f"theta = {THETA}",
    setting=_heading,
)


# The claims


def _rep4(row: Row, model: str = "ours") -> Measure:
    return lambda record: _rep4_on(record, row.name, model)


CLAIMS = [
    Claim(
        7,
        [
            Clause("rep-4 of greedy decoding", _rep4(GREEDY), above=0.2),
            difference("rep-4: greedy minus the paper's rule", _rep4(GREEDY), _rep4(PAPERS_RULE)),
            difference(
                "word F1 of answers: penalized greedy minus sampled",
                mean("Tasks", "penalized_f1"),
                mean("Tasks", "sampled_f1"),
            ),
        ],
    ),
    Claim(
        12,
        [
            difference(
                "GPT-2's rep-4: the paper's rule minus greedy",
                _rep4(PAPERS_RULE, "gpt2"),
                _rep4(GREEDY, "gpt2"),
            ),
            difference(
                "greedy minus the sign rule", _rep4(GREEDY, "gpt2"), _rep4(SIGN_AWARE, "gpt2")
            ),
            difference(
                "the sign rule on our model: as it is, minus shifted",
                _rep4(SIGN_AWARE),
                _rep4(SIGN_AWARE, "shifted"),
            ),
        ],
    ),
]

EXPERIMENT = Experiment(
    "ctrl_penalty",
    CtrlContext,
    jobs,
    CtrlContext.about,
    rows=[GREEDY, NUCLEUS, *PENALTIES],
    tables=[TABLE, NEGATIVE_LOGITS],
    claims=CLAIMS,
    headline=True,
)
