"""Views to play with: a code and a prompt; and the penalties on a live distribution."""

from collections.abc import Callable
from pathlib import Path

import torch

from genpapers.ctrl import codes
from genpapers.ctrl.experiments import CtrlBench
from genpapers.ctrl.jobs import common
from genpapers.ctrl.jobs.training import CtrlTraining
from genpapers.ctrl.model import Ctrl, Decoding, Sliding, posterior
from genpapers.ctrl.penalty import RULES, Penalty
from genpapers.report.controls import Menu, Slider, Text, View, evenly
from genpapers.report.distribution import before_and_after
from genpapers.report.play import Playground
from genpapers.report.unknown import Seen
from genpapers.report.views import bars, caption, sentence
from genpapers.search.strategy import Strategy

TOKENS = 40
THETA = Slider("penalty θ", Penalty.theta, evenly(1, 2, 0.05))


def steering(job: CtrlTraining, cache: Path) -> View:
    """The reader's prompt, continued under a code; and the code that the prompt itself suggests."""
    ctrl, about, flag = _load(job, cache)

    def write(code: str, prompt: str, theta: float, t: float, seed: int) -> str:
        how = Decoding(Penalty(theta=theta), Strategy(temperature=t) if t else None)
        [tokens] = ctrl.write([(code, prompt)], TOKENS, how, seed)
        read = codes.with_codes(prompt)
        text = flag(prompt) + sentence([(f"{code} {read}", "given"), ctrl.decode(tokens)])
        if not read:
            return text
        uniform = [1.0] * len(ctrl.domains)
        [found] = posterior(ctrl.log_likelihoods([prompt], ctrl.domains), uniform).tolist()
        rows = [((d, "given" * (d == code)), [p]) for d, p in zip(ctrl.domains, found, strict=True)]
        return text + bars(["p(code | the prompt alone)"], rows)

    code, prompt = job.corpus.layout.tables["prompt"][0]
    controls: dict[str, Slider | Text] = {
        "prompt": Text("prompt", prompt),
        "code": Menu("code", code, ctrl.domains),
        "theta": THETA,
        "t": Slider("temperature", 0.0, evenly(0, 1.5, 0.1)),
        "seed": Slider("draw", 1, range(1, 21)),
    }
    return View(about, controls, write)


def penalties(job: CtrlTraining, cache: Path) -> View:
    """What each rule does to the next token of a text that has begun to repeat itself."""
    ctrl, about, flag = _load(job, cache)
    names = ctrl.tokenizer.names

    @torch.inference_mode()
    def penalise(code: str, prompt: str, rule: str, theta: float, shift: float) -> str:
        tokens = [*ctrl.code(code), *ctrl.encode(codes.with_codes(prompt))]
        history = torch.tensor([tokens], device=ctrl.model.device)
        logits = Sliding(ctrl.model, history, ctrl.window, kept=1).step(history[:, -1])
        after = Penalty(rule, theta, shift)(logits, history)
        return (
            flag(prompt)
            + before_and_after(logits[0], after[0], names.__getitem__, tokens)
            + caption(f"After the shift, the largest logit is {float(logits.max()) + shift:.1f}.")
        )

    layout = job.corpus.layout
    words = layout.opposites[0][0].split()
    controls: dict[str, Slider | Text] = {
        "prompt": Text("text so far", " ".join([*words, ".", *words[:2]])),
        "code": Menu("code", layout.prose[0], ctrl.domains),
        "rule": Menu("rule", "paper", list(RULES)),
        "theta": THETA,
        "shift": Slider("shift", 0, range(-60, 61, 5)),
    }
    return View(about, controls, penalise)


def _load(job: CtrlTraining, cache: Path) -> tuple[Ctrl, str, Callable[[str], str]]:
    """Return the model, its description, and a function that flags a prompt's unknown words."""
    seen = Seen(d.text for own in job.corpus.documents("train").values() for d in own)
    return (
        common.load(cache, job, job.corpus),
        f"CTRL, for {job.corpus.layout.title}",
        lambda prompt: seen.flag(codes.with_codes(prompt)),
    )


STEERING = Playground.of(CtrlBench, CtrlBench.train, steering)
PENALTIES = Playground.of(CtrlBench, CtrlBench.train, penalties)
