"""The exercises on GLAT, with their cases."""

import random
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from genpapers.course.exercise import (
    SIZES,
    Assignment,
    Case,
    Exercise,
    distributions,
    flags,
    masks,
    numbers,
    rows_for,
    sentences,
)
from genpapers.course.values import expect
from genpapers.glat import ctc, glancing, inputs, model
from genpapers.text.special import BLANK, FIRST_WORD, PAD


def hamming_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[7, 9, 9, 8]]), torch.tensor([[7, 8, 9, 0]]), flags([1, 1, 1, 0]),
        hint="The guess differs at positions 1 and 3. Position 3 is padding, so only one counts.",
    )  # fmt: skip
    for size in SIZES:
        slots = masks(rows_for(size), size)
        yield Case(sentences(torch.ones_like(slots)), sentences(slots), slots)


def count_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([7, 4, 1]), 0.5,
        hint="Half of 7 is 3.5, which rounds down to 3. A guess with one mistake gets no help.",
    )  # fmt: skip
    yield Case(torch.tensor([3, 0]), 0.0, hint="At a ratio of 0 nothing is shown: plain NAT.")
    yield Case(torch.tensor([5, 8]), torch.tensor(0.25), hint="In training, ratio is a tensor.")
    for size in SIZES:  # eighths are exact in binary, so rounding cannot decide
        yield Case(torch.randint(3 * size, (size,)), random.randint(1, 8) / 8)


def position_cases() -> Iterator[Case]:
    yield Case(
        flags([1, 1, 1]), flags([1, 1, 1, 1]),
        hint="N = 3 and T = 4, so a slot moves 2/3 of a source position. The slots 0, 1, 2 and 3 "
        "land on 0, 0.67, 1.33 and 2, and each takes the nearest.",
    )  # fmt: skip
    yield Case(
        flags([1, 1, 0, 0], [1, 1, 1, 1]), flags([1, 1, 1, 1], [1, 1, 0, 0]),
        hint="N and T are each row's own counts, not the batch's widths. Padded slots get 0.",
    )  # fmt: skip
    yield Case(flags([1, 1, 1]), flags([1]), hint="With T = 1 the formula divides by zero.")
    for size in SIZES:
        yield Case(masks(rows_for(size), random.randint(2, 9)), masks(rows_for(size), size))


def collapse_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[8, 8, BLANK, 8, 9, 9]]),
        hint=f"The second 8 and the second 9 repeat the slot before them, and {BLANK} is the "
        "blank: these three go. The third 8 follows a blank, so it stays. The sentence is 8 8 9.",
    )
    yield Case(torch.tensor([[7, 8, 7]]), hint="Only neighbours merge, and the ends are none.")
    yield Case(
        torch.tensor([[9, 9, 9, 9]]),
        hint="Compare with the slot before as it was given, not as you have changed it.",
    )
    for size in SIZES:
        tokens = sentences(masks(rows_for(size), size + 2))
        yield Case(tokens.masked_fill(tokens == FIRST_WORD, BLANK))


def choice_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([2]), flags([1, 1, 1, 1, 0]), torch.tensor([[0.2, 0.7, 0.5, 0.1, 0.9]]),
        hint="The highest priority, 0.9, is on padding. Of the real slots, 0.7 and 0.5 win.",
    )  # fmt: skip
    yield Case(
        torch.tensor([0, 2]), flags([1, 1], [1, 1]), torch.tensor([[0.1, 0.2], [0.4, 0.3]]),
        hint="Each row has its own count, from none of its slots to all.",
    )  # fmt: skip
    yield Case(
        torch.tensor([1]), flags([1, 1, 0]), torch.tensor([[-2.0, -1.0, -3.0]]),
        hint="Priorities can be negative, so a priority of 0 does not keep padding out.",
    )  # fmt: skip
    yield Case(
        torch.tensor([2]), flags([1, 1, 1]), torch.tensor([[0.5, 0.5, 0.5]]),
        hint="Break a tie as you like, but mark exactly as many slots as the count says.",
    )  # fmt: skip
    for size in SIZES:
        slots = masks(rows_for(size), size)
        yield Case(_fewer_than(slots.sum(1) + 1), slots, numbers(*slots.shape))


def loss_cases() -> Iterator[Case]:
    states, words = torch.tensor([[[0.5, 0.5], [0.9, 0.1], [0.75, 0.25]]]).log(), torch.eye(2)
    target, slots, shown = torch.tensor([[1, 1, 1]]), flags([1, 1, 1]), flags([0, 1, 0])
    yield Case(
        states, words, target, slots, shown, 0.0,
        hint="W is the identity here, so the states are the logits. Slot 1 was shown, and is left "
        "out. The other two give token 1 the probabilities 0.5 and 0.25, and the mean of -log 0.5 "
        "and -log 0.25 is 1.04.",
    )  # fmt: skip
    yield Case(
        states, words, torch.tensor([[1, 1, 0]]), flags([1, 1, 0]), shown, 0.0,
        hint="Padding is not shown either, but it is neither scored nor counted in M.",
    )  # fmt: skip
    yield Case(
        states, words, target, slots, shown, 0.1,
        hint="With smoothing, a slot costs (1 - smooth) times -log p of its target, plus smooth "
        "times the mean of -log p over the whole vocabulary, the target included.",
    )  # fmt: skip
    for size in SIZES:
        slots = masks(2, min(size, 6))
        shown = glancing.choose_slots(_fewer_than(slots.sum(1)), slots, torch.rand(slots.shape))
        states, words = numbers(*slots.shape, 2, low=-2, high=2), numbers(4, 2, low=-1, high=1)
        target = torch.randint(1, 4, slots.shape) * slots
        yield Case(states, words, target, slots, shown, random.choice([0.0, 0.1, 0.2]))


def alignment_cases() -> Iterator[Case]:
    def case(p: Tensor, target: Tensor, slots: Tensor, hint: str = "") -> Case:
        """`p` is (batch, slots, tokens), of the blank and then of each word."""
        columns = (ctc.state_tokens(target) - BLANK).clamp_min(0)
        scores = p.log().gather(2, columns[:, None].expand(-1, p.size(1), -1))
        return Case(scores, target, slots, hint=hint)

    p = torch.tensor([[[0.4, 0.6], [0.3, 0.7], [0.5, 0.5]]])
    yield case(
        p[:, :2], torch.tensor([[7]]), flags([1, 1]),
        "Three alignments collapse to the sentence 7: (7, 7), (7, blank) and (blank, 7). They add "
        "up to 0.6 * 0.7 + 0.6 * 0.3 + 0.4 * 0.7 = 0.88.",
    )  # fmt: skip
    yield case(
        distributions(1, 2, 3), torch.tensor([[7, 8]]), flags([1, 1]),
        "Between two different tokens, a path may skip the blank.",
    )  # fmt: skip
    yield case(
        p, torch.tensor([[7, 7]]), flags([1, 1, 1]),
        "Between two equal tokens the blank cannot be skipped, or they would merge.",
    )  # fmt: skip
    yield case(
        p, torch.tensor([[7, 0]]), flags([1, 1, 0]),
        "Stop at the row's last real slot, and in the last two states of its real tokens.",
    )  # fmt: skip
    for size in SIZES[::2]:
        rows = min(rows_for(size), 2)
        target = sentences(masks(rows, 1 + size // 3), words=2)
        needed = 2 * (target != PAD).sum(1) - 1
        slots = torch.arange(int(needed.max()) + 2) < (needed + torch.randint(3, (rows,)))[:, None]
        yield case(distributions(*slots.shape, 3), target, slots)
    yield case(
        distributions(1, 40, 3) / 1e10, sentences(masks(1, 8), 2), masks(1, 40),
        "Here there are too many alignments to list, and their probabilities are too small for a "
        "float. Fill the table slot by slot, and add with logsumexp or logaddexp.",
    )  # fmt: skip


def _fewer_than(limits: Tensor) -> Tensor:
    return torch.tensor([random.randrange(limit) for limit in limits.tolist()])


def any_nearest(function: Callable, expected: Tensor, real: Tensor, slots: Tensor) -> None:
    """Accept either neighbour of a slot that lands halfway between two."""
    expect(got := function(real, slots), expected, values=False)
    last_source, last_slot = (mask.sum(1, keepdim=True) - 1 for mask in (real, slots))
    halfway = (got + expected) * last_slot == 2 * torch.arange(slots.size(1)) * last_source
    expect(got, torch.where(halfway & slots & (last_slot > 0), got, expected))


def any_highest(
    function: Callable, expected: Tensor, counts: Tensor, slots: Tensor, priority: Tensor
) -> None:
    """Accept any choice among slots of equal priority."""
    expect(got := function(counts, slots, priority), expected, values=False)
    ours, theirs = (priority.masked_fill(~m, -torch.inf).sort().values for m in (got, expected))
    expect(got, got if torch.equal(ours, theirs) and not (got & ~slots).any() else expected)


ASSIGNMENT = Assignment(
    "glat",
    "GLAT: a whole translation in one pass",
    (
        Exercise(
            glancing.hamming, "How wrong was the guess?", 6, 10, hamming_cases,
            "Count the real slots where the guess and the target differ, in each row.",
        ),
        Exercise(
            glancing.glance_counts, "The glancing count", 6, 10, count_cases,
            "Multiply, round down, and return whole numbers.",
        ),
        Exercise(
            inputs.uniform_positions, "Uniform copy", 10, 20, position_cases,
            "The first slot copies the first source token, and the last slot the last.",
            judge=any_nearest,
        ),
        Exercise(
            ctc.collapse, "The CTC collapse", 10, 15, collapse_cases,
            "A slot goes if it is a blank or equals the slot before it. The rest stay in place.",
        ),
        Exercise(
            glancing.choose_slots, "Which slots to show", 12, 25, choice_cases,
            "argsort says which slot has each rank. You want the reverse: each slot's rank.",
            judge=any_highest,
        ),
        Exercise(
            model.unglanced_loss, "The GLM loss", 16, 30, loss_cases,
            "Take one mean over all the scored slots of the batch, not a mean of sentences' means.",
            trained_through=True,
        ),
        Exercise(
            ctc.sum_alignments, "Every alignment at once", 20, 60, alignment_cases,
            "A path starts in one of the first two states and ends in one of the last two. At "
            "each slot it stays, moves on by one, or skips a blank between different tokens.",
        ),
    ),
    {"PAD": PAD, "BLANK": BLANK},
)  # fmt: skip
