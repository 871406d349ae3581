"""The exercises on BLM, with their cases."""

import itertools
import math
import random
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from genpapers.blm import canvas, likelihood, templates
from genpapers.course.exercise import (
    SIZES,
    Assignment,
    Case,
    Exercise,
    flags,
    logs,
    masks,
    numbers,
    rows_for,
    sentences,
)
from genpapers.course.values import Chances, expect, expect_chances
from genpapers.text.special import PAD


def template_cases() -> Iterator[Case]:
    tokens, hidden = [11, 12, 13, 14], [True, True, False, True]
    yield Case(
        tokens, hidden,
        hint="11 and 12 are hidden side by side, so they share one blank. 14 gets another.",
    )  # fmt: skip
    yield Case(tokens, hidden, sized=True, hint="A sized blank is minus the number of its words.")
    yield Case([11, 11], [False, False], hint="Words that are shown all stay, even equal ones.")
    yield Case([11, 12, 13], [True] * 3, sized=True, hint="Do not forget a run that ends the text.")
    for size in SIZES:
        tokens = [random.randint(11, 15) for _ in range(size)]
        yield Case(tokens, [random.random() < 0.6 for _ in tokens], sized=random.random() < 0.5)


def beside_cases() -> Iterator[Case]:
    yield Case(
        flags([1, 1, 1, 0, 1]),
        hint="Position 1 has one hidden word on each side, so its action opens both blanks. "
        "Position 4 has none, as its neighbour is shown. Position 3 is shown itself, and still "
        "gets its counts: three on the left, and one on the right.",
    )
    yield Case(
        flags([1, 0, 1], [1, 1, 1]), hint="A run stops at a shown word, and at the row's end."
    )
    for size in SIZES:
        yield Case(torch.rand(rows_for(size), size) < 0.6)


def hiding_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[11, 12]]),
        hint="With two words, t is 0 or 1. So half of the calls hide both words, a quarter hide "
        "only the first, and a quarter only the second. No call hides nothing.",
    )
    yield Case(torch.tensor([[11, 12, 13]]), hint="Draw t first, and only then which t words.")
    yield Case(
        torch.tensor([[11, 12, 0, 0], [11, 0, 0, 0]]),
        hint="n is the row's own length. Padding is never hidden, and takes no turn in the order.",
    )
    yield Case(sentences(torch.arange(6)[None] < random.randint(3, 4)))


def collapse_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[11, 12, 13, 14]]), flags([1, 1, 0, 1]),
        hint="The canvas has three entries: a blank of two words, the word 13, and a blank of one. "
        "Positions 0 and 1 both lie under entry 0.",
    )  # fmt: skip
    yield Case(
        torch.tensor([[11, 12, 13], [11, 12, 13]]), flags([1, 1, 1], [1, 1, 0]),
        hint="Pad the canvases with PAD, and only as far as the longest of them.",
    )  # fmt: skip
    yield Case(
        torch.tensor([[11, 12, 0], [11, 12, 13]]), flags([0, 1, 0], [0, 1, 1]),
        hint="Padding makes no entry. In the cover, it repeats the index of its row's last entry.",
    )  # fmt: skip
    for size in SIZES:
        is_word = masks(rows_for(size), size)
        yield Case(sentences(is_word), is_word & (torch.rand(is_word.shape) < 0.6))


def bound_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[-1.0, 0.0, -3.0, 0.0]]), flags([1, 0, 1]), torch.tensor([3]),
        hint="One of three words is shown, so n - t = 2. The two actions cost 4 together, and "
        "3/2 of that is 6. Less log 3! = 1.79, that leaves 4.21.",
    )  # fmt: skip
    yield Case(
        torch.tensor([[-2.0, 0.0, 0.0, 0.0]]), flags([1, 0, 0]), torch.tensor([2]),
        hint="This sentence has two words and one place of padding. Take n from `n`, not a shape.",
    )  # fmt: skip
    for size in (*SIZES, 200):
        is_word = masks(min(rows_for(size), 2), size)
        hidden = canvas.hide_at_random(sentences(is_word))
        actions = torch.zeros(len(is_word), size + 1)
        actions[:, :-1] = numbers(*is_word.shape, low=-5, high=0).masked_fill(~hidden, 0)
        hint = "200! is too large for a float. log n! is lgamma(n + 1)." * (size == 200)
        yield Case(actions, hidden, is_word.sum(1), False, hint=hint)


def estimate_cases() -> Iterator[Case]:
    yield Case(
        logs([0.01, 0.05])[0], 3,
        hint="The two orders that were drawn have a mean probability of 0.03. There are 3! = 6 "
        "orders in all, so the estimate is 0.18.",
    )  # fmt: skip
    yield Case(
        torch.tensor([[-4.0, -6.0, -5.0], [-2.0, -2.0, -2.0]]), 2,
        hint="The orders lie along the last dimension, so here m is 3 and there are two estimates.",
    )  # fmt: skip
    yield Case(
        torch.tensor([-1000.0, -1001.0]), 200,
        hint="exp(-1000) is 0 as a float, and 200! is too large for one. Use logsumexp and lgamma.",
    )  # fmt: skip
    for size in SIZES:
        shape = random.choice([(), (3,), (2, 2)])
        yield Case(numbers(*shape, size, low=-20, high=-15), random.randint(2, 12))


def order_cases() -> Iterator[Case]:
    yield Case(
        logs([0.3, 0.2], [1.0, 0.5], [0.4, 1.0], [1.0, 1.0]),
        hint="Word 0 first has 0.3, and leads to canvas 1, where word 1 has 0.5. Word 1 first has "
        "0.2, and leads to canvas 2, where word 0 has 0.4. So p(x) = 0.15 + 0.08 = 0.23, whose "
        "logarithm is -1.47.",
    )
    yield Case(logs([0.5], [0.1]), hint="One word has one order. The last row is never read.")
    for n in (2, 3, 3, 4, 4, 5):
        yield Case(numbers(2**n, n, low=-4, high=0))
    yield Case(
        torch.rand(2**11, 11, dtype=torch.float64) - 80,
        hint="11 words have 40 million orders, but only 2,048 canvases: work out each F once. "
        "These probabilities are too small for a float, so keep log F and add with logsumexp.",
    )


def uniform_step_and_order(function: Callable, expected: Tensor, tokens: Tensor) -> None:
    """Accept any way of drawing that gives each set of hidden words its chance."""

    def draw(batch: Tensor) -> list[str]:
        expect(got := function(batch), batch != PAD, values=False)
        return [_hiding([at for at, gone in enumerate(row) if gone]) for row in got.tolist()]

    expect(function(tokens), expected, values=False)
    expect_chances(draw, tokens, [_chances(n) for n in (tokens != PAD).sum(1).tolist()])


def _chances(n: int) -> Chances:
    return {
        _hiding(list(positions)): 1 / (n * math.comb(n, count))
        for count in range(1, n + 1)
        for positions in itertools.combinations(range(n), count)
    }


def _hiding(positions: list[int]) -> str:
    return f"hiding positions {positions}"


ASSIGNMENT = Assignment(
    "blm",
    "Blank Language Models: writing in any order",
    (
        Exercise(
            templates.template, "A text with blanks", 8, 15, template_cases,
            "Start a new blank only where a hidden word follows a shown one, or opens the text.",
        ),
        Exercise(
            likelihood.monte_carlo, "The perplexity estimate", 10, 15, estimate_cases,
            "Average the probabilities, not their logarithms. log n! is lgamma(n + 1).",
        ),
        Exercise(
            canvas.hidden_beside, "Action targets", 10, 20, beside_cases,
            "Walk along a row with a count that a hidden word raises and a shown word resets. "
            "Note it down before looking at each position. Then walk back.",
        ),
        Exercise(
            canvas.hide_at_random, "A canvas at random", 10, 20, hiding_cases,
            "For each row, draw t from 0 to n - 1, shuffle its n positions, and show the first t.",
            judge=uniform_step_and_order,
        ),
        Exercise(
            likelihood.bound_loss, "The bound", 12, 20, bound_cases,
            "It is n times the mean cost of the hidden words, less log n!, for each sentence.",
            trained_through=True,
        ),
        Exercise(
            canvas.collapse, "Collapsing a canvas", 14, 35, collapse_cases,
            "A position opens a new entry unless it is padding, or is hidden after a hidden one. "
            "Count the entries opened so far, and the cover follows.",
        ),
        Exercise(
            likelihood.sum_orders, "Every order at once", 16, 45, order_cases,
            "The action that writes word j is scored on the canvas without j: row s - 2**j.",
        ),
    ),
    {"PAD": PAD},
)  # fmt: skip
