"""From a user's examples to a finished folder: the steps that all three kinds of model share."""

import contextlib
import functools
import hashlib
import itertools
import logging
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from genpapers.backend import device, distributed, mapped
from genpapers.backend.device import Hardware
from genpapers.errors import UserError
from genpapers.models.transformer import Size
from genpapers.own import folder, validation
from genpapers.own.corpus import Corpus
from genpapers.own.examples import Example, Skipped
from genpapers.own.lines import File
from genpapers.own.options import Options
from genpapers.own.task import Task
from genpapers.text.batches import Batches, Data
from genpapers.training import Schedule, fit

VALIDATION_BATCHES = 32  # at the end; the checks on the way read fewer
SAMPLES = 5

log = logging.getLogger(__name__)


@dataclass
class Plan:
    """A training that is ready to start. Under torchrun, the first process sends it to the rest."""

    task: Task
    key: str
    vocabulary: bytes
    size: Size
    schedule: Schedule
    columns: list[mapped.Mapped]
    valid: list[Example]
    resume_file: Path
    report: dict[str, Any]

    def validation_loss(self, model: Any, most_batches: int, hardware: Hardware) -> float:
        """Return the task's validation loss, in batches that fit where those of training do."""
        batch_tokens = max(self.schedule.batch_tokens // self.schedule.parts, 1)
        return self.task.validation_loss(model, self.valid, batch_tokens, most_batches, hardware)


def train(task: Task, files: Any, valid: Any, out: File, options: Options) -> dict[str, Any]:
    """Train a model into the folder `out`, going on from a broken-off run; return its report."""
    out, hardware = Path(out).expanduser(), device.choose(options.device, options.precision)
    with contextlib.ExitStack() as held:
        prepare = functools.partial(_prepare, task, files, valid, out, options, hardware, held)
        if isinstance(plan := distributed.by_first(prepare), dict):
            return plan
        task, schedule = plan.task, plan.schedule
        batches = Batches(plan.columns, schedule.batch_tokens, options.seed)
        torch.manual_seed(options.seed)
        model = task.build(plan.size)
        steps = schedule.steps or schedule.epochs * len(batches)
        plan.report["epochs"] = round(steps / len(batches), 3)
        log.info("Training for %s steps, %g epochs, on %s", f"{steps:,}", plan.report["epochs"],
                 hardware.describe())  # fmt: skip
        if schedule.steps:
            log.warning("To finish in minutes, this reads only part of the text. Set --epochs.")

        def check() -> dict[str, Any]:
            value = plan.validation_loss(model, min(1 + steps // 200, VALIDATION_BATCHES), hardware)
            with tqdm.external_write_mode(file=sys.stderr):
                log.info("Validation loss %.3f", value)
            return {"loss": round(value, 4)}

        history = fit(
            model,
            Data(plan.columns),
            schedule,
            seed=options.seed,
            hardware=hardware,
            resume_file=plan.resume_file,
            label=f"the {task.kind}",
            check=check if plan.valid else None,
            replay=task.replay,
        )
        plan.report |= history.summary(model)
        return distributed.by_first(lambda: _finish(plan, model, hardware, out))


def _prepare(
    task: Task,
    files: Any,
    valid_files: Any,
    out: Path,
    options: Options,
    hardware: Hardware,
    held: contextlib.ExitStack,
) -> Plan | dict[str, Any]:
    """Claim the folder until `held` closes. Return a plan, or the report of a model to reuse."""
    skipped = Skipped()
    examples = _start_reading(task, files, options.encoding, skipped)
    given, not_validated = None, Skipped()
    if valid_files is not None:
        valid_examples = _start_reading(task, valid_files, options.encoding, not_validated)
        given = validation.distinct(valid_examples, task.coded, not_validated)
    work = held.enter_context(folder.claimed(out))
    if not (options.overwrite or options.reuse):
        folder.refuse_to_overwrite(out)
    with tempfile.TemporaryFile(dir=work) as spool:
        corpus = Corpus(examples, spool, coded=task.coded, hold_out=given is None)
        # Neither the encoding nor the hardware says what model is wanted.
        wanted = replace(
            options, device="", precision="", encoding="", overwrite=False, reuse=False
        )
        key = _key(corpus.digest, given and [texts for _, texts in given], task.settings, wanted)
        if options.reuse and (finished := folder.finished_report(out, key)):
            folder.copy_report(out, finished)
            return finished
        if not options.overwrite:
            folder.refuse_to_overwrite(out)
        vocabulary = task.learn(corpus, options.vocabulary or task.recipe.vocabulary)
        paths = [work / f"column-{index}" for index in range(task.columns)]
        columns = mapped.write_columns(paths, task.encode(corpus.training(), skipped))
        valid = given or validation.distinct(corpus.held_out(), task.coded, not_validated)
        overlap = corpus.overlap(given) if given else 0
        held_out = 0 if given else sum(1 for _ in corpus.held_out())
        shown = valid[:SAMPLES] or list(itertools.islice(corpus.training(), SAMPLES))

    log.info("Read %s examples, and held out %s of them", f"{corpus.count:,}", f"{held_out:,}")
    if not len(columns[0]):
        raise UserError(" ".join(["Nothing is left to learn from.", *skipped.describe()]))
    for sentence in skipped.describe():
        log.warning(sentence)
    if not (valid_rows := list(task.encode(valid, not_validated))):
        log.warning("There is no text to validate on.")
        valid = []
    for sentence in not_validated.describe():
        log.warning("Validation: %s", sentence)
    size, schedule = task.recipe.fit(options, max(map(_count_tokens, columns)))
    # The state of another kind of device's random generator could not be restored.
    state = _key(key, vocabulary, size, schedule, hardware.device.partition(":")[0])
    resume_file = work / f"resume-{state}.safetensors"
    for other in sorted(set(work.glob("resume-*")) - {resume_file}):
        log.warning("%s is from other text, settings or hardware, and is left alone.", other)
    report: dict[str, Any] = {
        "examples": corpus.count,
        "held_out": held_out,
        "skipped": dict(skipped.counts),
        "sha256": corpus.digest,
        "settings": task.settings | {"size": asdict(size), "schedule": asdict(schedule)},
        "seed": options.seed,
        "samples": [list(texts) for _, texts in shown],
        "codes": validation.count_codes(corpus.code_counts, valid),
        "validation_overlap": overlap,
        "unknown_share": {
            "training": round(task.unknown_share(columns[0]), 4),
            "validation": round(task.unknown_share(row[0] for row in valid_rows), 4),
        },
    }
    for code, counts in report["codes"].items():
        log.info("Code %s: read %d, validating on %d", code, *counts.values())
    report["warnings"] = validation.warnings(report)
    for sentence in report["warnings"]:
        log.warning(sentence)
    return Plan(task, key, vocabulary, size, schedule, columns, valid, resume_file, report)


def _finish(plan: Plan, model: Any, hardware: Hardware, out: Path) -> dict[str, Any]:
    task, scores = plan.task, {}
    if plan.valid:
        loss = plan.validation_loss(model, VALIDATION_BATCHES, hardware)
        scores = {"loss": loss} | task.score(model, plan.valid, loss, hardware)
        log.info("On validation: %s", ", ".join(f"{name} {x:.2f}" for name, x in scores.items()))
    report = plan.report | {"validation": {name: round(x, 4) for name, x in scores.items()}}
    settings = {"kind": task.kind, "key": plan.key, "size": asdict(plan.size), "report": report}
    folder.save(out, task.network(model), plan.vocabulary, task.settings | settings)
    plan.resume_file.unlink(missing_ok=True)
    folder.copy_report(out, report)
    return report


def _start_reading(task: Task, files: Any, encoding: str, skipped: Skipped) -> Iterator[Example]:
    """Read the first example at once, so that a wrong file is refused before any folder is made."""
    examples = task.read(files, encoding, skipped)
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
