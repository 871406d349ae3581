"""Outputs to read, chosen before any was seen; and views to play with, on a live model."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from genpapers.decoding.experiments import degeneration, drift, layers, summaries, translation
from genpapers.decoding.jobs import EXAMPLES, GrammarModel, LanguageModelJob, TranslatorTraining
from genpapers.decoding.profiles import DecodingContext
from genpapers.decoding.recurrent import Recurrent
from genpapers.decoding.system import start
from genpapers.errors import UserError
from genpapers.models.continuation import Continuation, pad_left
from genpapers.report import views
from genpapers.report.controls import Slider, Text, View, evenly
from genpapers.report.play import Playground
from genpapers.report.views import Cell, before_and_after, caption, grid, sentence
from genpapers.runs.records import Record
from genpapers.search.beam import Beam, Hypothesis, beam_step
from genpapers.search.sampling import sample
from genpapers.search.strategy import Strategy
from genpapers.text.special import EOS
from genpapers.text.subwords import Subwords

SHOWN_CHARACTERS = 330
CLASSES_OF = ("monday", "john", "million", "rose", "says", "japan", "three", "cook", "good")
SAMPLED_TOKENS = 12
ALL = "all"

Penalty = Callable[[Tensor, Tensor, float], Tensor]  # takes logits, the tokens so far, and theta


def translations(record: Record) -> str:
    """The first test sentence under each decoder, with two runs of each sampler."""
    source, reference, _ = record.data("Translations", "greedy")[0]["examples"][0]
    rows = [("source", [source]), ("human", [reference])]
    for system, setting in record.systems("Translations"):
        label = translation.SETTING.row(system).title(setting)
        runs = record.data("Translations", system, setting)[0]["examples"][0][2][:2]
        rows += [("" if run else label, [text]) for run, text in enumerate(runs)]
    return grid(rows, tokens=False)


def n_best(record: Record) -> str:
    """The outputs that the tree's search finished, with their mean log-probability."""
    outputs = record.data("BeamTree")[0]["n_best"]
    return grid([(f"{score:.3f}", [text]) for _, text, score in outputs], tokens=False)


def classes(record: Record) -> str:
    """The commonest words of a few classes, for both ways of making them."""
    brown = record.data("Arrangement", layers.BROWN.name)[0]["classes"]
    bins = record.data("Arrangement", layers.FREQUENCY.name)[0]["classes"]
    chosen = {
        layers.BROWN.label: [(size, words) for size, words in brown if {*CLASSES_OF} & {*words}],
        layers.FREQUENCY.label: bins[len(bins) // 2 :: len(bins) // 6 + 1],
    }
    rows = [
        ("" if index else label, [f"{size} words", " ".join(words)])
        for label, shown in chosen.items()
        for index, (size, words) in enumerate(shown)
    ]
    return grid(rows, tokens=False)


def headlines(record: Record) -> str:
    """The same stories with their real headlines, and with those of each model."""
    scored = summaries.scored(record)
    rows: list[tuple[str, list[Cell]]] = []
    for index, (description, _) in enumerate(scored[summaries.HUMAN.name][0]["examples"]):
        rows.append(("description", [(description, "given")]))
        for row in (summaries.HUMAN, *summaries.MODELS):
            if row.name in scored:
                rows.append((row.label, [scored[row.name][0]["examples"][index][1]]))
    return grid(rows, tokens=False)


def continuations(record: Record) -> str:
    """The first passage under each decoder."""
    prompt, _ = record.data("Continuations", "human")[0]["examples"][0]
    rows: list[tuple[str, list[Cell]]] = [("prompt", [(_shown(prompt), "given")])]
    for system, setting in record.systems("Continuations"):
        _, text = record.data("Continuations", system, setting)[0]["examples"][0]
        rows.append((degeneration.DEGENERATION.row(system).title(setting), [_shown(text)]))
    return grid(rows, tokens=False) + caption("¶ is a line break.")


def drifts(record: Record) -> str:
    """The first two prompts, the forced token and what followed."""
    rows: list[tuple[str, list[Cell]]] = []
    for index in range(EXAMPLES):
        for system, _ in record.systems("Drift"):
            prompt, first, rest = map(_shown, record.data("Drift", system)[0]["examples"][index])
            cells: list[Cell] = [("…" + prompt[-70:], "faint"), (first, "given"), rest]
            rows.append((drift.EXPERIMENT.row(system).label, cells))
    return grid(rows, tokens=False)


def _shown(text: str) -> str:
    return text[:SHOWN_CHARACTERS].replace("\n", "¶ ") + "…" * (len(text) > SHOWN_CHARACTERS)


# To play with: a beam, step by step; and the sampling rules on a live distribution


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
    corpus = job.vocabulary.corpus.load()
    seen = views.Seen(source for source, _ in corpus.training_pairs())

    def search(source: str, width: int, alpha: float) -> list[str]:
        if not (ids := subwords.encode([source])[0]):
            raise UserError("Type a sentence to translate.")
        steps, flagged = beam_steps(model, ids, width, alpha), seen.flag(source)
        frames = [flagged + _beam_frame(step, subwords) for step in steps]
        frames[-1] += caption("No prefix can still beat these, so the search stops.")
        return frames

    controls: dict[str, Slider | Text] = {
        "source": Text("source", corpus.held_out["test"].sources[0]),
        "width": Slider("width B", 3, range(1, 9)),
        "alpha": Slider("\N{GREEK SMALL LETTER ALPHA}", 1.0, evenly(0, 2, 0.1)),
    }
    title = job.vocabulary.corpus.title.partition(",")[0]  # without its test set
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


def sampling_rules(penalty: Penalty, job: LanguageModelJob, cache: Path) -> View:
    """The distribution after the reader's prompt, and one sample, under all four dials."""
    model, tokenizer = job.packed(cache), job.tokenizer(cache)
    if isinstance(job, GrammarModel):
        articles = job.corpus.load().articles("train")
        flag = views.Seen(paragraph for article in articles for paragraph in article).flag
        about, opening = f"{job.title}, for {job.corpus.title}", "the cook loves the good soups in"
    else:
        about, opening = job.title, "She opened the door and saw the"

        def flag(*texts: str) -> str:
            rare = (w for w in views.words(*texts) if len(tokenizer.encode([f" {w}"])[0]) > 1)
            return views.flag(rare, "The model has no token for these, and reads them in pieces")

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
        search = (steps, tokens, [SAMPLED_TOKENS], model.end, rule)
        [text] = tokenizer.decode(sample(*search, generator=generator.manual_seed(seed)))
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


BEAM = Playground.of(DecodingContext, DecodingContext.translator, searching)


def next_token(penalty: Penalty) -> Playground:
    """Return the view of the sampling rules. The penalty on repeats is another paper's."""
    view = functools.partial(sampling_rules, penalty)
    return Playground.of(DecodingContext, lambda context: context.passages().model, view)
