"""The jobs that rank the codes for a text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genpapers.ctrl.jobs import common
from genpapers.ctrl.jobs.training import CtrlTraining
from genpapers.ctrl.model import posterior
from genpapers.runs.job import Job

PASSAGES = 80
SHORT_WORDS = 4


@dataclass(frozen=True)
class Attribution(Job):
    """Ranks the prose domains for held-out passages, and for their first few words."""

    model: CtrlTraining
    split: str = "test"

    def compute(self, cache: Path) -> dict[str, Any]:
        corpus, prose = self.model.corpus, self.model.corpus.layout.prose
        ctrl, lengths = common.load(cache, self.model, corpus), corpus.lengths(cache)
        chunks = [lengths[domain] // self.model.window for domain in prose]
        priors = {"uniform": [1] * len(prose), "data_share": chunks}
        true, texts = zip(*common.passages(corpus, self.split, PASSAGES), strict=True)
        short = [" ".join(text.split()[:SHORT_WORDS]) for text in texts]
        groups = {
            "passages": texts,
            "short": short,
            "short_with_stop": [f"{text}." for text in short],
            "opposites": [text for pair in corpus.layout.opposites for text in pair],
        }
        data: dict[str, Any] = {
            "domains": prose,
            "true": list(map(prose.index, true)),
            "priors": priors,
        }
        data["titled"] = list(map(prose.index, corpus.layout.titled))
        for name, own in groups.items():
            likelihoods = ctrl.log_likelihoods(own, prose)
            data[name] = {  # the best two codes of each text
                kind: posterior(likelihoods, prior).topk(2).indices.tolist()
                for kind, prior in priors.items()
            }
        return data


@dataclass(frozen=True)
class Ranking(Job):
    """Every code's posterior under a uniform prior, for the reader's sentence and a fixed pair."""

    model: CtrlTraining
    sentence: str | None

    def compute(self, cache: Path) -> dict[str, Any]:
        ctrl = common.load(cache, self.model, self.model.corpus)
        (claim, denial), *_, (last, _) = self.model.corpus.layout.opposites
        texts = list(filter(None, (self.sentence, claim, denial, f"{denial}.", last)))
        found = posterior(ctrl.log_likelihoods(texts, ctrl.domains), [1.0] * len(ctrl.domains))
        return {
            "domains": ctrl.domains,
            "texts": texts,
            "posteriors": found.round(decimals=4).tolist(),
        }
