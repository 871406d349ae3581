"""Outputs to read. The examples were fixed before any output was seen."""

from genpapers.decoding.report.names import label
from genpapers.report.views import Cell, caption, grid
from genpapers.runs.records import Record

SHOWN_CHARACTERS = 330
CLASSES_OF = ("monday", "john", "million", "rose", "says", "japan", "three", "cook", "good")


def translations(record: Record) -> str:
    """The first test sentence under each decoder, with two runs of each sampler."""
    source, reference, _ = record.data("Translations", "greedy")[0]["examples"][0]
    rows = [("source", [source]), ("human", [reference])]
    for row in record.systems("Translations"):
        runs = record.data("Translations", *row)[0]["examples"][0][2][:2]
        rows += [("" if run else label(*row), [text]) for run, text in enumerate(runs)]
    return grid(rows, tokens=False)


def n_best(record: Record) -> str:
    """The outputs that the tree's search finished, with their mean log-probability."""
    found = record.data("BeamTree")[0]["n_best"]
    return grid([(f"{score:.3f}", [text]) for _, text, score in found], tokens=False)


def classes(record: Record) -> str:
    """The commonest words of a few classes, for both ways of making them."""
    brown, bins = (
        record.data("Arrangement", layer)[0]["classes"] for layer in ("brown", "frequency")
    )
    chosen = {
        "brown": [c for c in brown if set(CLASSES_OF) & set(c[1])],
        "frequency": bins[len(bins) // 2 :: len(bins) // 6 + 1],
    }
    rows = [
        ("" if index else label(layer), [f"{size} words", " ".join(words)])
        for layer, own in chosen.items()
        for index, (size, words) in enumerate(own)
    ]
    return grid(rows, tokens=False)


def headlines(record: Record) -> str:
    """The same stories under each writer."""
    systems = {("Yardstick", "human"): None} | {
        ("Summaries", s): None for s, _ in record.systems("Summaries")
    }
    found = {name: record.data(kind, name)[0]["examples"] for kind, name in systems}
    rows: list[tuple[str, list[Cell]]] = []
    for index, (description, _) in enumerate(found["human"]):
        rows.append(("description", [(description, "given")]))
        rows += [(label(name), [examples[index][1]]) for name, examples in found.items()]
    return grid(rows, tokens=False)


def continuations(record: Record) -> str:
    """The first passage under each decoder."""
    prompt = record.data("Continuations", "human")[0]["examples"][0][0]
    rows: list[tuple[str, list[Cell]]] = [("prompt", [(_shown(prompt), "given")])]
    for row in record.systems("Continuations"):
        rows.append(
            (label(*row), [_shown(record.data("Continuations", *row)[0]["examples"][0][1])])
        )
    return grid(rows, tokens=False) + caption("¶ is a line break.")


def drifts(record: Record) -> str:
    """The first two prompts, the forced token and what followed."""
    rows: list[tuple[str, list[Cell]]] = []
    for index in range(2):
        for system, _ in record.systems("Drift"):
            prompt, first, rest = map(_shown, record.data("Drift", system)[0]["examples"][index])
            rows.append((label(system), [("…" + prompt[-70:], "faint"), (first, "given"), rest]))
    return grid(rows, tokens=False)


def _shown(text: str) -> str:
    return text[:SHOWN_CHARACTERS].replace("\n", "¶ ") + "…" * (len(text) > SHOWN_CHARACTERS)
