"""Imports follow one strict order, and the way through one model is short."""

import ast
import sys
from pathlib import Path

from genpapers import glat
from genpapers.datasets import registry
from genpapers.files import PACKAGE
from genpapers.training import Schedule, fit
from helpers import TINY

LAYERS = [
    "errors",
    "files messages",
    "backend",
    "text",
    "datasets",
    "search",
    "models",
    "metrics",
    "runs",
    "training",
    "report",
    "decoding glat ctrl blm",
    "own course",
    "cli",
    "__main__",
]


def imports():
    """Yield each file with its package, and each other package of ours that it imports."""
    for path in PACKAGE.rglob("*.py"):
        package = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                    if name[0] == "genpapers" and name[1] != package:
                        yield path, package, name[1]


def test_a_package_imports_only_from_the_layers_below_it():
    height = {name: index for index, layer in enumerate(LAYERS) for name in layer.split()}
    upwards = [(path, used) for path, package, used in imports() if height[used] >= height[package]]
    assert not upwards


def test_building_training_and_decoding_glat_by_hand_enters_few_files():
    registry._load.cache_clear()
    entered = set()
    sys.settrace(lambda frame, *_: entered.add(Path(frame.f_code.co_filename)))
    try:
        data = glat.data("grammar", vocabulary=400)
        model = glat.NAT(len(data.tokenizer), TINY, glancing=glat.Glancing())
        fit(model, data, Schedule.in_steps(2, 64, rate=0.01))
        glat.System(model).translate(data.test[0][:2])
    finally:
        sys.settrace(None)
    ours = [path.relative_to(PACKAGE) for path in entered if path.is_relative_to(PACKAGE)]
    assert len([path for path in ours if path.parts[0] != "backend"]) <= 15, ours
