"""A key changes with every definition that its job can run, and with nothing else."""

import functools
import json
import os
import random
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

from genpapers.backend.device import Hardware
from genpapers.cli.papers import PAPERS
from genpapers.errors import UserError
from genpapers.files import PACKAGE
from genpapers.metrics import timing
from genpapers.runs.fingerprint import BOOKKEEPING, code_behind, fingerprint
from genpapers.runs.job import with_needs


def jobs_of(paper, **given):
    parameters = paper.check({"experiments": "all", **given})
    plans = (each.plan(parameters, Hardware(), True) for each in paper.experiments.values())
    return with_needs([row.job for plan in plans for row in plan.rows])


def demo_keys():
    return [
        [paper.name, job.kind, job.trains and job.name, job.key]
        for paper in PAPERS
        for job in jobs_of(paper)
    ]


def redone_after(tmp_path, *edits):
    """Return the paper, kind and any model's name of each demo job whose key these edits change."""
    copy = shutil.copytree(PACKAGE, tmp_path / "lib" / "genpapers")
    shutil.copytree(PACKAGE.parents[1] / "data" / "published", tmp_path / "data" / "published")
    for file in (PACKAGE.parents[1] / "data").glob("*.json"):
        shutil.copy(file, tmp_path / "data")
    for old, new in edits:
        [path] = [path for path in copy.rglob("*.py") if old in path.read_text("utf-8")]
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    script = f"import json, runpy; print(json.dumps(runpy.run_path({__file__!r})['demo_keys']()))"
    environment = os.environ | {"PYTHONPATH": str(copy.parent), "PYTHONHASHSEED": "7"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert not done.returncode, done.stderr.decode()
    pairs = zip(demo_keys(), json.loads(done.stdout), strict=True)
    return {tuple(before[:3]) for before, after in pairs if before != after}


def test_words_and_layout_change_no_key(tmp_path):
    assert not redone_after(
        tmp_path,
        ("tokens; the limit is {MAX_POSITIONS}.", "tokens {inputs.shape}, which is too many."),
        ('"Resuming %s at step %d of %d"', '"Going on with %s from step %d of %d"'),
        ("Decode twice:", "Two passes:"),
        ("def make_slots(", "def unused():\n    pass\n\n\n# a comment\ndef make_slots("),
    )


def test_a_search_or_a_metric_retrains_nothing(tmp_path):
    redone = redone_after(
        tmp_path, ("alpha: float = 1.0,", "alpha: float = 0.6,"), ("ROUNDS = 3", "ROUNDS = 5")
    )
    assert {("glat", "Evaluation", False), ("glat", "Timing", False)} <= redone
    # All but the models that learn from a search's outputs, or whose learning curve is of them.
    models = {(kind, name) for _, kind, name in redone if name and "distilled" not in name}
    assert {kind for kind, _ in models} <= {"WriterTraining"}


def test_a_loss_retrains_only_the_models_that_have_it(tmp_path):
    redone = redone_after(tmp_path, ("LENGTH_LOSS_WEIGHT = 0.1", "LENGTH_LOSS_WEIGHT = 0.2"))
    assert ("glat", "Training", "glat") in redone
    assert {paper for paper, _, _ in redone} == {"glat"}
    assert not {"at", "ctc", "glat_ctc"} & {name for _, _, name in redone}


def from_cell(source):
    namespace = {
        "__name__": "__main__",
        "torch": torch,
        "functools": functools,
        "dataclass": dataclass,
    }
    exec(source, namespace)
    return fingerprint(namespace["rule"], "apply")


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ("def rule(x): return x + 1", "1", "2"),
        ("def rule(x): return x + 1", "+", "-"),
        ("def rule(x): return round(x, ndigits=1)", "ndigits", "digits"),
        ("def rule(x, scale=1): return x * scale", "1", "2"),
        ("def rule(x, *, scale=1): return x * scale", "1", "2"),
        ("def rule(x): return x * SCALE\nSCALE = 1", "1", "2"),
        ("def rule(x): return x * TABLE\nTABLE = torch.ones(1000); TABLE[500] = 3", "3", "4"),
        ("def rule(x): return [helper(y) for y in x]\ndef helper(y): return 1", "1", "2"),
        ("rule = (lambda scale: lambda x: x * scale)(1)", "1", "2"),
        ("import functools\nrule = functools.partial(max, 1)", "1", "2"),
        ("@torch.no_grad()\ndef rule(x): return x + 1", "1", "2"),
        ("import functools\n@functools.cache\ndef rule(x): return x + 1", "1", "2"),
        ("def rule(x):\n if x < 1: raise ValueError('no')\n return x", "1", "2"),
        ("def rule(x):\n if x: x += 1\n x *= 2\n return x", " 1\n x", " 1; x"),
        ("from math import log\ndef rule(x): return log(x + 1)", "1", "2"),
        ("from math import cos as f\ndef rule(x): return f(x)", "cos", "sin"),
        ("class rule(torch.nn.Module):\n def forward(self, x): return x + 1", "1", "2"),
        ("class A:\n def apply(self): return 1\nclass rule(A): pass", "1", "2"),
        ("class rule:\n @property\n def k(s): return 1\n def apply(s): return s.k", "1", "2"),
        ("class rule:\n K = 1\n def apply(self): return getattr(self, 'K')", "1", "2"),
        ("class A:\n def apply(self): return self.k\nrule = A(); rule.k = 1", "1", "2"),
        ("class A:\n def cosine(self): return 1\nrule = A().cosine", "1", "2"),
        ("class A:\n @classmethod\n def cosine(cls): return 1\nrule = A.cosine", "1", "2"),
        ("class rule:\n @functools.cache\n def __call__(self): return 1", "1", "2"),
        ("@dataclass\nclass A:\n j: int = 0\nrule = A(); rule.k = 1", "1", "2"),
        ("def rule(): return rule.k\nrule.k = 1", "1", "2"),
        ("rule = torch.nn.functional.max_pool1d", "1", "2"),
        ("class A:\n def k(s): return 1\nN = 'k'\ndef rule(): return getattr(A(), N)()", "1", "2"),
        ("import enum\nclass A(enum.Enum):\n K = 1\ndef rule(): return list(A)", "1", "2"),
        ("def rule(): raise KeyError('no')", "Key", "Value"),
        ("rule = (4 * torch.ones(3, 3))[:1, 0]", "4", "5"),
    ],
)
def test_an_edit_in_a_cell_gives_a_new_key(source, old, new):
    assert from_cell(source) == from_cell(f"\n\n# moved down\n{source}")
    assert from_cell(source) != from_cell(source.replace(old, new))


def test_drawing_a_random_number_changes_no_key():
    source = "from random import random\ndef rule(): return random()"
    before = from_cell(source)
    random.random()
    assert from_cell(source) == before


def test_a_value_that_cannot_be_hashed_is_named():
    lock = threading.Lock()
    with pytest.raises(UserError, match="reads `lock`"):
        fingerprint(lambda: lock.locked())


@pytest.mark.parametrize("paper", PAPERS, ids=lambda paper: paper.name)
def test_every_function_that_a_job_enters_is_in_its_key(paper, tmp_path, monkeypatch):
    monkeypatch.setattr(timing, "ROUNDS", 1)
    jobs = jobs_of(paper, training_steps=1)
    for module in [m for name, m in sys.modules.items() if name.startswith("genpapers.")]:
        for function in vars(module).values():  # a remembered result would hide its function
            getattr(function, "cache_clear", lambda: None)()
    entered = set()

    def trace(frame, event, argument):
        module = frame.f_globals.get("__name__", "")
        if module.startswith("genpapers.") and module not in BOOKKEEPING:
            entered.add(frame.f_code)

    for job in jobs:
        hashed = code_behind(job, "compute")
        job.folder(tmp_path).mkdir()
        entered.clear()
        sys.settrace(trace)
        try:
            job.compute(tmp_path)
        finally:
            sys.settrace(None)
        # A function within another is hashed as a part of that one.
        outer = {code for code in entered if "<" not in code.co_qualname}
        missed = {f"{Path(c.co_filename).name}: {c.co_qualname}" for c in outer - hashed}
        assert entered
        assert not missed, job.label
