"""What does each way of choosing cost and buy? A translator and a headline writer."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace

import torch
from matplotlib.axes import Axes
from torch import Tensor

from genpapers.course.checks import seed_everything
from genpapers.course.experiment import (
    Findings,
    GrammarTranslation,
    percent,
    picture,
    standing_in,
    table,
)
from genpapers.decoding import Recurrent, Strategy, System, pointer
from genpapers.decoding.pointer import ExtendedVocabulary, PointerGenerator, Summariser
from genpapers.decoding.profiles import SETUPS
from genpapers.decoding.system import start
from genpapers.search import beam
from genpapers.search.sampling import extend
from genpapers.text.batches import Data, pad
from genpapers.training import fit

TRANSLATION, HEADLINES = SETUPS["demo"].translation, SETUPS["demo"].headlines
SCHEDULE = replace(TRANSLATION.schedule, epochs=4)
SENTENCES, DRAWS = 40, 6
BEAM = 4
HOT = 2.0
RIGHT, VARIETY = "right, %", "different right translations of a sentence"


def run(student: SimpleNamespace, seed: int) -> Findings:
    """Decode one translator in several ways; then train headline writers that can copy, or not."""
    grammar = GrammarTranslation(TRANSLATION.vocabulary)
    seed_everything(seed)
    model = Recurrent(len(grammar.data.tokenizer), TRANSLATION.shape)
    fit(model, grammar.data, SCHEDULE, seed=seed, label="training the translator")
    sources, generator = list(grammar.sources[:SENTENCES]), torch.Generator().manual_seed(seed)

    @torch.no_grad()
    def sample(t: float, cut: Callable = lambda u, _: u, setting: float = 0) -> dict[str, float]:
        def choose(logits: Tensor) -> Tensor:
            logits = cut(student.temperature(logits, t), setting)
            return student.draw(logits.softmax(-1).float(), generator)

        outputs = extend(*start(model, sources * DRAWS), None, choose)
        return _scores(
            grammar, [outputs[at : at + SENTENCES] for at in range(0, len(outputs), SENTENCES)]
        )

    with standing_in(student, beam.beam_step):
        searched = System(model, Strategy(beam=BEAM)).decode(sources)
    with standing_in(student, pointer.mix, pointer.coverage_loss):
        headlines = _write_headlines(seed)
    searches = {"greedy": sample(0.0), f"beam of {BEAM}": _scores(grammar, [searched])}
    families = {
        "temperature": {f"t = {t:g}": sample(t) for t in (0.5, 1.0, 1.5, HOT)},
        f"top-k, at t = {HOT:g}": {f"k = {k}": sample(HOT, student.top_k, k) for k in (2, 3, 10)},
        f"nucleus, at t = {HOT:g}": {
            f"p = {p}": sample(HOT, student.nucleus, p) for p in (0.5, 0.7, 0.9)
        },
    }
    rows = searches | {
        f"{family}: {setting}": scores
        for family, settings in families.items()
        for setting, scores in settings.items()
    }
    return Findings(
        f"The built-in grammar; {SENTENCES} test sentences, {DRAWS} samples of each; seed {seed}.",
        {
            "Translations by one model": table(rows),
            "Headlines, which should start with the sentence's town": table(headlines, decimals=2),
        },
        picture(_draw_trade, {"search": searches} | families),
    )


def _scores(grammar: GrammarTranslation, rounds: list[list[list[int]]]) -> dict[str, float]:
    """Score some rounds of outputs, in each of which every sentence is translated once."""
    right = [grammar.right(outputs) for outputs in rounds]
    different = {
        (row, tuple(output))
        for outputs, flags in zip(rounds, right, strict=True)
        for row, output in enumerate(outputs)
        if flags[row]
    }
    return {RIGHT: percent([*itertools.chain(*right)]), VARIETY: len(different) / SENTENCES}


def _write_headlines(seed: int) -> dict:
    splits = HEADLINES.corpus.load().pairs
    vocabulary = ExtendedVocabulary.learn(splits["train"], HEADLINES.vocabulary)
    data = Data(vocabulary.columns(splits["train"]))
    (sources, targets), (example, _) = vocabulary.columns(splits["test"]), splits["test"][0]
    rows = {}
    for name, network, covers in (
        ("no copying", Summariser, False),
        ("copying", PointerGenerator, False),
        ("copying, with the coverage loss", PointerGenerator, True),
    ):
        torch.manual_seed(seed)
        model = network(len(vocabulary), HEADLINES.shape)
        if covers:
            model.add_coverage(weight=1.0)
        fit(model, data, HEADLINES.schedule, seed=seed, label=f"training headlines ({name})")
        outputs = System(model, Strategy(), limit=8).decode(sources)
        with torch.no_grad():
            overlap = float(model.loss(pad(sources), pad(targets))["coverage"])
        rows[name] = {
            "right, %": percent([o == t for o, t in zip(outputs, targets, strict=True)]),
            "coverage loss": overlap,
            f"for: {' '.join(example)}": " ".join(vocabulary.decode(example, outputs[0])),
        }
    return rows


def _draw_trade(axes: Axes, families: dict) -> None:
    for family, rows in families.items():
        bars = axes.barh(list(rows), [row[RIGHT] for row in rows.values()], label=family)
        axes.bar_label(bars, [f"{row[VARIETY]:.1f}" for row in rows.values()], padding=3)
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    axes.set(title=f"Beside each bar: {VARIETY}", xlabel=RIGHT)
    axes.set(xlim=(0, 135), xticks=range(0, 101, 20))  # with room for the legend
