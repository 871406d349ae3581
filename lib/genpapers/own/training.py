"""From a user's examples to a finished folder: the steps that all three kinds of model share."""

import contextlib
import functools
import hashlib
import itertools
import logging
import re
import sys
import tempfile
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import nn
from tqdm import tqdm

from genpapers.backend import device, distributed, mapped
from genpapers.backend.device import Hardware
from genpapers.errors import UserError
from genpapers.models.transformer import Size
from genpapers.own import folder
from genpapers.own.corpus import SpooledCorpus, distinct
from genpapers.own.examples import Example, Skipped
from genpapers.own.lines import FileName
from genpapers.own.options import Options, Recipe
from genpapers.text.batches import Batches, Data
from genpapers.training import Schedule, fit, saving
from genpapers.training.loop import loss_of

Encoded = tuple[list[int], ...]  # an example's token ids, for each column of a batch
Reader = Callable[[Any, Skipped], Iterator[Example]]  # yields the examples of some files

VALIDATION_BATCHES = 32  # at the end; the checks on the way read fewer
SAMPLES = 5
MANY_UNKNOWN = 0.01  # the share of tokens from which they are worth a warning

log = logging.getLogger(__name__)


class Trainer(ABC):
    """What differs between the kinds of model. `learn` is called before any method below it.

    Attributes:
        tokenizer: its `serialised` form is saved with the model.
        settings: all that is needed, beside the size and the tokenizer, to use the model.
    """

    kind: ClassVar[str]
    columns: ClassVar[int] = 1
    coded: ClassVar[bool] = False  # whether an example starts with a code
    replay: ClassVar[bool] = False  # see `fit`

    recipe: Recipe
    tokenizer: Any
    settings: dict[str, Any]

    @abstractmethod
    def learn(self, corpus: SpooledCorpus, entries: int) -> None:
        """Learn the `tokenizer`, with about so many entries."""

    @abstractmethod
    def encode(self, examples: Iterable[Example], skipped: Skipped) -> Iterator[Encoded]:
        """Yield the rows that the model learns from."""

    @abstractmethod
    def build(self, size: Size) -> Any:
        """Return the model before training. Its `loss` takes a batch of those rows."""

    def network(self, model: Any) -> nn.Module:
        """Return the part of the trained model whose weights are saved: by default, all of it."""
        return model

    def unknown_share(self, rows: Iterable[Sequence[int]]) -> float:
        """Return the share of these tokens that the vocabulary lacks. Subwords spell anything."""
        return 0.0

    @torch.no_grad()
    def validation_loss(
        self,
        model: Any,
        valid: Sequence[Example],
        batch_tokens: int,
        most_batches: int,
        hardware: Hardware,
    ) -> float:
        """Return the mean loss of up to so many batches of the validation examples."""
        columns = list(zip(*self.encode(valid, Skipped()), strict=True))
        batches, total, tokens = Batches(columns, batch_tokens, seed=0), 0.0, 0
        state = hardware.random_state()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # a loss that hides words hides the same ones each time
            for rows in batches.rows(0, min(len(batches), most_batches)):
                inputs = (t.to(hardware.device) for t in (torch.ones(()), *batches.take(rows)))
                weight = batches.predictions(rows)
                total += weight * float(loss_of(model)(*inputs)["loss"])
                tokens += weight
        hardware.set_random_state(state)
        return total / tokens

    def score(
        self, model: Any, valid: Sequence[Example], loss: float, hardware: Hardware
    ) -> dict[str, float]:
        """Return the finished model's validation scores, beyond its loss."""
        return {}


@dataclass
class Prepared:
    """A training that is ready to start. Under torchrun, the first process sends it to the rest."""

    trainer: Trainer
    key: str
    size: Size
    schedule: Schedule
    columns: list[mapped.Mapped]
    valid: list[Example]
    resume_file: Path
    report: dict[str, Any]

    def validation_loss(self, model: Any, most_batches: int, hardware: Hardware) -> float:
        """Return the trainer's validation loss, in batches that fit where those of training do."""
        batch_tokens = max(self.schedule.batch_tokens // self.schedule.parts, 1)
        return self.trainer.validation_loss(model, self.valid, batch_tokens, most_batches, hardware)


def train(
    trainer: Trainer, read: Reader, files: Any, valid: Any, out: FileName, options: Options
) -> dict[str, Any]:
    """Train a model into the folder `out`, going on from a broken-off run; return its report.

    Args:
        read: yields the examples of `files`, and of `valid` unless that is None.
    """
    out, hardware = Path(out).expanduser(), device.choose(options.device, options.precision)
    with contextlib.ExitStack() as held:
        prepare = functools.partial(
            _prepare, trainer, read, files, valid, out, options, hardware, held
        )
        if isinstance(prepared := distributed.by_first(prepare), dict):
            return prepared
        trainer, schedule = prepared.trainer, prepared.schedule
        batches = Batches(prepared.columns, schedule.batch_tokens, options.seed)
        torch.manual_seed(options.seed)
        model = trainer.build(prepared.size)
        steps = schedule.steps or schedule.epochs * len(batches)
        prepared.report["epochs"] = round(steps / len(batches), 3)
        log.info("Training for %s steps, %g epochs, on %s", f"{steps:,}", prepared.report["epochs"],
                 hardware.describe())  # fmt: skip
        if schedule.steps:
            log.warning("To finish in minutes, this reads only part of the text. Set --epochs.")

        def check() -> dict[str, Any]:
            most_batches = min(1 + steps // 200, VALIDATION_BATCHES)
            value = prepared.validation_loss(model, most_batches, hardware)
            with tqdm.external_write_mode(file=sys.stderr):
                log.info("Validation loss %.3f", value)
            return {"loss": round(value, 4)}

        history = fit(
            model,
            Data(prepared.columns),
            schedule,
            seed=options.seed,
            hardware=hardware,
            resume_file=prepared.resume_file,
            label=f"the {trainer.kind}",
            check=check if prepared.valid else None,
            replay=trainer.replay,
        )
        prepared.report |= history.summary(model)
        return distributed.by_first(lambda: _finish(prepared, model, hardware, out))


def _prepare(
    trainer: Trainer,
    read: Reader,
    files: Any,
    valid_files: Any,
    out: Path,
    options: Options,
    hardware: Hardware,
    held: contextlib.ExitStack,
) -> Prepared | dict[str, Any]:
    """Claim the folder until `held` closes. Return a training, or a reused model's report."""
    skipped = Skipped()
    examples = _start_reading(read, files, skipped)
    given, not_validated = None, Skipped()
    if valid_files is not None:
        valid_examples = _start_reading(read, valid_files, not_validated)
        given = distinct(valid_examples, trainer.coded, not_validated)
    work = held.enter_context(folder.claimed(out))
    if not (options.overwrite or options.reuse):
        folder.refuse_to_overwrite(out)
    with tempfile.TemporaryFile(dir=work) as spool:
        corpus = SpooledCorpus(examples, spool, coded=trainer.coded, hold_out=given is None)
        # Neither the encoding nor the hardware says what model is wanted.
        wanted = replace(
            options, device="", precision="", encoding="", overwrite=False, reuse=False
        )
        key = _key(corpus.digest, given and [texts for _, texts in given], trainer.settings, wanted)
        if options.reuse and (finished := folder.finished_report(out, key)):
            folder.copy_report(out, finished)
            return finished
        if not options.overwrite:
            folder.refuse_to_overwrite(out)
        trainer.learn(corpus, options.vocabulary or trainer.recipe.vocabulary)
        paths = [work / f"column-{index}" for index in range(trainer.columns)]
        columns = mapped.write_columns(paths, trainer.encode(corpus.training(), skipped))
        valid = given or distinct(corpus.held_out(), trainer.coded, not_validated)
        overlap = corpus.overlap(given) if given else 0
        held_out = 0 if given else sum(1 for _ in corpus.held_out())
        shown = valid[:SAMPLES] or list(itertools.islice(corpus.training(), SAMPLES))

    log.info("Read %s examples, and held out %s of them", f"{corpus.count:,}", f"{held_out:,}")
    if not len(columns[0]):
        raise UserError(" ".join(["Nothing is left to learn from.", *skipped.describe()]))
    for sentence in skipped.describe():
        log.warning(sentence)
    if not (valid_rows := list(trainer.encode(valid, not_validated))):
        log.warning("There is no text to validate on.")
        valid = []
    for sentence in not_validated.describe():
        log.warning("Validation: %s", sentence)
    size, schedule = trainer.recipe.for_corpus(options, max(map(_count_tokens, columns)))
    # The state of another kind of device's random generator could not be restored.
    device_type = hardware.device.partition(":")[0]
    state = _key(key, trainer.tokenizer.serialised, size, schedule, device_type)
    resume_file = work / f"resume-{state}.safetensors"
    for other in sorted(set(work.glob("resume-*")) - {resume_file}):
        log.warning("%s is from other text, settings or hardware, and is left alone.", other)
    validating = Counter(texts[0] for _, texts in valid)
    report: dict[str, Any] = {
        "examples": corpus.count,
        "held_out": held_out,
        "skipped": dict(skipped.counts),
        "sha256": corpus.digest,
        "settings": trainer.settings | {"size": asdict(size), "schedule": asdict(schedule)},
        "seed": options.seed,
        "samples": [list(texts) for _, texts in shown],
        "codes": {
            code: {"examples": corpus.code_counts[code], "validation": validating[code]}
            for code in corpus.codes
        },
        "validation_overlap": overlap,
        "unknown_share": {
            "training": round(trainer.unknown_share(columns[0]), 4),
            "validation": round(trainer.unknown_share(row[0] for row in valid_rows), 4),
        },
    }
    for code, counts in report["codes"].items():
        log.info("Code %s: read %d, validating on %d", code, *counts.values())
    report["warnings"] = _warnings(report)
    for sentence in report["warnings"]:
        log.warning(sentence)
    return Prepared(trainer, key, size, schedule, columns, valid, resume_file, report)


def _finish(prepared: Prepared, model: Any, hardware: Hardware, out: Path) -> dict[str, Any]:
    trainer, scores = prepared.trainer, {}
    if prepared.valid:
        loss = prepared.validation_loss(model, VALIDATION_BATCHES, hardware)
        scores = {"loss": loss} | trainer.score(model, prepared.valid, loss, hardware)
        log.info("On validation: %s", ", ".join(f"{name} {x:.2f}" for name, x in scores.items()))
    report = prepared.report | {"validation": {name: round(x, 4) for name, x in scores.items()}}
    settings = {
        "kind": trainer.kind,
        "key": prepared.key,
        "size": asdict(prepared.size),
        "report": report,
    }
    network, vocabulary = trainer.network(model), trainer.tokenizer.serialised
    saving.save(out / folder.MODEL, network, vocabulary, trainer.settings | settings)
    (out / folder.REPORT).unlink(missing_ok=True)  # that of the model which was replaced
    prepared.resume_file.unlink(missing_ok=True)
    folder.copy_report(out, report)
    return report


def _warnings(report: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each thing in a report that could make its scores mislead."""
    spellings = defaultdict(list)
    for code in report["codes"]:
        spellings[_skeleton(code)].append(code)
    sentences = [
        f"The codes {' and '.join(map(repr, alike))} are nearly the same, and are learnt apart."
        for alike in spellings.values()
        if len(alike) > 1
    ]
    if unchecked := [code for code, counts in report["codes"].items() if not counts["validation"]]:
        sentences.append(f"No text validates these codes: {', '.join(unchecked)}.")
    if overlap := report["validation_overlap"]:
        sentences.append(
            f"The training text holds {overlap:,} of the validation examples, so the scores will "
            f"look better than they are."
        )
    if max((unknown := report["unknown_share"]).values()) >= MANY_UNKNOWN:
        sentences.append(
            f"Unknown tokens, which cannot be written: {unknown['training']:.1%} of the training "
            f"text and {unknown['validation']:.1%} of the validation text. More text or a larger "
            f"vocabulary leaves fewer."
        )
    return sentences


def _skeleton(code: str) -> str:
    """Return a name without its case, accents, separators and plural ending.

    >>> _skeleton("Sci-Fi Cafés") == _skeleton("scifi_cafe"), _skeleton("-1") == _skeleton("1")
    (True, False)
    """
    letters = unicodedata.normalize("NFKD", code.casefold())
    return re.sub(r"[\s_\u0300-\u036f\u200b-\u200f]|[-./](?!\d)|s$", "", letters)


def _start_reading(read: Reader, files: Any, skipped: Skipped) -> Iterator[Example]:
    """Read the first example at once, so that a wrong file is refused before any folder is made."""
    examples = read(files, skipped)
    if (first := next(examples, None)) is None:
        names = files if isinstance(files, tuple | list) else [files]
        message = f"There is no example in {' and '.join(map(str, names))}."
        raise UserError(" ".join([message, *skipped.describe()]))
    return itertools.chain([first], examples)


def _count_tokens(column: mapped.Mapped) -> int:
    rows, block = range(len(column)), mapped.BLOCK_ROWS
    return sum(int(column.lengths(rows[at : at + block]).sum()) for at in rows[::block])


def _key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
