"""Outputs to read, none of them picked; and two views to play with."""

from collections.abc import Callable
from pathlib import Path

import torch

from genpapers.ctrl import codes
from genpapers.ctrl.experiments import repetition, tuning
from genpapers.ctrl.jobs import CtrlTraining
from genpapers.ctrl.model import CTRL, Decoding, SlidingWindow, posterior
from genpapers.ctrl.penalty import RULES, Penalty
from genpapers.ctrl.profiles import CtrlContext
from genpapers.report.controls import Menu, Slider, Text, View, evenly
from genpapers.report.play import Playground
from genpapers.report.views import Cell, Seen, bars, before_and_after, caption, grid, sentence
from genpapers.runs.records import Record
from genpapers.search.strategy import Strategy

TOKENS = 40
THETA = Slider("penalty θ", Penalty.theta, evenly(1, 2, 0.05))

Rows = list[tuple[str, list[Cell]]]


def examples(table: str) -> Callable[[Record], str]:
    """Return the view of one of the paper's tables: code, prompt and continuation."""

    def view(record: Record) -> str:
        written = record.data("Showcase")[0][table]
        rows: Rows = [(code, [(prompt, "given"), text]) for code, prompt, text in written]
        return grid(rows, tokens=False) if rows else caption("No prompt of your own was given.")

    return view


def shares(record: Record) -> str:
    """Each domain's training tokens."""
    tokens = record.data("Coded")[0]["tokens"]
    return grid([("code", list(tokens)), ("tokens", [f"{n:,}" for n in tokens.values()])])


def tuned(record: Record) -> str:
    """The first neutral prompt under both codes, for each GPT-2."""
    rows: Rows = []
    for row in tuning.EXPERIMENT.rows:
        data = record.data("Control", row.name)[0]
        for domain, (prompt, text) in zip(data["domains"], data["examples"], strict=True):
            rows.append((row.label, [(f"{domain} {prompt}", "given"), text]))
    return grid(rows, tokens=False)


def penalised_gpt2(record: Record) -> str:
    """The first prompt, as GPT-2 continues it under each rule."""
    code, prompt, _ = record.data("Repetition", "greedy", "gpt2")[0]["example"]
    rows: Rows = [("prompt", [(f"{code} {prompt}", "given")])]
    for system, setting in record.systems("Repetition"):
        if setting == "gpt2":
            *_, text = record.data("Repetition", system, setting)[0]["example"]
            rows.append((repetition.EXPERIMENT.row(system).label, [text.replace("\n", "↵ ")]))
    return grid(rows, tokens=False) + caption(f"θ = {Penalty.theta}; ↵ is a line break.")


def ranking(record: Record) -> str:
    """Each sentence's four likeliest codes."""
    [data], rows = record.data("Ranking"), Rows()
    for text, probabilities in zip(data["texts"], data["posteriors"], strict=True):
        best = sorted(zip(probabilities, data["domains"], strict=True), reverse=True)[:4]
        rows.append((text, [f"{domain} {p:.0%}" for p, domain in best]))
    return grid(rows, tokens=False)


def steering(job: CtrlTraining, cache: Path) -> View:
    """The reader's prompt, continued under a code; and the code that the prompt itself suggests."""
    model, about, flag = _load(job, cache)
    domains = job.domains

    def write(code: str, prompt: str, theta: float, t: float, seed: int) -> str:
        how = Decoding(Penalty(theta=theta), Strategy(temperature=t) if t else None)
        plain, written = codes.with_codes(prompt), model.generate(code, prompt, TOKENS, how, seed)
        text = flag(prompt) + sentence([(f"{code} {plain}", "given"), written])
        if not plain:
            return text
        likelihoods = model.log_likelihoods([prompt], domains)
        [chances] = posterior(likelihoods, [1.0] * len(domains)).tolist()
        rows = [((d, "given" * (d == code)), [p]) for d, p in zip(domains, chances, strict=True)]
        return text + bars(["p(code | the prompt alone)"], rows)

    code, prompt = job.corpus.load().layout.tables["prompt"][0]
    controls: dict[str, Slider | Text] = {
        "prompt": Text("prompt", prompt),
        "code": Menu("code", code, domains),
        "theta": THETA,
        "t": Slider("temperature", 0.0, evenly(0, 1.5, 0.1)),
        "seed": Slider("draw", 1, range(1, 21)),
    }
    return View(about, controls, write)


def penalties(job: CtrlTraining, cache: Path) -> View:
    """What each rule does to the next token of a text that has begun to repeat itself."""
    model, about, flag = _load(job, cache)
    names, language_model = model.tokenizer.names, model.language_model

    @torch.inference_mode()
    def penalise(code: str, prompt: str, rule: str, theta: float, shift: float) -> str:
        tokens = model.prompt_tokens(code, prompt)
        history = torch.tensor([tokens], device=language_model.device)
        logits = SlidingWindow(language_model, history, model.window, kept=1).step(history[:, -1])
        after = Penalty(RULES[rule], theta, shift)(logits, history)
        return (
            flag(prompt)
            + before_and_after(logits[0], after[0], names.__getitem__, tokens)
            + caption(f"After the shift, the largest logit is {float(logits.max()) + shift:.1f}.")
        )

    layout = job.corpus.load().layout
    words = layout.opposites[0][0].split()
    controls: dict[str, Slider | Text] = {
        "prompt": Text("text so far", " ".join([*words, ".", *words[:2]])),
        "code": Menu("code", layout.prose[0], job.domains),
        "rule": Menu("rule", "paper", list(RULES)),
        "theta": THETA,
        "shift": Slider("shift", 0, range(-60, 61, 5)),
    }
    return View(about, controls, penalise)


def _load(job: CtrlTraining, cache: Path) -> tuple[CTRL, str, Callable[[str], str]]:
    """Return the model, its description, and a function that flags a prompt's unknown words."""
    train = job.corpus.load().splits["train"]
    seen = Seen(document.text for documents in train.values() for document in documents)
    about = f"CTRL, for {job.corpus.title}"
    return job.packed(cache), about, lambda prompt: seen.flag(codes.with_codes(prompt))


STEERING = Playground.of(CtrlContext, CtrlContext.train, steering)
PENALTIES = Playground.of(CtrlContext, CtrlContext.train, penalties)
