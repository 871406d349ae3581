"""Outputs to read, of examples fixed before any was seen; and a canvas to play with."""

import itertools
import math
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from genpapers.blm import search
from genpapers.blm.experiments import infilling, sentiment
from genpapers.blm.jobs import TextTraining
from genpapers.blm.model import BLM
from genpapers.blm.profiles import BlmContext
from genpapers.blm.search import GAP, Canvas
from genpapers.errors import UserError
from genpapers.report import views
from genpapers.report.controls import Slider, Text, View
from genpapers.report.play import Playground
from genpapers.report.views import Cell, bars, beside, caption, grid, sentence
from genpapers.runs.records import Record
from genpapers.text.special import EOS, UNK
from genpapers.text.subwords import normalise
from genpapers.text.words import Words

Rows = list[tuple[str, list[Cell]]]

BLANK = "___"
GREEDY = "greedy"
SPLITS = ("w", "w ___", "___ w", "___ w ___")
SHOWN_WORDS = 4
MOST_BLANKS = 12
OPENINGS = (  # the view opens on the one with the fewest words that its model does not know
    "what is the ___ to ___ ? i think you should ___ .",
    "of course , ___ the singer ___ the very ___ in Bamuke .",
)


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


def split_canvas(text: str, known: Container[str]) -> list[str]:
    """Split a typed canvas into words and blanks. Blanks that touch are one.

    >>> split_canvas("It's ____ ___, e.g. tea.", known={"e.g."})
    ['It', "'s", '___', ',', 'e.g.', 'tea', '.']
    """
    entries: list[str] = []
    for chunk in re.sub(r"_{3,}(\s+_{3,})*", f" {BLANK} ", normalise(text)).split():
        whole = chunk in known or chunk.lower() in known
        entries += [chunk] if whole else re.findall(r"\w+?(?=n't)|n't|'?\w+|\S", chunk)
    return entries


def filling(job: TextTraining, cache: Path) -> View:
    """A frame for each action of the search, with the three choices behind it."""
    model, words = job.packed(cache), job.text.load().words
    known = set(words.words)
    banned = (UNK, EOS, *words.encode([["_UNK"]])[0])  # Yahoo's own mark for a rare word

    def fill(canvas: str, budget: int, draw: int | str) -> list[str]:
        typed = split_canvas(canvas, known)
        if not 1 <= typed.count(BLANK) <= MOST_BLANKS:
            raise UserError(f"Type a text with 1 to {MOST_BLANKS} blanks, each as {BLANK}.")
        [ids] = words.encode([[word if word in known else word.lower() for word in typed]])
        ids = [GAP if word == BLANK else token for word, token in zip(typed, ids, strict=True)]
        strange = (word for word, token in zip(typed, ids, strict=True) if token == UNK)
        flagged = views.flag(strange, "The model does not know these, and reads each as <unk>")
        seed = None if draw == GREEDY else int(draw)
        budget *= typed.count(BLANK)
        [[done]] = search.fill(model, [ids], seed=seed, budget=budget, banned=banned)
        return [flagged + frame for frame in _frames(model, words, done, typed)]

    opening = min(OPENINGS, key=lambda text: len(set(text.split()) - known - {BLANK}))
    controls: dict[str, Slider | Text] = {
        "canvas": Text("canvas", opening),
        "budget": Slider("words a blank", search.WORDS_PER_BLANK, range(1, 9)),
        "draw": Slider("draw", GREEDY, (GREEDY, *range(1, 21))),
    }
    return View(f"BLM, for {job.text.corpus.title}", controls, fill, steps="action")


@dataclass(frozen=True)
class Action:
    """A blank's position, a word and a split 2l + r, with each head's probabilities."""

    position: int
    word: int
    split: int
    where: Tensor  # (canvas length,)
    what: Tensor  # (vocabulary,)
    around: Tensor  # (4,)

    @property
    def log_probability(self) -> float:
        chosen = self.where[self.position], self.what[self.word], self.around[self.split]
        return float(torch.stack(chosen).log().sum())


@torch.inference_mode()
def action_between(model: BLM, before: Canvas, after: Canvas) -> Action:
    """Return the action that a search took. Two can give one canvas, but not with one score."""
    tokens = torch.tensor([before.tokens], device=model.embedding.weight.device)
    states, spare = model.encode(tokens), tokens.new_tensor([before.budget - before.blanks])
    where = model.location_log_probs(tokens, states)[0].exp()

    def action(position: int, word: int, split: int) -> Action:
        z, taken = states[:, position], tokens.new_tensor([[word]])
        what = model.word_log_probs(z)[0].exp()
        _, around = model.options(z, spare, spare, lambda _: (z.new_zeros(1, 1), taken))
        return Action(position, word, split, where, what, around[0, 0].exp())

    blanks = (position for position, token in enumerate(before.tokens) if token < 0)
    possible = (
        action(position, word, 2 * left + right)
        for position, left, right in itertools.product(blanks, (0, 1), (0, 1))
        for word in after.tokens[position + left : position + left + 1]
        if before.write(position, word, left, right, 0.0).tokens == after.tokens
    )
    return min(possible, key=lambda a: abs(before.score + a.log_probability - after.score))


def _frames(model: BLM, words: Words, done: Canvas, typed: list[str]) -> Iterator[str]:
    """Draw each action. `shown` follows the canvas, with the given words as they were typed."""
    shown = list(typed)
    for before, after in itertools.pairwise(done.trajectory()):
        action = action_between(model, before, after)
        position, (left, right) = action.position, divmod(action.split, 2)
        written = [*[BLANK] * left, words.names[action.word], *[BLANK] * right]
        earlier = _marked(shown, range(position, position + 1))
        shown[position : position + 1] = written
        yield (
            sentence([("before:", "faint"), *earlier])
            + sentence(
                [("after:", "faint"), *_marked(shown, range(position, position + len(written)))]
            )
            + _heads(action, before, words)
            + caption(
                f"log p of the actions so far: {after.score:.2f}. Blanks left: {after.blanks}. "
                f"Words left in the budget: {after.budget}; a split that it has no room for gets "
                "0. The search never writes <unk>."
            )
        )


def _heads(action: Action, canvas: Canvas, words: Words) -> str:
    """Draw the three heads' probabilities, with the choice of each in bold."""

    def head(name: str, options: dict[int, str], p: Tensor, chosen: int) -> str:
        rows = [((text, "given" * (i == chosen)), [float(p[i])]) for i, text in options.items()]
        return bars([name], rows, ems=6)

    positions = (position for position, token in enumerate(canvas.tokens) if token < 0)
    blanks = {position: f"blank {number}" for number, position in enumerate(positions, 1)}
    likeliest = [*action.what.topk(SHOWN_WORDS).indices.tolist(), action.word]
    return beside(
        head("where", blanks, action.where, action.position),
        head("what", {word: words.names[word] for word in likeliest}, action.what, action.word),
        head("around", dict(enumerate(SPLITS)), action.around, action.split),
    )


def _marked(entries: list[str], positions: range) -> list[Cell]:
    return [(entry, "given" * (at in positions)) for at, entry in enumerate(entries)]


CANVAS = Playground.of(
    BlmContext, lambda context: context.train(context.setup.infilling, "blm", BLM), filling
)
