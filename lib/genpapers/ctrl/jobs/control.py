"""The jobs that measure what a domain code does: to what is written, and to the loss."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genpapers.ctrl.codes import without_codes
from genpapers.ctrl.jobs import common
from genpapers.ctrl.jobs.common import Writer
from genpapers.ctrl.jobs.corpus import Coded
from genpapers.ctrl.jobs.training import CtrlTraining
from genpapers.ctrl.model import Decoding
from genpapers.metrics.diversity import distinct
from genpapers.runs.job import Job

JUDGED_TOKENS = 48
LOSS_CHUNKS = 50


@dataclass(frozen=True)
class Control(Job):
    """Continues each neutral prompt under each domain, and shows the judge the continuation alone.

    Attributes:
        writers: one model for all the domains, or one for each.
        reader: the other language model, for fluency.
        prompts: how many of the corpus's prompts. Unless `prompted`, as many empty ones.
        skipped: how many tokens are written before those that are judged.
    """

    corpus: Coded
    writers: tuple[Writer, ...]
    domains: tuple[str, ...]
    how: Decoding
    seed: int
    reader: Writer | None = None
    prompts: int = 50
    prompted: bool = True
    skipped: int = 0
    split: str = "test"

    @property
    def label(self) -> str:
        return f"judging control, seed {self.seed}"

    def compute(self, cache: Path) -> dict[str, Any]:
        layout = self.corpus.layout
        prompts = (layout.prompts if self.split == "test" else layout.trial_prompts)[: self.prompts]
        models = [common.load(cache, writer, self.corpus) for writer in self.writers]
        outputs, texts = [], []
        for index, domain in enumerate(self.domains):
            ctrl, requests = (
                models[index % len(models)],
                [(domain, p * self.prompted) for p in prompts],
            )
            written = ctrl.write(
                requests, self.skipped + JUDGED_TOKENS, self.how, 100 * self.seed + index
            )
            outputs += [tokens[self.skipped :] for tokens in written]
            texts += [ctrl.decode(tokens[self.skipped :]) for tokens in written]

        judge = common.domain_judge(self.corpus, self.domains)
        words = [without_codes(text).split() for text in texts]
        by_domain = [
            words[start : start + len(prompts)] for start in range(0, len(words), len(prompts))
        ]
        read = each_prompt_once(texts, len(prompts))
        return {
            "domains": self.domains,
            "asked": [domain for domain in self.domains for _ in prompts],
            "judged": list(map(judge.classify, texts)),
            "among_all": list(map(common.domain_judge(self.corpus, layout.prose).classify, texts)),
            "rep4": common.repetition(outputs),
            "distinct": [np.mean([distinct(own, n) for own in by_domain]) for n in (1, 2, 3)],
            "examples": [[prompts[0] * self.prompted, text] for text in texts[:: len(prompts)]],
            "fluency": self.reader and common.fluency(cache, self.reader, read),
        }


def each_prompt_once(texts: list[str], prompts: int) -> list[str]:
    """Take one continuation of each prompt, from the domains in turn.

    A model without codes writes the same under every domain, and copies would narrow an interval.

    >>> each_prompt_once(["a1", "a2", "a3", "b1", "b2", "b3"], prompts=3)
    ['a1', 'b2', 'a3']
    """
    return [texts[(row * prompts + row) % len(texts)] for row in range(prompts)]


@dataclass(frozen=True)
class RealText(Job):
    """The same measures on held-out passages, which shows how good the judge is."""

    corpus: Coded
    reader: Writer
    each: int = 50

    def compute(self, cache: Path) -> dict[str, Any]:
        prose = self.corpus.layout.prose
        asked, texts = map(list, zip(*common.passages(self.corpus, "test", self.each), strict=True))
        return {
            "domains": prose,
            "asked": asked,
            "judged": list(map(common.domain_judge(self.corpus, prose).classify, texts)),
            "fluency": common.fluency(cache, self.reader, texts),
        }


@dataclass(frozen=True)
class Losses(Job):
    """The nats at each position of held-out chunks: under the right code, a wrong one, and none."""

    coded: CtrlTraining
    uncoded: CtrlTraining

    def compute(self, cache: Path) -> dict[str, Any]:
        corpus, prose = self.coded.corpus, self.coded.corpus.layout.prose
        coded, uncoded = (common.load(cache, job, corpus) for job in (self.coded, self.uncoded))
        chunks = self.coded.chunks(cache, "test")
        cases = [
            (i, row, c[1:])
            for i, d in enumerate(prose)
            for row, c in enumerate(itertools.islice(chunks[d], LOSS_CHUNKS))
        ]
        right = [prose[own] for own, _, _ in cases]
        # Each chunk's wrong code is the next of the other prose domains, in turn.
        wrong = [prose[(own + 1 + row % (len(prose) - 1)) % len(prose)] for own, row, _ in cases]
        data = {}
        for name, ctrl, domains in (
            ("right_code", coded, right),
            ("wrong_code", coded, wrong),
            ("no_codes", uncoded, right),
        ):
            scores = ctrl.model.log_probabilities(
                list(map(ctrl.code, domains)), [c for _, _, c in cases]
            )
            data[name] = (-np.array(scores)).round(2).tolist()
        return data
