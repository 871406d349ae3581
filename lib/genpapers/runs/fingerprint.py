"""A hash of the code that a result depends on."""

import ast
import functools
import hashlib
from pathlib import Path

from genpapers.files import PACKAGE

# These store and deliver results, and cannot change one.
BOOKKEEPING = ("genpapers.runs", "genpapers.errors", "genpapers.files", "genpapers.text.corpora")


def modules_behind(module: str) -> list[str]:
    """Return a module of this package, and all that it imports from the package, at any depth."""
    found, waiting = set(), {module}
    while waiting:
        found.add(name := waiting.pop())
        waiting |= {used for used in imports(name) if not used.startswith(BOOKKEEPING)} - found
    return sorted(found)


@functools.cache
def code_hash(module: str) -> str:
    """Hash `modules_behind(module)`, leaving out comments, docstrings and layout."""
    return hashlib.sha256("\n".join(map(_bare_source, modules_behind(module))).encode()).hexdigest()


@functools.cache
def imports(module: str) -> frozenset[str]:
    """Return the modules of this package that `module` imports."""
    names = set()
    for node in ast.walk(_parse(module)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    # Compare names exactly: on some file systems, Lexicon.py would be found as lexicon.py.
    return frozenset(names & _files().keys())


@functools.cache
def _files() -> dict[str, Path]:
    paths = (path for path in PACKAGE.rglob("*.py") if path.stem != "__init__")
    return {".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p for p in paths}


def _parse(module: str) -> ast.Module:
    return ast.parse(_files()[module].read_bytes())


@functools.cache
def _bare_source(module: str) -> str:
    tree = _parse(module)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.unparse(tree)
