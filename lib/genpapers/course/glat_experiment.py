"""Does glancing help a one-pass decoder? Three trainings on the student's functions."""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace

import torch
from matplotlib.axes import Axes

from genpapers.backend.monitor import History
from genpapers.course.experiment import (
    Findings,
    GrammarTranslation,
    percent,
    picture,
    standing_in,
    table,
)
from genpapers.glat import CTC, NAT, Glancing, System, ctc, glancing, inputs
from genpapers.glat import model as nat
from genpapers.glat.profiles import SETUPS
from genpapers.metrics import diversity
from genpapers.text.batches import pad
from genpapers.training import fit

SETUP = SETUPS["demo"]
SCHEDULE = replace(SETUP.schedule, epochs=5)
EXAMPLES = 3
# Not `sum_alignments`: CTC's loss needs its gradient, which the exercise does not ask for.
REPLACED = (
    glancing.glance_counts,
    glancing.choose_slots,
    inputs.uniform_positions,
    nat.unglanced_loss,
    ctc.collapse,
)


def run(student: SimpleNamespace, seed: int) -> Findings:
    """Train the same network in three ways, and translate the test sentences in one pass."""
    grammar, glances = GrammarTranslation(SETUP.vocabulary), Glancing(count=student.hamming)
    systems: dict[str, tuple[type[NAT | CTC], Glancing | None]] = {
        "NAT": (NAT, None),
        "GLAT": (NAT, glances),
        "GLAT with CTC": (CTC, glances),
    }
    histories, outputs = {}, {}
    with standing_in(student, *REPLACED):
        for name, (network, how) in systems.items():
            torch.manual_seed(seed)
            model = network(len(grammar.data.tokenizer), SETUP.size, how)
            histories[name] = fit(
                model, grammar.data, SCHEDULE, seed=seed, label=f"training {name}"
            )
            outputs[name] = System(model).translate_batch(grammar.sources)
            if isinstance(model, CTC):
                shares = _probabilities(model, grammar, student.sum_alignments)

    scores = {
        name: {
            "right, %": percent(grammar.right(ids)),
            "with a token twice in a row, %": percent(
                [any(a == b for a, b in diversity.ngrams(o, 2)) for o in ids]
            ),
        }
        for name, ids in outputs.items()
    }
    written = {name: grammar.data.tokenizer.decode(ids) for name, ids in outputs.items()}
    examples = {
        f"{number}. {name}": {"sentence": texts[row]}
        for number, row in enumerate(_hardest(grammar)[:EXAMPLES], 1)
        for name, texts in {"source": grammar.english, **written}.items()
    }
    return Findings(
        f"The built-in grammar; {len(grammar.sources)} test sentences; seed {seed}.",
        {
            "Translations in one pass": table(scores),
            "Sentences that have many right translations": table(examples),
            "What GLAT with CTC gives each right translation of sentence 1": table(shares),
        },
        picture(_draw_glances, histories["GLAT"]),
    )


def _hardest(grammar: GrammarTranslation) -> list[int]:
    """Return the test sentences, those with the most right translations first."""
    return sorted(range(len(grammar.sources)), key=lambda row: -len(grammar.accepted[row]))


@torch.no_grad()
def _probabilities(model: CTC, grammar: GrammarTranslation, sum_alignments: Callable) -> dict:
    """Return p(Y | X) of each right translation Y of one sentence."""
    row = _hardest(grammar)[0]
    target = pad(grammar.data.tokenizer.encode(grammar.accepted[row]))
    encoded = model.encode(pad([grammar.sources[row]] * len(target)))
    slots = nat.make_slots(ctc.SLOTS_PER_SOURCE_TOKEN * encoded.lengths)
    states = model.decode(encoded, model.decoder_inputs(encoded, slots), slots)
    log_probs = (states @ model.embedding.weight.T).log_softmax(-1)  # (batch, slots, vocabulary)
    tokens = ctc.state_tokens(target)[:, None].expand(-1, slots.size(1), -1)
    shares = (100 * sum_alignments(log_probs.gather(2, tokens), target, slots).exp()).tolist()
    rows = {**dict(zip(grammar.accepted[row], shares, strict=True)), "all of them": sum(shares)}
    return {text: {"probability, %": share} for text, share in rows.items()}


def _draw_glances(axes: Axes, history: History) -> None:
    progress = [100 * point["progress"] for point in history.curve]
    for key, label in (("wrong", "wrong in the first pass"), ("glanced", "shown in the second")):
        axes.plot(progress, [100 * point[key] for point in history.curve], label=label)
    axes.set(title="How much help GLAT got", xlabel="training, %", ylabel="slots, %", ylim=(0, 100))
