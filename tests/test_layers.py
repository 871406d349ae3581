"""Imports go down in layers: the commands, `course` and `own`, the papers, the shared packages."""

import ast

from genpapers.cli.papers import PAPERS
from genpapers.files import PACKAGE


def imports():
    """Yield each file with its package, and each package of ours that it imports."""
    for path in PACKAGE.rglob("*.py"):
        package = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                    if name[0] == "genpapers" and name[1] != package:
                        yield path, package, name[1]


def test_imports_only_go_down():
    layers = {"__main__": 0, "cli": 1, "course": 2, "own": 2} | {paper.name: 3 for paper in PAPERS}
    for path, package, used in imports():
        shared = package not in layers and used not in layers
        assert shared or layers.get(package, 4) < layers.get(used, 4), (path, used)
