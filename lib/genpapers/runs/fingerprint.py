"""A hash of some values, and of all the definitions that they can run.

From a function, the walk follows the globals, defaults and closure that it reads. From a class or
a module, it follows each attribute whose name is used anywhere in the code reached so far. That
takes in more than a run enters, and never less. Installed libraries count by name alone.
"""

import dataclasses
import functools
import hashlib
import importlib.util
import io
import pickle
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import torch

from genpapers.errors import UserError
from genpapers.files import ROOT
from genpapers.runs.bytecode import summarise

# These store and deliver results, and cannot change one.
BOOKKEEPING = (
    "genpapers.errors",
    "genpapers.files",
    "genpapers.runs.bytecode",
    "genpapers.runs.fingerprint",
    "genpapers.runs.job",
    "genpapers.backend.corpora",
    "genpapers.backend.downloads",
)

Definition = FunctionType | type | ModuleType

_PLAIN = {int, float, str, bytes, bool, type(None), tuple, list, dict}


def fingerprint(value: object, *entered: str) -> str:
    """Hash a value, and the code that can run once its methods named in `entered` are called."""
    walk = _Walk()
    data, roots = walk.encode_named(type(value), "its fields", value), tuple(walk.definitions)
    # Only the library's own definitions can be trusted to stay as they are between two calls.
    hash_code = _hash_library_code if all(map(_in_library, roots)) else _hash_code
    return hashlib.sha256(data + hash_code(roots, entered)).hexdigest()


def code_behind(value: object, *entered: str) -> set[CodeType]:
    """Return the code of each function that `fingerprint` hashes."""
    walk = _Walk(*entered)
    walk.encode(value)
    walk.finish()
    return {each.__code__ for each in walk.definitions if isinstance(each, FunctionType)}


def forget() -> None:
    """Read the library anew, in case a reader has patched or reloaded it."""
    _hash_library_code.cache_clear()


def _hash_code(roots: tuple[Definition, ...], entered: tuple[str, ...]) -> bytes:
    walk = _Walk(*entered)
    walk.encode(roots)
    return walk.finish()


_hash_library_code = functools.cache(_hash_code)


class _Walk:
    """Numbers the definitions as it meets them, so that no hash depends on which file holds one."""

    def __init__(self, *attributes: str) -> None:
        self.definitions: dict[Definition, int] = {}
        self._called_from_outside = functools.cache(_called_from_outside)
        self._attributes = {*attributes, "_member_map_"}  # the last holds an Enum's members

    def encode(self, value: object) -> bytes:
        """Return a value as bytes, with a number in place of each definition."""
        buffer = io.BytesIO()
        pickler: Any = _Pickler(buffer, protocol=4)  # it is only written, and never loaded
        pickler.fast = True  # gives the same bytes whether or not equal parts are one object
        pickler.walk = self
        pickler.dump(value)
        return buffer.getvalue()

    def finish(self) -> bytes:
        """Go on until nothing new is reached, and return a hash of all that was."""
        digest = hashlib.sha256()
        done: set[tuple[int, str]] = set()
        while True:
            before = len(done)
            for definition, number in list(self.definitions.items()):
                for name in sorted(self._parts(definition)):
                    if (number, name) not in done:
                        done.add((number, name))
                        digest.update(repr((number, name)).encode() + self._read(definition, name))
            if len(done) == before:
                return digest.digest()

    def stand_in(self, value: Any) -> object:
        """Return what is hashed in place of a value, or None if it is hashed as it is."""
        if isinstance(value, Definition) and _is_ours(value):
            return [self.definitions.setdefault(value, len(self.definitions))]
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if value is random.random.__self__:  # type: ignore[attr-defined]
            return "random"  # the module's own generator, whose state is no setting
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return [value.func]
        if callable(value) and "__wrapped__" in dir(value):  # a decorator from another library
            return [value.__wrapped__]
        if isinstance(value, classmethod):
            return [value.__func__]
        if isinstance(value, FunctionType | type):
            return value.__module__, value.__qualname__, value.__name__
        if isinstance(value, set | frozenset):
            return sorted(map(self.encode, sorted(value, key=repr)))
        if isinstance(value, torch.Tensor):
            flat = value.detach().cpu().to_dense().flatten()
            flat = flat.clone(memory_format=torch.contiguous_format).view(torch.uint8)
            return str(value.dtype), tuple(value.shape), flat.numpy().tobytes()
        if isinstance(value, Path) and value.is_relative_to(ROOT):
            return value.relative_to(ROOT).as_posix()
        if dataclasses.is_dataclass(value):
            return type(value), _state(value)
        return None

    def _parts(self, definition: Definition) -> Iterator[str]:
        """Name the attributes of a definition that count. "" stands for the definition itself."""
        yield ""
        if not isinstance(definition, FunctionType):
            yield from self._attributes & vars(definition).keys()
        if isinstance(definition, type):
            yield from self._called_from_outside(definition)

    def _read(self, definition: Definition, name: str) -> bytes:
        if name:
            parts: dict[str, Any] = {name: vars(definition)[name]}
        elif isinstance(definition, FunctionType):
            parts = self._inputs(definition)
        else:
            parts = {"bases": getattr(definition, "__bases__", ())}
        return b"".join(self.encode_named(definition, *part) for part in parts.items())

    def encode_named(self, definition: Definition, name: str, value: object) -> bytes:
        """Encode a value that a definition reads, or say which one cannot be encoded."""
        try:
            return name.encode() + self.encode(value)
        except (
            pickle.PicklingError,
            TypeError,
            ValueError,
            AttributeError,
            RecursionError,
        ) as error:
            raise UserError(
                f"{definition.__name__} reads `{name}`, a {type(value).__name__}, and the cache "
                "cannot tell when that changes. Give it numbers, text, tensors or functions."
            ) from error

    def _inputs(self, function: FunctionType) -> dict[str, Any]:
        """Return a function's code, and each value that it reads besides its arguments."""
        code, known = summarise(function.__code__), function.__globals__
        self._attributes |= code.attributes
        inputs: dict[str, Any] = {"its code": code.digest, "its attributes": vars(function)}
        inputs |= {"its defaults": (function.__defaults__, function.__kwdefaults__)}
        inputs |= {name: known[name] for name in sorted(code.globals) if name in known}
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        inputs |= {name: cell.cell_contents for name, cell in cells}
        self._attributes |= {value for value in inputs.values() if isinstance(value, str)}
        for module, names in sorted(code.imports):
            if _is_our_module(module):
                imported = importlib.__import__(module, fromlist=names or ["*"])
                inputs[module] = [getattr(imported, name) for name in names] or imported
        return inputs


class _Pickler(pickle.Pickler):
    walk: _Walk

    def persistent_id(self, value: object) -> object:
        return None if type(value) in _PLAIN else self.walk.stand_in(value)


@functools.cache
def _foreign_names(bases: tuple[type, ...]) -> set[str]:
    foreign = (b for b in bases if not _is_ours(b) and b.__module__ not in BOOKKEEPING)
    return {name for base in foreign for name in dir(base)}


def _called_from_outside(class_: type) -> list[str]:
    """Name the methods that Python or a library calls for us, such as `__len__` and `forward`."""
    foreign = _foreign_names(class_.__mro__[1:])
    return [
        name
        for name, member in vars(class_).items()
        if _is_method(member)
        and (name.startswith("__") or name in foreign)
        and not name.startswith("__annotate")  # annotations, from Python 3.14 on
    ]


def _is_method(member: object) -> bool:
    kinds = FunctionType | property | functools.cached_property | functools.partialmethod
    return isinstance(member, kinds) or hasattr(member, "__wrapped__")


def _state(instance: Any) -> dict[str, Any]:
    """Return what a dataclass holds, but for its cached properties and its uncompared fields."""
    fields = dataclasses.fields(instance)
    state = {field.name: getattr(instance, field.name) for field in fields if field.compare}
    for name, value in getattr(instance, "__dict__", {}).items():
        is_cached = isinstance(getattr(type(instance), name, None), functools.cached_property)
        if not is_cached and name not in instance.__dataclass_fields__:
            state[name] = value
    return state


def _module_of(definition: Definition) -> str:
    if isinstance(definition, FunctionType):  # a decorator copies `__module__`, and not this
        return definition.__globals__.get("__name__", "__main__")
    return definition.__name__ if isinstance(definition, ModuleType) else definition.__module__


def _in_library(definition: Definition) -> bool:
    is_closure = "<locals>" in getattr(definition, "__qualname__", "")
    return _module_of(definition).startswith("genpapers.") and not is_closure


def _is_ours(definition: Definition) -> bool:
    return _is_our_module(_module_of(definition))


def _is_our_module(name: str) -> bool:
    """Say whether a module is this library's or the reader's, and no installed one."""
    package = name.partition(".")[0]
    if package in ("genpapers", "__main__"):
        return name not in BOOKKEEPING
    return package not in sys.stdlib_module_names and not _is_installed(package)


@functools.cache
def _is_installed(package: str) -> bool:
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # a module that was made in memory
        return False
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or []), None))
    return bool(place) and not {"site-packages", "dist-packages"}.isdisjoint(Path(str(place)).parts)
