"""Outputs to read. Prompts and seeds were fixed in advance, and nothing is picked."""

from collections.abc import Callable

from genpapers.ctrl.penalty import Penalty
from genpapers.ctrl.report.names import label
from genpapers.report.views import Cell, caption, grid
from genpapers.runs.records import Record

Rows = list[tuple[str, list[Cell]]]


def table(name: str) -> Callable[[Record], str]:
    """Return the view of one of the paper's tables: code, prompt and continuation."""

    def view(record: Record) -> str:
        if not (found := record.data("Showcase")[0][name]):
            return caption("No prompt of your own was given.")
        return grid(
            [(code, [(prompt, "given"), text]) for code, prompt, text in found], tokens=False
        )

    return view


def shares(record: Record) -> str:
    """Each domain's training tokens."""
    tokens = record.data("Coded")[0]["tokens"]
    return grid([("code", list(tokens)), ("tokens", [f"{n:,}" for n in tokens.values()])])


def tuned(record: Record) -> str:
    """The first neutral prompt under both codes, for each GPT-2."""
    rows: Rows = []
    for system, _ in record.systems("Control"):
        data = record.data("Control", system)[0]
        for domain, (prompt, text) in zip(data["domains"], data["examples"], strict=True):
            rows.append((label(system), [(f"{domain} {prompt}", "given"), text]))
    return grid(rows, tokens=False)


def penalties(record: Record) -> str:
    """The first prompt, as GPT-2 continues it under each rule."""
    systems = [rule for rule, setting in record.systems("Repetition") if setting == "gpt2"]
    found = {rule: record.data("Repetition", rule, "gpt2")[0]["example"] for rule in systems}
    rows: Rows = [("prompt", [(" ".join(found["greedy"][:2]), "given")])]
    rows += [(label(rule), [text.replace("\n", "↵ ")]) for rule, (*_, text) in found.items()]
    return grid(rows, tokens=False) + caption(f"θ = {Penalty.theta}; ↵ is a line break.")


def ranking(record: Record) -> str:
    """Each sentence's four likeliest codes."""
    [data], rows = record.data("Ranking"), Rows()
    for text, posterior in zip(data["texts"], data["posteriors"], strict=True):
        best = sorted(zip(posterior, data["domains"], strict=True), reverse=True)[:4]
        rows.append((text, [f"{domain} {p:.0%}" for p, domain in best]))
    return grid(rows, tokens=False)
