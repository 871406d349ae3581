"""Does a code steer the text, and does a penalty stop the loops? One model, asked three ways."""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace

import torch
from matplotlib.axes import Axes

from genpapers import ctrl
from genpapers.course.experiment import COLOURS, Findings, percent, picture, standing_in, table
from genpapers.ctrl import CTRL, Decoding, LanguageModel, Penalty, codes
from genpapers.ctrl.experiments.common import passages, repetition
from genpapers.ctrl.judge import domain_judge
from genpapers.ctrl.model import SAMPLED
from genpapers.ctrl.profiles import SETUPS
from genpapers.training import fit

SETUP = SETUPS["demo"]
LAYOUT = SETUP.layout
THETAS = (1.0, 1.01, 1.03, 1.1, 1.2, 1.5)
SHIFT = -30.0
TOKENS = 64  # more than the window holds


def run(student: SimpleNamespace, seed: int) -> Findings:
    """Train a model with codes; then measure control, repetition and attribution."""
    rules = {name: getattr(student, name) for name in ("paper", "sign_aware", "by_length")}
    with standing_in(student, codes.coded_chunks, codes.window):
        model = _train(seed)
        repeats = {
            f"{name}{f', logits {shift:+g}' * bool(shift)}": {
                f"theta {theta:g}": _repetition(model, Penalty(rule, theta, shift))
                for theta in THETAS
            }
            for name, rule in rules.items()
            for shift in (0.0, SHIFT)
        }
        control, attribution = _control(model, seed), _attribution(model, student.posterior)
    return Findings(
        f"The built-in grammar; a window of {SETUP.window} tokens; seed {seed}.",
        {
            "Samples whose topic is their code's, %": table(control),
            "Repeated 4-grams in greedy text, %": table(repeats),
            "The posterior of a document's true topic, % on average": table(attribution),
        },
        picture(_draw_repeats, repeats),
    )


def _train(seed: int) -> CTRL:
    data = ctrl.data(SETUP.corpus.name, SETUP.vocabulary, SETUP.window)
    torch.manual_seed(seed)
    language_model = LanguageModel(len(data.tokenizer), SETUP.size)
    model = CTRL(language_model, data.tokenizer, data.codes, SETUP.window)
    fit(model, data, SETUP.schedule, seed=seed, label="training CTRL")
    return model


def _control(model: CTRL, seed: int) -> dict:
    """Judge the start and the end of long samples, with the code in the window or sliding out."""
    judge, rows = domain_judge(SETUP.corpus.load(), LAYOUT.prose), {}
    requests = [(domain, "") for domain in LAYOUT.prose] * 10
    for name, keeps in (("the code stays", True), ("the code slides out", False)):
        how = replace(SAMPLED, keeps_code=keeps)
        outputs = model.generate_tokens(requests, 3 * SETUP.window, how, seed)
        rows[name] = {
            f"tokens {start + 1} to {start + SETUP.window}": percent(
                [
                    judge.classify(model.decode(output[start : start + SETUP.window])) == domain
                    for (domain, _), output in zip(requests, outputs, strict=True)
                ]
            )
            for start in range(0, 3 * SETUP.window, SETUP.window)
        }
    return rows


def _repetition(model: CTRL, penalty: Penalty) -> float:
    requests = [(d, " ".join(text.split()[:6])) for d, text in passages(SETUP.corpus.load(), 3)]
    return percent(repetition(model.generate_tokens(requests, TOKENS, Decoding(penalty))))


def _attribution(model: CTRL, posterior: Callable) -> dict:
    """Choose between the two topics whose documents have the same form."""
    domains, test = LAYOUT.titled, SETUP.corpus.load().splits["test"]
    documents = [(domain, d.text) for domain in domains for d in test[domain][:15]]
    true = torch.tensor([domains.index(domain) for domain, _ in documents])
    rows: dict = {}
    for words in (1, 2, 8, 16):
        texts = [" ".join(text.split()[:words]) for _, text in documents]
        likelihoods = model.log_likelihoods(texts, domains).float()
        for odds in (1.0, 10.0, 1000.0):
            of_true = posterior(likelihoods, [odds, 1.0])[torch.arange(len(true)), true]
            row = rows.setdefault(f"a prior of {odds:,.0f} to 1 for {domains[0]}", {})
            row[f"up to word {words}"] = percent(of_true.tolist())
    return rows


def _draw_repeats(axes: Axes, repeats: dict) -> None:
    thetas = [f"{theta:g}" for theta in THETAS]  # evenly spaced
    for index, (name, row) in enumerate(repeats.items()):
        line = "x--" if index % 2 else "o-"  # a rule, and then its shifted twin
        axes.plot(thetas, list(row.values()), line, label=name, color=COLOURS[index // 2])
    axes.set(
        title="The same model, and its logits shifted", xlabel="θ", ylabel="repeated 4-grams, %"
    )
