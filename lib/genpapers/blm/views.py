"""Outputs to read. The examples were fixed before any output was seen."""

import itertools
import math

from genpapers.blm.experiments import infilling, sentiment
from genpapers.report.views import Cell, caption, grid
from genpapers.runs.records import Record

Rows = list[tuple[str, list[Cell]]]


def trajectory(record: Record) -> str:
    """One sample, an action at a time. The new word is marked."""
    steps = record.data("Growth")[0]["trajectory"]
    rows: Rows = [("start", [("___", "faint")])]
    for (before, _), (canvas, score) in itertools.pairwise(steps):
        old, words = ([w for w in entries if w != "___"] for entries in (before, canvas))
        new = next(i for i, word in enumerate(words) if old[i : i + 1] != [word])
        marks = iter("given" if i == new else "" for i in range(len(words)))
        rows.append((f"{score:.1f}", [(w, "faint" if w == "___" else next(marks)) for w in canvas]))
    return grid(rows) + caption("On the left is the log-probability of the actions so far.")


def samples(record: Record) -> str:
    """Sentences sampled from a single blank."""
    return grid([("", [" ".join(s)]) for s in record.data("Growth")[0]["samples"]], tokens=False)


def best_trajectory(record: Record) -> str:
    """A search's best completions: by their best trajectory, and by all trajectories together."""
    case = record.data("Growth")[0]["case"]
    candidates = case["candidates"]
    tops = [max(row[column] for row in candidates) for column in (1, 2)]
    rows: Rows = [("", [" ".join(case["template"]), "best trajectory", "sum over all orders"])]
    for words, *scores in candidates:
        cells = [
            (f"{math.exp(x):.2%}", "given" * (x == top))
            for x, top in zip(scores, tops, strict=True)
        ]
        rows.append(("", [" ".join(words), *cells]))
    outcome = (
        "the first on which the two differ" if candidates[0][2] < tops[1] else "they never differed"
    )
    return grid(rows) + caption(f"Short test sentences tried in turn: {case['tried']}; {outcome}.")


def fillings(record: Record) -> str:
    """The first short test documents at the middle mask ratio, under every system."""
    ratios, rows = infilling.ratios(record), Rows()
    ratio = ratios[len(ratios) // 2]
    for index, (template, *_) in enumerate(record.data("Infilling", "blm", ratio)[0]["examples"]):
        rows.append(("template", [(template, "given")]))
        for system, setting in record.systems("Infilling"):
            if setting == ratio and system != "no_infill":
                _, text, failed = record.data("Infilling", system, ratio)[0]["examples"][index]
                label = infilling.EXPERIMENT.row(system).label
                rows.append((label + " (failed)" * failed, [(text, "wrong" * failed)]))
    return grid(rows, tokens=False)


def inscriptions(record: Record) -> str:
    """A damaged text, the true one, and L-BLM's readings with their share of the list's mass."""
    rows: Rows = []
    for case in record.data("Inscriptions")[0]["cases"]:
        true, hidden = case["true"], case["hidden"]
        total = sum(math.exp(score) for _, score in case["readings"])
        damaged = "".join(
            "?" if gone else letter for letter, gone in zip(true, hidden, strict=True)
        )
        texts = [("damaged", damaged), ("true", true)]
        texts += [(f"{math.exp(score) / total:.0%}", text) for text, score in case["readings"]]
        for name, text in texts:
            cells = zip(text, true, hidden, strict=True)
            rows.append(
                (
                    name,
                    [(x, ("given" if x in (y, "?") else "wrong") * gone) for x, y, gone in cells],
                )
            )
    return grid(rows, letters=True)


def transfers(record: Record) -> str:
    """Two sentences of each sentiment under every system. The judge rejected the marked ones."""
    rows: Rows = []
    for index in range(len(record.data("Transfer", "source")[0]["examples"])):
        for system, mask in record.systems("Transfer"):
            data = record.data("Transfer", system, mask)[0]
            row, canvas, output = data["examples"][index]
            mark = "given" if system == "source" else "wrong" * (not data["right"][row])
            label = sentiment.EXPERIMENT.row(system).title(mask)
            rows.append((label, [(canvas, "faint") if system == "canvas" else (output, mark)]))
    return grid(rows, tokens=False)
