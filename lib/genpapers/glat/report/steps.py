"""Step-through views of the main experiment's traces. They show the first seed's models."""

from collections.abc import Sequence

from genpapers.glat.report.names import label
from genpapers.report.views import Cell, aligned, caption, grid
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
                (label(system), [record.data("Evaluation", system)[0]["test"]["outputs"][i]])
            )
        tables.append(grid(rows, tokens=False))
    return "".join(tables)


def _against(pieces: list[str], target: list[str]) -> list[tuple[str, str]]:
    return [(piece, "wrong" * (piece != y)) for piece, y in zip(pieces, target, strict=True)]


def _text(pieces: list[str]) -> str:
    return "".join(pieces).replace("▁", " ").strip()
