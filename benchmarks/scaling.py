"""Each feature on a usual input and on ten times as much: its seconds, and the memory that it adds.

Every measurement has a new process. A command's figures include starting Python and torch.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

from benchmarks import filling, trained
from benchmarks.measure import genpapers, timed, watch_memory
from genpapers.backend.device import Hardware
from genpapers.blm import paper as blm
from genpapers.blm.likelihood import random_trajectories
from genpapers.blm.search import fill
from genpapers.ctrl import paper as ctrl
from genpapers.datasets import monolingual, parallel
from genpapers.decoding.brown import brown_clusters
from genpapers.glat import paper as glat
from genpapers.glat.decoding import System
from genpapers.metrics import bleu, diversity
from genpapers.text.subwords import Subwords


@dataclass(frozen=True)
class Growth:
    """One feature at two sizes."""

    work: str
    interface: str
    size: int
    seconds: float
    seconds_at_tenfold: float
    megabytes: float
    megabytes_at_tenfold: float


def _sentences(count: int) -> list[str]:
    return parallel.MULTI30K.load().train().sources[:count]


def _learning_subwords(scratch: Path, count: int) -> Callable:
    sentences = _sentences(count)
    return lambda: Subwords.learn(sentences, 2000).encode(sentences)


def _clustering(scratch: Path, count: int) -> Callable:
    corpus = monolingual.PTB.load()
    text = [token for line in corpus.lines["train"] for token in line][:count]
    return lambda: brown_clusters(text, len(corpus.words), 100)


def _self_bleu(scratch: Path, count: int) -> Callable:
    texts = [sentence.split() for sentence in _sentences(count)]
    return lambda: diversity.self_bleu(texts)


def _bootstrap(scratch: Path, count: int) -> Callable:
    references = _sentences(count)
    outputs = [reference.partition(" ")[2] for reference in references]
    return lambda: bleu.estimate([bleu.count(outputs, references)])


def _perplexity(scratch: Path, orders: int) -> Callable:
    training = trained.planned(blm.PAPER, "blm_perplexity", "blm").model
    model, sentences = trained.load(training, scratch), training.text.load().ids["test"][:20]
    generator = torch.Generator().manual_seed(0)
    return lambda: [
        random_trajectories(model, torch.tensor(s), orders, generator) for s in sentences
    ]


def _beam_infilling(scratch: Path, count: int) -> Callable:
    model, blanked = filling.model_and_templates(scratch, count)
    return lambda: fill(model, blanked, width=5)


def _npd(scratch: Path, count: int) -> Callable:
    job = trained.planned(glat.PAPER, "glat_main", "glat_npd")
    system = System(
        trained.load(job.model, scratch), job.decoding, trained.load(job.reranker, scratch)
    )
    sources = job.model.vocabulary.load(trained.cache_in(scratch)).encode(_sentences(count))
    return lambda: system.translate(sources, Hardware().decoding_tokens)


def _attribution(scratch: Path, count: int) -> Callable:
    job = trained.planned(ctrl.PAPER, "ctrl_control", "ctrl")
    model, texts = trained.load(job.models[0], scratch), _sentences(count)
    return lambda: model.log_likelihoods(texts, list(model.codes))


# Each function prepares an input of some size, and returns the work on it.
LIBRARY = {
    "learning and using subwords, sentences": (_learning_subwords, 2900),
    "Brown clustering, tokens": (_clustering, 90_000),
    "self-BLEU, sentences": (_self_bleu, 1000),
    "BLEU with its bootstrap, sentences": (_bootstrap, 1000),
    "Monte-Carlo perplexity of 20 sentences, orders": (_perplexity, 10),
    "infilling with a beam of 5, documents": (_beam_infilling, 20),
    "NPD with a reranker, sentences": (_npd, 300),
    "attribution, sentences": (_attribution, 200),
}


def rows(scratch: Path) -> Iterator[Growth]:
    for work, (prepare, size) in LIBRARY.items():
        measured = []
        for count in (size, 10 * size):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                measured.append(pool.submit(_measure, prepare, scratch, count).result())
        yield _growth(work, "library", size, measured)
    yield from _commands(scratch)


def _measure(prepare: Callable, scratch: Path, count: int) -> tuple[float, float]:
    work = prepare(scratch, count)
    with watch_memory(os.getpid(), interval=0.05) as samples:
        seconds, _ = timed(work)
    return seconds, max(samples) - samples[0]


def _commands(scratch: Path) -> Iterator[Growth]:
    pairs = parallel.MULTI30K.load().train()

    def write(name: str, lines: list[str]) -> Path:
        (scratch / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return scratch / name

    def train(kind: str, count: int) -> list:
        source, target = (
            write("en.txt", pairs.sources[:count]),
            write("de.txt", pairs.targets[:count]),
        )
        files = {
            "translator": ["--source", source, "--target", target],
            "infiller": [source],
            "ctrl": [source, "--code", "Captions"],
        }[kind]
        return ["train", kind, *files, "--out", scratch / kind, "--epochs", "1", "--overwrite"]

    def blanked(count: int) -> Path:
        words = (sentence.split() for sentence in pairs.sources[:count])
        return write("blanks.txt", [" ".join([*own[:2], "___", *own[4:]]) for own in words])

    commands = {
        "train translator for an epoch, pairs": (lambda n: train("translator", n), 2900),
        "translate, lines": (
            lambda n: ["translate", scratch / "translator", write("in.txt", pairs.sources[:n])],
            1000,
        ),
        "train infiller for an epoch, lines": (lambda n: train("infiller", n), 2900),
        "fill, lines": (lambda n: ["fill", scratch / "infiller", blanked(n)], 300),
        "train ctrl for an epoch, lines": (lambda n: train("ctrl", n), 2900),
        "generate, tokens": (
            lambda n: ["generate", scratch / "ctrl", "--keep-going", "--tokens", str(n)],
            100,
        ),
    }
    for work, (arguments, size) in commands.items():
        yield _growth(work, "command", size, [genpapers(*arguments(n)) for n in (size, 10 * size)])


def _growth(work: str, interface: str, size: int, measured: list[tuple[float, float]]) -> Growth:
    seconds, gigabytes = zip(*measured, strict=True)
    return Growth(work, interface, size, *seconds, *(1000 * own for own in gigabytes))
