"""The exercises on CTRL, with their cases."""

import random
from collections.abc import Iterator

import torch
from torch import Tensor

from genpapers.course.exercise import (
    SIZES,
    Assignment,
    Case,
    Exercise,
    distributions,
    logs,
    masks,
    numbers,
    rows_for,
)
from genpapers.ctrl import codes, model, penalty
from genpapers.search.steps import NOTHING


def chunk_cases() -> Iterator[Case]:
    yield Case(
        [11, 12, 13, 14, 15], [7], 2,
        hint="Every chunk starts with the code, which is not counted in `length`. What is left at "
        "the end makes a shorter chunk.",
    )  # fmt: skip
    yield Case([11, 12], [7], 2, hint="If the stream divides evenly, no chunk is left over.")
    yield Case([11, 12, 13], [2, 7], 2, hint="A code may be more than one token long.")
    yield Case([], [7], 3, hint="An empty stream has no chunks.")
    for size in SIZES:
        yield Case(_text(2 * size), random.choice([[7], [8], [2, 7]]), random.randint(1, size))


def window_cases() -> Iterator[Case]:
    yield Case(
        [7, 11, 12, 13, 14], 3,
        hint="Of the three positions, the code takes one, and the latest two tokens the rest.",
    )  # fmt: skip
    yield Case([7, 11], 4, hint="A text that fits is read as it is, with its code only once.")
    yield Case([2, 7, 11, 12, 13], 4, 2, hint="The first `kept` tokens stay, however many that is.")
    yield Case([7, 11, 12, 13], 2, 0, hint="With nothing kept, the code slides out too.")
    yield Case([7, 11, 12], 1, hint="Only the code fits. Beware: tokens[-0:] is the whole list.")
    for size in SIZES:
        yield Case(_text(size + 1), random.randint(3, size + 2), random.randint(0, 2))


def paper_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[3.0, 2.0, -3.0]]), torch.tensor([[0, 2]]), 1.5,
        hint="Tokens 0 and 2 were seen, so both logits are divided by 1.5. That lowers the first, "
        "and raises the last: the paper's rule, faults and all.",
    )  # fmt: skip
    yield from _penalty_cases()


def sign_aware_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[3.0, 2.0, -3.0, -1.0]]), torch.tensor([[0, 2]]), 1.5,
        hint="Of the seen tokens, 3 is divided by 1.5 and -3 is multiplied by it, so both fall.",
    )  # fmt: skip
    yield from _penalty_cases()


def _penalty_cases() -> Iterator[Case]:
    logits = torch.tensor([[4.0, 8.0, -2.0]])
    yield Case(
        logits, torch.tensor([[1, 1, 1]]), 2.0, hint="A token pays once, however often seen."
    )
    yield Case(
        logits, torch.tensor([[NOTHING, 1]]), 2.0,
        hint="NOTHING is no token. As an index, -1 is the last column; clamped, it is the first.",
    )  # fmt: skip
    yield Case(
        logits, torch.tensor([[NOTHING, 0]]), 2.0,
        hint="Token 0 is a token like any other, even beside padding.",
    )  # fmt: skip
    yield Case(
        logits.repeat(2, 1), torch.tensor([[0], [1]]), 2.0, hint="Each row has its own history."
    )
    for size in SIZES:
        history = _history(rows_for(size), size, size + 1)
        yield Case(numbers(len(history), size + 1), history, random.choice([1.1, 1.2, 1.5, 2.0]))


def posterior_cases() -> Iterator[Case]:
    yield Case(
        logs([0.02, 0.06]), [0.6, 0.4],
        hint="Likelihood times prior is 0.012 for the first code and 0.024 for the second. Divided "
        "by their sum, these are 1/3 and 2/3.",
    )  # fmt: skip
    yield Case(logs([0.1, 0.1]), [3.0, 1.0], hint="The prior may be counts, which do not sum to 1.")
    yield Case(
        torch.tensor([[-1000.0, -1001.0]]), [0.5, 0.5],
        hint="A real text's likelihood is too small for a float: exp(-1000) is 0. Stay with "
        "logarithms until the very end.",
    )  # fmt: skip
    for size in SIZES:
        likelihoods = numbers(rows_for(size), size, low=-24, high=-20)
        yield Case(likelihoods, [round(p, 2) for p in distributions(size).tolist()])


def by_length_cases() -> Iterator[Case]:
    def case(history: list[int], hint: str) -> Case:
        return Case(torch.zeros(1, 4), torch.tensor([history]), 1.2, hint=hint)

    yield case(
        [1, 2, 3, 1, 2],
        "At theta = 1.2, each token of a phrase costs 1. Writing 3 would repeat the phrase 1 2 3, "
        "so it pays 3. Writing 1 or 2 would repeat only that token, and 0 is new.",
    )
    yield case([2, 2, 2], "A phrase may overlap its earlier copy: another 2 would repeat 2 2 2.")
    yield case([1, 2, 3, 2, 0, 1], "Token 2 came twice. Only the longer phrase, 1 2, counts.")
    yield case([1, 0, 3, 1, 2], "A phrase has no gaps: it ends at the first token that differs.")
    yield case([NOTHING, NOTHING, 1], "NOTHING is no token, and no part of any phrase.")
    for size in SIZES:
        history = _history(rows_for(size), 2 * size, random.randint(2, 3))
        yield Case(numbers(len(history), 4), history, random.choice([1.1, 1.2, 1.5, 2.0]))


def _text(length: int) -> list[int]:
    return random.sample(range(10, 100), length)


def _history(rows: int, longest: int, words: int) -> Tensor:
    return torch.randint(words, (rows, longest)).masked_fill(~masks(rows, longest).flip(1), NOTHING)


ASSIGNMENT = Assignment(
    "ctrl",
    "CTRL: writing under a control code",
    (
        Exercise(
            codes.coded_chunks, "Coded chunks", 10, 10, chunk_cases,
            "Step through the stream `length` tokens at a time, and put the code before each part.",
        ),
        Exercise(
            codes.window, "A window that keeps the code", 10, 15, window_cases,
            "The result has `length` tokens at most, the kept ones included, and none twice.",
        ),
        Exercise(
            penalty.paper, "The paper's penalty", 15, 25, paper_cases,
            "Mark the tokens that each row's history holds, then divide those logits by theta.",
        ),
        Exercise(
            penalty.sign_aware, "A penalty that minds the sign", 10, 10, sign_aware_cases,
            "A seen token's logit must never rise, and an unseen token's must not move.",
        ),
        Exercise(
            model.posterior, "Source attribution", 12, 20, posterior_cases,
            "Add the logarithm of the prior, then normalise over the codes of each text.",
        ),
        Exercise(
            penalty.by_length, "A penalty on phrases", 23, 50, by_length_cases,
            "For each position in the history, count how far the tokens before it match the tokens "
            "at the end, and add 1. A token pays for the largest count among its positions.",
        ),
    ),
    {"NOTHING": NOTHING},
)  # fmt: skip
