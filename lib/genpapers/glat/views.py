"""Step-through views of the main experiment's traces, and a view to play with."""

from collections.abc import Sequence
from pathlib import Path

import torch

from genpapers.errors import UserError
from genpapers.glat.decoding import System
from genpapers.glat.experiments import ablations, main
from genpapers.glat.glancing import Glancing, Linear
from genpapers.glat.jobs import Training
from genpapers.glat.methods import GLAT
from genpapers.glat.model import NAT
from genpapers.glat.profiles import GlatContext
from genpapers.report.controls import Menu, Slider, Text, View, evenly
from genpapers.report.play import Playground
from genpapers.report.views import Cell, Seen, aligned, caption, grid
from genpapers.runs.records import Record
from genpapers.text.special import BLANK, NAMES, PAD


def glancing_step(record: Record) -> str:
    """One glancing step of the trained GLAT, on the example that is shown the most tokens."""
    trace = record.data("Traces")[0]
    i = max(range(len(trace["shown"])), key=lambda index: len(trace["shown"][index]))
    names = ("reference_pieces", "first_pass", "shown", "second_pass")
    step = two_passes(*(trace[name][i] for name in names), ratio=trace["ratio"])
    return caption(f"Source: {trace['sources'][i]}") + step


def two_passes(
    target: list[str], first: list[str], shown: list[int], second: list[str], *, ratio: float
) -> str:
    """Both passes under the reference, slot by slot. `shown` lists the glanced slots."""
    guess, again = _against(first, target), _against(second, target)
    inputs = [(y, "given") if t in shown else (f"h{t + 1}", "faint") for t, y in enumerate(target)]
    trained = [("no loss", "faint") if t in shown else cell for t, cell in enumerate(again)]
    wrong = sum(mark == "wrong" for _, mark in guess)
    before, after = (
        sum(mark == "wrong" for t, (_, mark) in enumerate(cells) if t not in shown)
        for cells in (guess, again)
    )
    rows: list[tuple[str, Sequence[Cell]]] = [
        ("reference Y", target),
        ("first pass Ŷ", guess),
        ("inputs H'", inputs),
        ("second pass", trained),
    ]
    return aligned(rows) + caption(
        f"The first pass has d = {wrong} errors (underlined), so ⌊{ratio} × {wrong}⌋ = "
        f"{len(shown)} reference tokens are shown (bold). In the other slots, the errors go from "
        f"{before} to {after}."
    )


def batch_lengths(record: Record) -> str:
    """One batch, in which each sentence gets its own number of slots."""
    trace = record.data("Traces")[0]
    longest = max(map(len, trace["one_pass"]))
    padding: list[Cell] = [(NAMES[PAD], "faint")]
    rows = [
        (f"N = {len(source)}, T = {len(output)}", output + padding * (longest - len(output)))
        for source, output in zip(trace["source_pieces"], trace["one_pass"], strict=True)
    ]
    true = ", ".join(str(len(reference)) for reference in trace["reference_pieces"])
    return aligned(rows) + caption(f"T is predicted. The references have {true} tokens.")


def ctc_slots(record: Record) -> str:
    """The slots of GLAT + CTC for the shortest example, with those that collapse away faint."""
    trace = record.data("Traces")[0]
    i = min(range(len(trace["ctc_slots"])), key=lambda index: len(trace["ctc_slots"][index]))
    slots = [
        ("·" if piece == NAMES[BLANK] else piece, "" if t in trace["ctc_kept"][i] else "faint")
        for t, piece in enumerate(trace["ctc_slots"][i])
    ]
    note = caption(f"Source: {trace['sources'][i]} A dot is a blank.")
    return aligned([("slots", slots)]) + note


def candidates(record: Record) -> str:
    """NPD's candidates for the first example, with the AT model's score of each."""
    trace = record.data("Traces")[0]
    scores = trace["candidate_scores"][0]
    rows: list[tuple[str, list[Cell]]] = [
        (f"T = {len(pieces)}", [f"{score:.2f}", (_text(pieces), "given" * (score == max(scores)))])
        for pieces, score in zip(trace["candidates"][0], scores, strict=True)
    ]
    return grid(rows) + caption(f"Source: {trace['sources'][0]} The best mean score is in bold.")


def samples(record: Record) -> str:
    """The first test sentences, as the main systems translate them."""
    trace, tables = record.data("Traces")[0], []
    for i, (source, reference) in enumerate(
        zip(trace["sources"], trace["references"], strict=True)
    ):
        rows = [("source", [(source, "given")]), ("reference", [reference])]
        for system in ("at", "nat", "glat", "glat_ctc", "glat_npd"):
            rows.append(
                (
                    main.EXPERIMENT.row(system).label,
                    [record.data("Evaluation", system)[0]["test"]["outputs"][i]],
                )
            )
        tables.append(grid(rows, tokens=False))
    return "".join(tables)


def glancing(job: Training, cache: Path) -> View:
    """The reader's own pair of sentences, through the `glance` that training uses."""
    model, subwords = job.packed(cache), job.vocabulary.load(cache)
    assert isinstance(model, NAT)
    corpus, device = job.vocabulary.corpus.load(), job.hardware.device
    sources, targets = map(Seen, zip(*corpus.training_pairs(), strict=True))
    choices = {row.name: row.method.glancing.choice for row in ablations.SELECTION.rows}

    @torch.inference_mode()
    def step(source: str, reference: str, ratio: float, choice: str, seed: int) -> str:
        ids = subwords.encode([source, reference])
        if not all(ids):
            raise UserError("Type a source and its translation.")
        x, y = (torch.tensor([sentence], device=device) for sentence in ids)
        rule = Glancing(Linear(ratio, ratio), choice=choices[choice])
        # The same draw at every ratio, so that the set only grows. A model on the CPU leaves the
        # GPUs alone: they may be unusable.
        with torch.random.fork_rng(devices=[] if device == "cpu" else None):
            torch.manual_seed(seed)
            slots = torch.ones_like(y, dtype=torch.bool)
            glance = rule.glance(model, model.encode(x), y, slots, progress=0.0)
        assert glance.guess is not None
        target, first, second = (
            subwords.pieces(tokens[0].tolist())
            for tokens in (y, glance.guess, model.embedding.best(glance.states))
        )
        shown = glance.shown[0].nonzero().flatten().tolist()
        [alone] = subwords.decode(System(model).translate_batch(ids[:1]))
        return (
            sources.flag(source)
            + targets.flag(reference)
            + two_passes(target, first, shown, second, ratio=ratio)
            + caption(f"At test time, with nothing shown and its own length: {alone}")
        )

    controls: dict[str, Slider | Text] = {
        "source": Text("source", corpus.held_out["test"].sources[0]),
        "reference": Text("reference", corpus.held_out["test"].targets[0]),
        "ratio": Slider("λ", 0.5, evenly(0, 1, 0.05)),
        "choice": Menu("slots", "random", tuple(choices)),
        "seed": Slider("draw", 1, range(1, 21)),
    }
    title = job.vocabulary.corpus.title.partition(",")[0]  # without its test set
    return View(f"GLAT, for {title}", controls, step)


GLANCING = Playground.of(GlatContext, lambda context: context.train("glat", GLAT), glancing)


def _against(pieces: list[str], target: list[str]) -> list[tuple[str, str]]:
    return [(piece, "wrong" * (piece != y)) for piece, y in zip(pieces, target, strict=True)]


def _text(pieces: list[str]) -> str:
    return "".join(pieces).replace("▁", " ").strip()
