"""Source attribution: the paper's Table 6, and how often Bayes' rule finds a text's domain."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genpapers.ctrl.experiments.common import MOST, passages
from genpapers.ctrl.jobs import CtrlTraining
from genpapers.ctrl.model import posterior
from genpapers.ctrl.profiles import CtrlContext
from genpapers.metrics.bootstrap import Estimate, ratio
from genpapers.runs.claims import Claim, Clause
from genpapers.runs.experiment import Experiment, Jobs
from genpapers.runs.job import Job
from genpapers.runs.records import Record
from genpapers.runs.scores import Metric, Row, Table

PASSAGES = 80
SHORT_WORDS = 4

UNIFORM, DATA_SHARE = Row("uniform", "uniform prior"), Row("data_share", "data-share prior")


@dataclass(frozen=True)
class Attribution(Job):
    """Ranks the prose domains for held-out passages, and for their first few words."""

    model: CtrlTraining

    def compute(self, cache: Path) -> dict[str, Any]:
        model, corpus = self.model.packed(cache), self.model.corpus.load()
        prose, lengths = corpus.layout.prose, self.model.vocabulary.lengths(cache)
        chunks = [lengths[domain] // model.window for domain in prose]
        priors = {"uniform": [1] * len(prose), "data_share": chunks}
        true, whole = zip(*passages(corpus, PASSAGES), strict=True)
        short = [" ".join(text.split()[:SHORT_WORDS]) for text in whole]
        groups = {
            "passages": whole,
            "short": short,
            "short_with_stop": [f"{text}." for text in short],
            "opposites": [text for pair in corpus.layout.opposites for text in pair],
        }
        data: dict[str, Any] = {
            "domains": prose,
            "true": list(map(prose.index, true)),
            "priors": priors,
            "titled": list(map(prose.index, corpus.layout.titled)),
        }
        for group, texts in groups.items():
            likelihoods = model.log_likelihoods(texts, prose)
            data[group] = {  # the best two codes of each text
                name: posterior(likelihoods, prior).topk(2).indices.tolist()
                for name, prior in priors.items()
            }
        return data


@dataclass(frozen=True)
class Ranking(Job):
    """Every code's posterior under a uniform prior, for the reader's sentence and a fixed pair."""

    model: CtrlTraining
    sentence: str | None

    def compute(self, cache: Path) -> dict[str, Any]:
        model, domains = self.model.packed(cache), self.model.domains
        (claim, denial), *_, (last, _) = self.model.corpus.load().layout.opposites
        texts = list(filter(None, (self.sentence, claim, denial, f"{denial}.", last)))
        shares = posterior(model.log_likelihoods(texts, domains), [1.0] * len(domains))
        return {"domains": domains, "texts": texts, "posteriors": shares.round(decimals=4).tolist()}


def jobs(context: CtrlContext) -> Jobs:
    """Attribute the held-out passages, and some sentences to show."""
    yield "", "", Attribution(context.train())
    if context.first:
        yield "", "", Ranking(context.train(), context.parameters.texts.get("sentence"))


def ranked(record: Record, texts: str, prior: str = UNIFORM.name, rank: int = 0) -> NDArray:
    """Return the index of each text's likeliest domain, or its second, as (seeds, texts)."""
    return record.array("Attribution", "", "", texts, prior)[..., rank]


def true_domains(record: Record) -> NDArray:
    """Return the index of the domain that each passage is from, as (seeds, texts)."""
    return record.array("Attribution", "", "", "true")


def _accuracy_on(texts: str, name: str, heading: str) -> Metric:
    def measure(record: Record, prior: str, setting: str) -> Estimate:
        return ratio(ranked(record, texts, prior) == true_domains(record), scale=100)

    return Metric(name, heading, ".1f", measure)


def _largest_domain(record: Record) -> int:
    return int(np.argmax(record.data("Attribution")[0]["priors"]["data_share"]))


def _to_largest(record: Record, prior: str, setting: str) -> Estimate:
    return ratio(ranked(record, "short", prior) == _largest_domain(record), scale=100)


def _method(record: Record) -> str:
    data = record.data("Attribution")[0]
    return f"{len(data['true'])} held-out passages, ranked over {len(data['domains'])} domains"


ACCURACY = _accuracy_on("passages", "accuracy", "accuracy, %")
TO_LARGEST = Metric("to_largest", "of those, given to the largest domain, %", ".1f", _to_largest)
TABLE = Table(
    "attribution",
    [ACCURACY, _accuracy_on("short", "short_accuracy", "on the first 4 words, %"), TO_LARGEST],
    lambda _: [(UNIFORM.name, ""), (DATA_SHARE.name, "")],
    _method,
)


# The claims


def _news_runners_up(record: Record) -> Estimate:
    """Of the news passages that were attributed rightly, those whose second domain is news too."""
    true, news = true_domains(record), record.data("Attribution")[0]["titled"]
    counted = np.isin(true, news) & (ranked(record, "passages") == true)
    return ratio(counted & np.isin(ranked(record, "passages", rank=1), news), counted, scale=100)


def _uniform_skew(record: Record) -> Estimate:
    true_share = 100 * np.mean(true_domains(record)[0] == _largest_domain(record))
    return TO_LARGEST(record, UNIFORM).map(lambda share: share - true_share)


def _opposites_agree(record: Record) -> Estimate:
    best = ranked(record, "opposites")
    return ratio(best[:, ::2] == best[:, 1::2], scale=100)


def _stop_changes(record: Record) -> Estimate:
    return ratio(ranked(record, "short") != ranked(record, "short_with_stop"), scale=100)


CLAIMS = [
    Claim(
        8,
        [
            Clause("accuracy", lambda r: ACCURACY(r, UNIFORM), above=80),
            Clause("per cent of news whose runner-up is other news", _news_runners_up, above=MOST),
            Clause(
                "short texts given to the largest domain: data-share prior minus uniform",
                lambda r: TO_LARGEST(r, DATA_SHARE) - TO_LARGEST(r, UNIFORM),
                above=0,
            ),
            Clause("that share under the uniform prior, minus the true one", _uniform_skew, -8, 8),
        ],
    ),
    Claim(
        9,
        [
            Clause("per cent of opposite statements with the same source", _opposites_agree, MOST),
            Clause("per cent of short texts that a full stop moves", _stop_changes, above=1),
        ],
    ),
]

EXPERIMENT = Experiment(
    "ctrl_attribution",
    CtrlContext,
    jobs,
    CtrlContext.about,
    rows=[UNIFORM, DATA_SHARE],
    tables=[TABLE],
    claims=CLAIMS,
    headline=True,
)
