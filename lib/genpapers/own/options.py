"""What a user may set for a training, and how the rest follows from the amount of text."""

import math
from dataclasses import dataclass, replace

from genpapers.errors import UserError
from genpapers.models.transformer import Size
from genpapers.training.loop import Schedule

SIZES = ("tiny", "small", "large")
ENOUGH_STEPS = 400  # a short training gets smaller batches, so as to take about so many steps
SMALLEST_BATCH = 256


@dataclass(frozen=True)
class Options:
    """The settings that all three trainings share. None means: as the size's `Recipe` says.

    Attributes:
        size: "tiny" for a trial, "small" for a laptop, or "large" for a GPU.
        vocabulary: the most subwords, words or characters.
        accumulate: compute each batch in so many parts, to save memory.
        overwrite: replace a finished model, once the new one is finished.
        reuse: if the folder holds this very training, finished, return its report at once.
    """

    epochs: int | None = None
    size: str = "small"
    rate: float | None = None
    batch_tokens: int | None = None
    vocabulary: int | None = None
    accumulate: int = 1
    seed: int = 1
    device: str = "auto"
    precision: str = "auto"
    encoding: str = "utf-8"
    overwrite: bool = False
    reuse: bool = False

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise UserError(f"Unknown size {self.size!r}. Choose from: {', '.join(SIZES)}.")
        for name in ("epochs", "batch_tokens", "vocabulary", "accumulate"):
            check_range(name, getattr(self, name), 1, 1_000_000)
        check_seed(self.seed)
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise UserError(f"--rate must be a number above 0; got {self.rate!r}.")


@dataclass(frozen=True)
class Recipe:
    """The defaults for one kind of model at one size.

    Attributes:
        tokens: how many a training reads in all, unless it is given a number of epochs.
        most_epochs: more would only teach a small corpus by heart.
    """

    size: Size
    vocabulary: int
    rate: float
    batch_tokens: int
    tokens: int
    most_epochs: int
    weight_decay: float = 0.1

    def for_corpus(self, options: Options, corpus_tokens: int) -> tuple[Size, Schedule]:
        """Return the network and the schedule for a corpus. A large one is read only in part.

        >>> recipe = Recipe(Size(8, 1, 8, 1, 1), 100, 0.01, 2000, tokens=10**6, most_epochs=30)
        >>> schedules = [recipe.for_corpus(Options(), n)[1] for n in (10**4, 300_000, 10**8)]
        >>> [(each.epochs, each.batch_tokens, each.steps) for each in schedules]
        [(30, 750, None), (3, 2000, None), (1, 2000, 500)]
        """
        epochs = options.epochs or min(max(round(self.tokens / corpus_tokens), 1), self.most_epochs)
        batch = max(epochs * corpus_tokens // ENOUGH_STEPS, SMALLEST_BATCH)
        batch = options.batch_tokens or min(batch, self.batch_tokens)
        in_part = options.epochs is None and corpus_tokens > 2 * self.tokens
        schedule = Schedule(
            epochs,
            batch,
            options.rate or self.rate,
            self.weight_decay,
            parts=options.accumulate,
            steps=math.ceil(self.tokens / batch) if in_part else None,
        )
        # Dropout slows learning, and pays only once the model has seen its examples often.
        dropout = max(self.size.dropout, 0.1 * (epochs > 6))
        return replace(self.size, dropout=dropout), schedule


def check_range(name: str, value: int | None, least: int, most: int) -> None:
    """Refuse a setting that is given, and is not a whole number within these bounds."""
    if value is not None and not (isinstance(value, int) and least <= value <= most):
        raise UserError(
            f"--{name.replace('_', '-')} must be a whole number from {least} to {most:,}; "
            f"got {value!r}."
        )


def check_seed(seed: int) -> None:
    """Refuse a seed that a generator would not take."""
    check_range("seed", seed, 0, 2**31 - 1)
