"""Does glancing help a one-pass decoder? Three trainings on the student's functions."""

import functools
from collections.abc import Callable
from dataclasses import replace

import torch
from matplotlib.axes import Axes
from torch import Tensor

from genpapers.course import translation
from genpapers.course.findings import Findings, fit, percent, picture, table
from genpapers.glat import ctc, decoding, losses, methods
from genpapers.glat.inputs import uniform_copy
from genpapers.glat.model import Encoded, OnePass, make_slots
from genpapers.glat.profiles import SETUPS
from genpapers.glat.system import System
from genpapers.metrics import diversity
from genpapers.text.batches import pad, unpad
from genpapers.text.special import PAD
from genpapers.training.loop import History

SETUP = SETUPS["demo"]
SCHEDULE = replace(SETUP.schedule, epochs=5)
METHODS = {"NAT": methods.NAT, "GLAT": methods.GLAT, "GLAT with CTC": methods.GLAT_CTC}
EXAMPLES = 3


def run(
    *,
    hamming: Callable,
    glance_counts: Callable,
    uniform_positions: Callable,
    collapse: Callable,
    choose_slots: Callable,
    unglanced_loss: Callable,
    sum_alignments: Callable,
    seed: int = 1,
) -> Findings:
    """Train the same network in three ways, and translate the test sentences in one pass."""

    class Model(OnePass):
        def decoder_inputs(self, encoded: Encoded, slots: Tensor) -> Tensor:
            return uniform_copy(encoded.states, encoded.tokens != PAD, slots, uniform_positions)

    task = translation.load(SETUP.vocabulary)
    parts = losses.Parts(hamming, glance_counts, choose_slots, unglanced_loss)
    histories, outputs = {}, {}
    for name, method in METHODS.items():
        torch.manual_seed(seed)
        model = Model(len(task.subwords), SETUP.size, "uniform", ctc=method.family == "ctc")
        objective = losses.ctc_loss if model.ctc else losses.glm_loss
        loss = functools.partial(objective, model, method.glancing, parts=parts)
        histories[name] = fit(name, model, loss, task.train, SCHEDULE, seed)
        with torch.no_grad():
            if model.ctc:
                slots = decoding.ctc_slots(model, model.read(pad(task.sources)), blank_penalty=0)
                outputs[name] = unpad(collapse(slots))
                shares = _probabilities(model, task, sum_alignments)
            else:
                outputs[name] = System(model).translate_batch(task.sources)

    scores = {
        name: {
            "right, %": percent(task.right(own)),
            "with a token twice in a row, %": percent(
                [any(a == b for a, b in diversity.ngrams(o, 2)) for o in own]
            ),
        }
        for name, own in outputs.items()
    }
    written = {name: task.subwords.decode(own) for name, own in outputs.items()}
    examples = {
        f"{number}. {name}": {"sentence": texts[row]}
        for number, row in enumerate(_hardest(task)[:EXAMPLES], 1)
        for name, texts in {"source": task.english, **written}.items()
    }
    return Findings(
        f"The built-in grammar; {len(task.sources)} test sentences; seed {seed}.",
        {
            "Translations in one pass": table(scores),
            "Sentences that have many right translations": table(examples),
            "What GLAT with CTC gives each right translation of sentence 1": table(shares),
        },
        picture(functools.partial(_draw_glances, histories["GLAT"])),
    )


def _hardest(task: translation.Task) -> list[int]:
    """Return the test sentences, those with the most right translations first."""
    return sorted(range(len(task.sources)), key=lambda row: -len(task.accepted[row]))


def _probabilities(model: OnePass, task: translation.Task, sum_alignments: Callable) -> dict:
    """Return p(Y | X) of each right translation Y of one sentence."""
    row = _hardest(task)[0]
    target = pad(task.subwords.encode(task.accepted[row]))
    encoded = model.read(pad([task.sources[row]] * len(target)))
    slots = make_slots(ctc.SLOTS_PER_SOURCE_TOKEN * encoded.lengths)
    states = model.decode(encoded, model.decoder_inputs(encoded, slots), slots)
    log_probs = (states @ model.embedding.weight.T).log_softmax(-1)  # (batch, slots, vocabulary)
    tokens = ctc.state_tokens(target)[:, None].expand(-1, slots.size(1), -1)
    found = (100 * sum_alignments(log_probs.gather(2, tokens), target, slots).exp()).tolist()
    rows = {**dict(zip(task.accepted[row], found, strict=True)), "all of them": sum(found)}
    return {text: {"probability, %": share} for text, share in rows.items()}


def _draw_glances(history: History, axes: Axes) -> None:
    progress = [100 * point["progress"] for point in history.curve]
    for key, label in (("wrong", "wrong in the first pass"), ("glanced", "shown in the second")):
        axes.plot(progress, [100 * point[key] for point in history.curve], label=label)
    axes.set(title="How much help GLAT got", xlabel="training, %", ylabel="slots, %", ylim=(0, 100))
