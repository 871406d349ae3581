"""The exercises on decoding, with their cases."""

import random
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from genpapers.course.exercise import (
    SIZES,
    Assignment,
    Case,
    Exercise,
    distributions,
    logs,
    numbers,
    rows_for,
)
from genpapers.course.values import Mistake, expect, expect_chances, show
from genpapers.decoding import pointer
from genpapers.search import beam, rules, sampling

OUT = -torch.inf


def temperature_cases() -> Iterator[Case]:
    yield Case(
        logs([0.8, 0.2]), 2.0,
        hint="Halving a logarithm takes a square root. The odds of 4 to 1 become 2 to 1, so the "
        "probabilities become 2/3 and 1/3.",
    )  # fmt: skip
    yield Case(torch.tensor([[1.0, 2.0, 0.0]]), 0.5, hint="Below 1, the gaps between logits grow.")
    yield Case(
        torch.tensor([[1.0, 2.0, -1.0], [0.0, -3.0, -2.0]]), 0.0,
        hint="You cannot divide by zero. In the limit, each row keeps its best token alone.",
    )  # fmt: skip
    yield Case(
        torch.tensor([[1.0, OUT, 3.0]]), torch.inf,
        hint="A token that is out stays out, and -inf / inf is NaN. The others become equal.",
    )  # fmt: skip
    for size in SIZES:
        yield Case(
            _some_out(numbers(rows_for(size), size)), random.choice([0.3, 0.7, 1.0, 1.5, 4.0])
        )


def draw_cases() -> Iterator[Case]:
    def case(weights: Tensor, hint: str = "") -> Case:
        return Case(weights, torch.Generator().manual_seed(random.getrandbits(32)), hint=hint)

    yield case(
        torch.tensor([[0.25, 0.0, 0.75]]),
        "The running totals are 0.25, 0.25 and 1. A point up to 0.25 gives column 0, and a later "
        "one gives column 2; column 1 is never the first to reach it. One call in four gives 0.",
    )
    yield case(torch.tensor([[1.0, 3.0]]), "The weights need not add up to 1.")
    yield case(torch.tensor([[0.1, 0.1, 0.0], [0.0, 4.0, 1.0]]), "Each row has its own total.")
    for size in (3, 5):
        yield case(distributions(1, size))


def top_k_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[1.0, 3.0, 0.0, 2.0]]), 2,
        hint="The two largest logits are 3 and 2. They stay where they are, and the rest go out.",
    )  # fmt: skip
    yield Case(torch.tensor([[-1.0, -3.0], [5.0, 7.0]]), 1, hint="k = 1 is greedy, in each row.")
    yield Case(
        torch.tensor([[2.0, 1.0, 1.0, 0.0]]), 2,
        hint="Two tokens tie for second place, and both stay. Compare with the k-th value.",
    )  # fmt: skip
    yield Case(torch.tensor([[1.0, 2.0]]), 5, hint="A k above the vocabulary's size keeps it all.")
    for size in SIZES:
        yield Case(_some_out(numbers(rows_for(size), size)), random.randint(1, size))


def nucleus_cases() -> Iterator[Case]:
    yield Case(
        logs([0.15, 0.5, 0.05, 0.3]), 0.7,
        hint="The likeliest token has 0.5, which is short of 0.7. The next brings the mass to "
        "0.8, so it stays too: the token that crosses p is in.",
    )  # fmt: skip
    yield Case(logs([0.1, 0.9]), 0.0, hint="However small p is, the likeliest token stays.")
    yield Case(
        torch.tensor([[1.0, OUT, 0.0, -1.0]]), 0.8,
        hint="These are logits, as top_k might leave them. The mass is that of their softmax.",
    )  # fmt: skip
    yield Case(
        torch.zeros(1, 4), 0.6,
        hint="Three tokens reach 0.6, so exactly three stay, though the fourth ties with them.",
    )  # fmt: skip
    yield Case(
        torch.tensor([[0.0, -20.0, -25.0]]), 1.0,
        hint="At p = 1 everything stays, though rounding makes the sum reach 1 early.",
    )  # fmt: skip
    for size in SIZES:
        logits = _some_out(numbers(rows_for(size), size, low=-2, high=2))
        masses = logits.softmax(-1).sort(descending=True).values.cumsum(-1)
        clear = [p / 100 for p in range(10, 100) if (masses - p / 100).abs().min() > 1e-3]
        yield Case(logits, random.choice(clear))  # so that rounding cannot decide


def beam_step_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[-1.0, -2.0]]), torch.tensor([[[-3.0, -0.5, -1.0], [-0.2, -4.0, -2.5]]]), 3,
        hint="The first prefix gives the totals -4, -1.5 and -2, and the second -2.2, -6 and "
        "-4.5. The best two both extend the first prefix, though the second has the likeliest "
        "token of all.",
    )  # fmt: skip
    yield Case(
        torch.tensor([[0.0]]), torch.tensor([[[-2.0, -0.5, -1.0]]]), 2,
        hint="At the first step there is one prefix, and more than one candidate is wanted.",
    )  # fmt: skip
    yield Case(
        torch.tensor([[-3.0, OUT]]), torch.tensor([[[-1.0, -2.0], [-0.1, -0.2]]]), 2,
        hint="A spare prefix has a total of -inf, and so has all that extends it.",
    )  # fmt: skip
    for size in SIZES:
        rows, prefixes = rows_for(size), random.randint(2, 3)
        totals, log_probs = numbers(rows, prefixes, high=0), numbers(rows, prefixes, size, high=0)
        yield Case(totals, log_probs, random.randint(1, prefixes * size))


def mix_cases() -> Iterator[Case]:
    p_vocab, p_gen = torch.tensor([[0.5, 0.3, 0.2]]), torch.tensor([[0.8]])
    yield Case(
        p_vocab, torch.tensor([[0.25, 0.75]]), p_gen, torch.tensor([[1, 4]]),
        hint="V is 3. Word 1 may be written or copied: 0.8 * 0.3 + 0.2 * 0.25 = 0.29. The unknown "
        "word at position 1 has the id 3 + 1, and can only be copied: 0.2 * 0.75 = 0.15.",
    )  # fmt: skip
    yield Case(
        p_vocab, torch.tensor([[0.25, 0.75]]), p_gen, torch.tensor([[1, 1]]),
        hint="Word 1 is in the source twice, so add both weights. x[ids] += a keeps only one.",
    )  # fmt: skip
    for size in SIZES:
        rows, vocabulary = rows_for(size), random.randint(2, 5)
        source = torch.randint(vocabulary, (rows, size))
        for row in source:  # an unknown word, which may come again later
            positions = sorted(random.sample(range(size), random.randint(1, 2)))
            row[positions] = vocabulary + positions[0]
        p_gen = numbers(rows, 1, low=0, high=1)
        yield Case(distributions(rows, vocabulary), distributions(rows, size), p_gen, source)


def coverage_cases() -> Iterator[Case]:
    yield Case(
        torch.tensor([[[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]]]),
        hint="Nothing is covered at first, so step 0 costs 0. Step 1 meets the coverage (0.9, 0.1) "
        "and costs 0.4 + 0.1. Step 2 meets (1.3, 0.7) and costs 0.2 + 0.7.",
    )
    for size in SIZES:
        yield Case(distributions(rows_for(size), random.randint(2, 4), size))


def _some_out(logits: Tensor) -> Tensor:
    """Put a token out in some rows, as an earlier rule may have done."""
    for row in logits:
        if len(row) > 2 and random.random() < 0.3:
            row[random.randrange(len(row))] = OUT
    return logits


def same_distribution(function: Callable, expected: Tensor, logits: Tensor, setting: Any) -> None:
    """Accept any logits with the right softmax."""
    expect(got := function(logits, setting), expected, values=False)
    _expect_softmax(got, expected)


def same_but_for_ties(function: Callable, expected: Tensor, logits: Tensor, p: float) -> None:
    """Accept any choice among equally likely tokens."""
    expect(got := function(logits, p), expected, values=False)
    chosen = logits.masked_fill(got.double().softmax(-1) == 0, OUT)
    as_good = torch.equal(chosen.sort().values, expected.sort().values)
    _expect_softmax(got, chosen if as_good else expected)


def _expect_softmax(got: Tensor, expected: Tensor) -> None:
    got_shares, expected_shares = got.double().softmax(-1), expected.double().softmax(-1)
    wrong = ~torch.isclose(got_shares, expected_shares, rtol=1e-3, atol=0)
    if wrong.any():
        misplaced = (got_shares > 0) != (expected_shares > 0)
        problem = (
            f"The wrong tokens stay, first at {misplaced.nonzero()[0].tolist()}."
            if misplaced.any()
            else f"The softmax is first wrong at {wrong.nonzero()[0].tolist()}."
        )
        raise Mistake(problem, _with_softmax(expected), _with_softmax(got))


def _with_softmax(logits: Tensor) -> str:
    """Show logits and their softmax, in significant digits, so that a tiny share is not 0."""
    return f"{show(logits)}\nwhose softmax is\n{show(logits.double().softmax(-1).tolist())}"


def in_proportion(function: Callable, expected: Tensor, weights: Tensor, generator: Any) -> None:
    """Accept any way of drawing that gives each column its share."""

    def draw(batch: Tensor) -> list[str]:
        fresh = torch.Generator().manual_seed(random.getrandbits(32))
        got = function(batch, fresh)
        expect(got, batch.new_zeros(len(batch), dtype=torch.long), values=False)
        return [f"column {column}" for column in got.tolist()]

    expect(function(weights, generator), expected, values=False)
    shares = (weights / weights.sum(1, keepdim=True)).tolist()
    expect_chances(draw, weights, [{f"column {c}": p for c, p in enumerate(r)} for r in shares])


def any_best(
    function: Callable, expected: Any, totals: Tensor, log_probs: Tensor, count: int
) -> None:
    """Accept candidates that tie in any order."""
    expect(got := function(totals, log_probs, count), expected, values=False)
    sums, parents, tokens = got
    _, prefixes, vocabulary = log_probs.shape
    if ((parents >= 0) & (parents < prefixes) & (tokens >= 0) & (tokens < vocabulary)).all():
        rows = torch.arange(len(totals))[:, None]
        named = totals[rows, parents] + log_probs[rows, parents, tokens]
        different = (parents * vocabulary + tokens).sort().values.diff().all()
        if different and torch.allclose(named, expected[0], atol=1e-4):
            expected = (expected[0], parents, tokens)
    expect((sums, parents, tokens), expected)


ASSIGNMENT = Assignment(
    "decoding",
    "Decoding: from probabilities to a sentence",
    (
        Exercise(
            rules.temperature, "Temperature", 8, 15, temperature_cases,
            "Divide the logits by t, not the probabilities. A token that is out stays out.",
            judge=same_distribution,
        ),
        Exercise(
            sampling.draw, "Drawing a token", 8, 15, draw_cases,
            "A column's chance is its weight over its row's total. Each row needs its own draw.",
            judge=in_proportion,
        ),
        Exercise(
            rules.top_k, "Top-k", 10, 15, top_k_cases,
            "Find each row's k-th largest logit, and put out all that lies below it.",
            judge=same_distribution,
        ),
        Exercise(
            pointer.coverage_loss, "The coverage loss", 10, 20, coverage_cases,
            "The coverage at step t adds up all the steps before t, and not t itself.",
            trained_through=True,
        ),
        Exercise(
            pointer.mix, "The copy distribution", 12, 25, mix_cases,
            "Each row has its own p_gen and its own source, and must add up to 1.",
        ),
        Exercise(
            rules.nucleus, "The nucleus", 16, 35, nucleus_cases,
            "A token stays if those likelier than it have not yet reached p. After sorting, "
            "remember to put the tokens back in their own columns.",
            judge=same_but_for_ties,
        ),
        Exercise(
            beam.beam_step, "A step of beam search", 16, 35, beam_step_cases,
            "Rank all of a sentence's prefixes * vocabulary candidates together, apart from the "
            "other sentences'. divmod turns a flat index back into a prefix and a token.",
            judge=any_best,
        ),
    ),
)  # fmt: skip
