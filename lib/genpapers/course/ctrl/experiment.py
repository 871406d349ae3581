"""Does a code steer the text, and does a penalty stop the loops? One model, asked three ways."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from matplotlib.axes import Axes

from genpapers.course.findings import COLOURS, Findings, fit, percent, picture, table
from genpapers.ctrl.jobs import common
from genpapers.ctrl.model import Ctrl, Decoding, chunk_loss
from genpapers.ctrl.profiles import SETUPS
from genpapers.models.causal import LanguageModel
from genpapers.text.subwords import Subwords

SETUP = SETUPS["demo"]
CORPUS, LAYOUT = SETUP.corpus, SETUP.corpus.layout
THETAS = (1.0, 1.01, 1.03, 1.1, 1.2, 1.5)
SHIFT = -30.0
TOKENS = 64  # more than the window holds


def run(
    *,
    coded_chunks: Callable,
    window: Callable,
    paper: Callable,
    sign_aware: Callable,
    posterior: Callable,
    by_length: Callable,
    seed: int = 1,
) -> Findings:
    """Train a model with codes; then measure control, repetition and attribution."""
    ctrl = replace(_train(coded_chunks, seed), slide=window)
    rules = {"paper": paper, "sign_aware": sign_aware, "by_length": by_length}
    repeats = {
        f"{name}{f', logits {shift:+g}' * bool(shift)}": {
            f"theta {theta:g}": _repetition(ctrl, rule, theta, shift) for theta in THETAS
        }
        for name, rule in rules.items()
        for shift in (0.0, SHIFT)
    }
    return Findings(
        f"The built-in grammar; a window of {SETUP.window} tokens; seed {seed}.",
        {
            "Samples whose topic is their code's, %": table(_control(ctrl, seed)),
            "Repeated 4-grams in greedy text, %": table(repeats),
            "The posterior of a document's true topic, % on average": table(
                _attribution(ctrl, posterior)
            ),
        },
        picture(functools.partial(_draw_repeats, repeats)),
    )


def _train(coded_chunks: Callable, seed: int) -> Ctrl:
    texts = {code: [d.text for d in own] for code, own in CORPUS.documents("train").items()}
    every = (text for own in texts.values() for text in own)
    subwords = Subwords.learn(every, CORPUS.vocabulary, whole_words=LAYOUT.domains)
    torch.manual_seed(seed)
    model = LanguageModel(len(subwords), SETUP.size)
    ctrl, chunks = Ctrl(model, subwords, LAYOUT.domains, SETUP.window), []
    for domain, own in texts.items():
        stream = [token for text in own for token in (*ctrl.encode(text), model.end)]
        chunks += coded_chunks(stream, ctrl.code(domain), SETUP.window)
    fit(
        "CTRL",
        model,
        lambda batch, _: {"loss": chunk_loss(model, batch, SETUP.window)},
        [chunks],
        SETUP.schedule,
        seed,
    )
    return ctrl


def _control(ctrl: Ctrl, seed: int) -> dict:
    """Judge the start and the end of long samples, with the code in the window or sliding out."""
    judge, rows = common.domain_judge(CORPUS, LAYOUT.prose), {}
    requests = [(domain, "") for domain in LAYOUT.prose] * 10
    for name, keeps in (("the code stays", True), ("the code slides out", False)):
        outputs = ctrl.write(
            requests, 3 * SETUP.window, replace(common.SAMPLED, keeps_code=keeps), seed
        )
        rows[name] = {
            f"tokens {start + 1} to {start + SETUP.window}": percent(
                [
                    judge.classify(ctrl.decode(output[start : start + SETUP.window])) == domain
                    for (domain, _), output in zip(requests, outputs, strict=True)
                ]
            )
            for start in range(0, 3 * SETUP.window, SETUP.window)
        }
    return rows


def _repetition(ctrl: Ctrl, rule: Callable, theta: float, shift: float) -> float:
    penalty: Any = lambda logits, history: rule(logits + shift, history, theta)  # noqa: E731
    requests = [(d, " ".join(text.split()[:6])) for d, text in common.passages(CORPUS, "test", 3)]
    return percent(common.repetition(ctrl.write(requests, TOKENS, Decoding(penalty))))


def _attribution(ctrl: Ctrl, posterior: Callable) -> dict:
    """Choose between the two topics whose documents have the same form."""
    codes = LAYOUT.titled
    passages = [(code, d.text) for code in codes for d in CORPUS.documents("test")[code][:15]]
    true = torch.tensor([codes.index(domain) for domain, _ in passages])
    rows: dict = {}
    for words in (1, 2, 8, 16):
        texts = [" ".join(text.split()[:words]) for _, text in passages]
        likelihoods = ctrl.log_likelihoods(texts, codes).float()
        for odds in (1.0, 10.0, 1000.0):
            found = posterior(likelihoods, [odds, 1.0])[torch.arange(len(true)), true]
            row = rows.setdefault(f"a prior of {odds:,.0f} to 1 for {codes[0]}", {})
            row[f"up to word {words}"] = percent(found.tolist())
    return rows


def _draw_repeats(repeats: dict, axes: Axes) -> None:
    thetas = [f"{theta:g}" for theta in THETAS]  # evenly spaced
    for index, (name, row) in enumerate(repeats.items()):
        line = "x--" if index % 2 else "o-"  # a rule, and then its shifted twin
        axes.plot(thetas, list(row.values()), line, label=name, color=COLOURS[index // 2])
    axes.set(
        title="The same model, and its logits shifted", xlabel="θ", ylabel="repeated 4-grams, %"
    )
