"""Does glancing help a one-pass decoder? Three trainings on the student's functions."""

import functools
from collections.abc import Callable
from dataclasses import replace

import torch
from matplotlib.axes import Axes

from genpapers.backend.monitor import History
from genpapers.course import translation
from genpapers.course.findings import Findings, percent, picture, table
from genpapers.course.substitution import standing_in
from genpapers.glat import CTC, NAT, Glancing, System, ctc, glancing, inputs
from genpapers.glat import model as nat
from genpapers.glat.profiles import SETUPS
from genpapers.metrics import diversity
from genpapers.text.batches import pad
from genpapers.training import fit

SETUP = SETUPS["demo"]
SCHEDULE = replace(SETUP.schedule, epochs=5)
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
    answers: dict[Callable, Callable] = {
        glancing.glance_counts: glance_counts,
        glancing.choose_slots: choose_slots,
        inputs.uniform_positions: uniform_positions,
        nat.unglanced_loss: unglanced_loss,
        ctc.collapse: collapse,
    }
    task, glances = translation.load(SETUP.vocabulary), Glancing(count=hamming)
    systems = {"NAT": (NAT, None), "GLAT": (NAT, glances), "GLAT with CTC": (CTC, glances)}
    histories, outputs = {}, {}
    with standing_in(answers):
        for name, (network, how) in systems.items():
            torch.manual_seed(seed)
            model = network(len(task.data.tokenizer), SETUP.size, how)
            histories[name] = fit(model, task.data, SCHEDULE, seed=seed, label=f"training {name}")
            outputs[name] = System(model).translate_batch(task.sources)
            if isinstance(model, CTC):
                shares = _probabilities(model, task, sum_alignments)

    scores = {
        name: {
            "right, %": percent(task.right(ids)),
            "with a token twice in a row, %": percent(
                [any(a == b for a, b in diversity.ngrams(o, 2)) for o in ids]
            ),
        }
        for name, ids in outputs.items()
    }
    written = {name: task.data.tokenizer.decode(ids) for name, ids in outputs.items()}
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


def _hardest(task: translation.Grammar) -> list[int]:
    """Return the test sentences, those with the most right translations first."""
    return sorted(range(len(task.sources)), key=lambda row: -len(task.accepted[row]))


@torch.no_grad()
def _probabilities(model: CTC, task: translation.Grammar, sum_alignments: Callable) -> dict:
    """Return p(Y | X) of each right translation Y of one sentence."""
    row = _hardest(task)[0]
    target = pad(task.data.tokenizer.encode(task.accepted[row]))
    encoded = model.encode(pad([task.sources[row]] * len(target)))
    slots = nat.make_slots(ctc.SLOTS_PER_SOURCE_TOKEN * encoded.lengths)
    states = model.decode(encoded, model.decoder_inputs(encoded, slots), slots)
    log_probs = (states @ model.embedding.weight.T).log_softmax(-1)  # (batch, slots, vocabulary)
    tokens = ctc.state_tokens(target)[:, None].expand(-1, slots.size(1), -1)
    shares = (100 * sum_alignments(log_probs.gather(2, tokens), target, slots).exp()).tolist()
    rows = {**dict(zip(task.accepted[row], shares, strict=True)), "all of them": sum(shares)}
    return {text: {"probability, %": share} for text, share in rows.items()}


def _draw_glances(history: History, axes: Axes) -> None:
    progress = [100 * point["progress"] for point in history.curve]
    for key, label in (("wrong", "wrong in the first pass"), ("glanced", "shown in the second")):
        axes.plot(progress, [100 * point[key] for point in history.curve], label=label)
    axes.set(title="How much help GLAT got", xlabel="training, %", ylabel="slots, %", ylim=(0, 100))
