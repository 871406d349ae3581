"""Views to play with: a beam, step by step; and the sampling rules on a live distribution."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from genpapers.datasets import parallel
from genpapers.decoding.experiments import DecodingBench
from genpapers.decoding.jobs.translator import TranslatorTraining
from genpapers.decoding.jobs.writers import GrammarModel, Writer, articles
from genpapers.decoding.recurrent import Recurrent
from genpapers.decoding.system import start
from genpapers.errors import UserError
from genpapers.models.continuation import Continuation, pad_left
from genpapers.report import unknown
from genpapers.report.controls import Slider, Text, View, evenly
from genpapers.report.distribution import before_and_after
from genpapers.report.play import Playground
from genpapers.report.views import Cell, caption, grid, sentence
from genpapers.search.beam import Beam, Hypothesis, beam_step
from genpapers.search.sampling import sample
from genpapers.search.strategy import Strategy
from genpapers.text.special import EOS
from genpapers.text.subwords import Subwords

SAMPLED_TOKENS = 12
ALL = "all"

Penalty = Callable[[Tensor, Tensor, float], Tensor]  # takes logits, the tokens so far, and theta


@dataclass(frozen=True)
class BeamStep:
    """One step's candidates, best first, and the outputs that are finished after it."""

    candidates: list[tuple[list[int], float, str]]  # a prefix, its log-probability, and its fate
    finished: list[Hypothesis]


@torch.inference_mode()
def beam_steps(model: Recurrent, source: list[int], width: int, alpha: float) -> Iterator[BeamStep]:
    """Search for one sentence's translations, and report on every step."""
    steps, first, [limit], _ = start(model, [source])
    beam = Beam(width, limit, alpha, EOS, n_best=width, narrowing=width == 1)
    tokens, totals = first[:, 0], torch.zeros(1, device=first.device)
    while len(tokens):
        log_probs = steps.step(tokens).log_softmax(-1)  # (prefixes, vocabulary)
        [totals], [parents], [tokens] = beam_step(totals[None], log_probs[None], 2 * width)
        pairs = zip(parents.tolist(), tokens.tolist(), strict=True)
        prefixes = [[*beam.prefixes[parent], token] for parent, token in pairs]
        kept = beam.advance(totals.tolist(), parents.tolist(), tokens.tolist())
        fates = [
            "goes on" if rank in kept
            else "ends" if rank < width and (prefix[-1] == EOS or len(prefix) == limit)
            else "dropped"
            for rank, prefix in enumerate(prefixes)
        ]  # fmt: skip
        yield BeamStep(list(zip(prefixes, totals.tolist(), fates, strict=True)), [*beam.finished])
        if kept:
            steps.reorder(parents[kept])
        tokens, totals = tokens[kept], totals[kept]


def searching(job: TranslatorTraining, cache: Path) -> View:
    """The reader's sentence, with a frame for each step of the search."""
    model, subwords = job.load(cache), job.vocabulary.load(cache)
    splits = parallel.load(job.vocabulary.corpus)
    seen = unknown.Seen(splits["train"].sources)

    def search(source: str, width: int, alpha: float) -> list[str]:
        if not (ids := subwords.encode([source])[0]):
            raise UserError("Type a sentence to translate.")
        steps, flagged = beam_steps(model, ids, width, alpha), seen.flag(source)
        frames = [flagged + _beam_frame(step, subwords) for step in steps]
        frames[-1] += caption("No prefix can still beat these, so the search stops.")
        return frames

    controls: dict[str, Slider | Text] = {
        "source": Text("source", splits["test"].sources[0]),
        "width": Slider("width B", 3, range(1, 9)),
        "alpha": Slider("\N{GREEK SMALL LETTER ALPHA}", 1.0, evenly(0, 2, 0.1)),
    }
    title = parallel.TITLES[job.vocabulary.corpus].partition(",")[0]  # without its test set
    return View(f"the attention translator, for {title}", controls, search, steps="step")


def _beam_frame(step: BeamStep, subwords: Subwords) -> str:
    rows: list[tuple[str, list[Cell]]] = [("log p", ["prefix", "next token", ""])]
    for prefix, total, fate in step.candidates:
        faint = "faint" * (fate == "dropped")
        [before], [last] = subwords.decode([prefix[:-1]]), subwords.pieces(prefix[-1:])
        rows.append((f"{total:.2f}", [(before, faint), (last, faint or "given"), (fate, faint)]))
    done = [(f"{h.score:.3f}", subwords.decode([h.tokens])) for h in step.finished]
    outputs = grid([("score", ["finished output"]), *done], tokens=False) if done else ""
    return grid(rows, tokens=False) + outputs


def sampling_rules(penalty: Penalty, job: Writer, cache: Path) -> View:
    """The distribution after the reader's prompt, and one sample, under all four dials."""
    model, tokenizer = job.load(cache), job.tokenizer(cache)
    if isinstance(job, GrammarModel):
        flag = unknown.Seen(
            text for own in articles(parallel.GRAMMAR, "train") for text in own
        ).flag
        about, opening = (
            f"{job.title}, for the built-in grammar",
            "the cook loves the good soups in",
        )
    else:
        about, opening = job.title, "She opened the door and saw the"

        def flag(*texts: str) -> str:
            rare = (w for w in unknown.words(*texts) if len(tokenizer.encode([f" {w}"])[0]) > 1)
            return unknown.flag(rare, "The model has no token for these, and reads them in pieces")

    def name(token: int) -> str:
        if isinstance(tokenizer, Subwords):
            return tokenizer.pieces([token])[0]
        text = "<|endoftext|>" if token == model.end else tokenizer.decode([[token]])[0]
        return text.replace(" ", "▁").replace("\n", "↵")

    @torch.inference_mode()
    def reshape(prompt: str, t: float, k: int | str, p: float, theta: float, seed: int) -> str:
        strategy = Strategy(temperature=t, top_k=None if k == ALL else int(k), nucleus=p)
        tokens = pad_left(tokenizer.encode([prompt.rstrip()]), model.start).to(model.device)
        passed: list[tuple[Tensor, Tensor]] = []

        def rule(logits: Tensor, history: Tensor) -> Tensor:
            after = strategy.apply(penalty(logits, history, theta), history)
            passed.append((logits[0], after[0]))
            return after

        steps, generator = Continuation(model, tokens, SAMPLED_TOKENS), torch.Generator()
        task = (steps, tokens, [SAMPLED_TOKENS], model.end, rule)
        [text] = tokenizer.decode(sample(*task, generator=generator.manual_seed(seed)))
        return (
            flag(prompt)
            + before_and_after(*passed[0], name, tokens[0].tolist())
            + sentence([("One sample:", "faint"), (prompt, "given"), text.replace("\n", " ↵ ")])
        )

    controls: dict[str, Slider | Text] = {
        "prompt": Text("prompt", opening),
        "t": Slider("temperature", 1.0, evenly(0, 3, 0.05)),
        "k": Slider("top-k", ALL, (1, 2, 3, 4, 5, 7, 10, 20, 40, 100, 640, ALL)),
        "p": Slider("nucleus p", 0.9, evenly(0, 1, 0.01)),
        "theta": Slider("penalty θ", 1.0, evenly(1, 2, 0.05)),
        "seed": Slider("draw", 1, range(1, 21)),
    }
    return View(about, controls, reshape)


BEAM = Playground.of(DecodingBench, DecodingBench.translator, searching)


def next_token(penalty: Penalty) -> Playground:
    """Return the view of the sampling rules. The penalty on repeats is another paper's."""
    view = functools.partial(sampling_rules, penalty)
    return Playground.of(DecodingBench, lambda bench: bench.writer(bench.gpt2), view)
