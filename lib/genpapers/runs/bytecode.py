"""What a function does, read from its compiled code.

Compiled code is what really runs, and a function from a notebook's cell has it too. It holds no
comments or layout. Docstrings, error messages and logging are left out here.
"""

import builtins
import dis
import functools
import hashlib
import itertools
from dataclasses import dataclass
from types import CodeType
from typing import Any

_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_LAYOUT = ("NOP", "EXTENDED_ARG")


@dataclass(frozen=True)
class Summary:
    """A function's code, with that of the functions inside it.

    Attributes:
        digest: a hash of its instructions.
        globals: the global names that it reads.
        attributes: the names that it may look up on an object, by a dot or by `getattr`.
        imports: each module that it imports, with the names that it takes from there.
    """

    digest: str
    globals: frozenset[str]
    attributes: frozenset[str]
    imports: frozenset[tuple[str, tuple[str, ...]]]


@functools.cache
def summarise(code: CodeType) -> Summary:
    """Return what a code object does and which names it uses."""
    bytecode = dis.Bytecode(code)
    instructions = _without_messages([i for i in bytecode if i.opname not in _LAYOUT])

    def index_of(offset: int) -> int:  # offsets move when a message grows, and indices do not
        return sum(instruction.offset < offset for instruction in instructions)

    steps: list[Any] = [code.co_argcount, code.co_kwonlyargcount, code.co_varnames]
    globals_, attributes, imports = set(), set(), set()
    for index, instruction in enumerate(instructions):
        name, argument = instruction.opname, instruction.argval
        if instruction.opcode in _JUMPS:
            argument = index_of(argument)
        elif instruction.opcode in dis.hasconst:
            argument = code.co_consts[instruction.arg or 0]
            attributes |= _identifiers(argument)
        elif name in ("LOAD_GLOBAL", "LOAD_NAME"):
            globals_.add(argument)
        elif name == "IMPORT_NAME":
            imports.add((argument, instructions[index - 1].argval or ()))
        elif instruction.opcode in dis.hasname:
            attributes.add(argument)

        if isinstance(argument, CodeType):
            inner = summarise(argument)
            globals_ |= inner.globals
            attributes |= inner.attributes
            imports |= inner.imports
            argument = inner.digest
        steps.append(
            (name, sorted(map(repr, argument)) if type(argument) is frozenset else argument)
        )
    for handler in bytecode.exception_entries:  # type: ignore[attr-defined]
        steps.append([index_of(offset) for offset in (handler.start, handler.end, handler.target)])
    digest = hashlib.sha256(repr(steps).encode()).hexdigest()
    return Summary(digest, frozenset(globals_), frozenset(attributes), frozenset(imports))


def _identifiers(constant: object) -> set[str]:
    if isinstance(constant, tuple | frozenset):
        return set().union(*map(_identifiers, constant))
    return {constant} if isinstance(constant, str) and constant.isidentifier() else set()


def _without_messages(instructions: list[dis.Instruction]) -> list[dis.Instruction]:
    """Drop the instructions that build an exception, or an entry for the logger `log`."""
    spans = {i.offset: span for i in instructions if (span := _span(i))}
    placed = [(i, spans[i.offset]) for i in instructions if i.offset in spans]
    logs = {start for i, (start, _) in placed if (i.opname, i.argval) == ("LOAD_GLOBAL", "log")}
    methods = (
        start
        for (_, (start, _)), (following, _) in itertools.pairwise(placed)
        if start in logs and following.argval in ("debug", "info", "warning", "error")
    )
    entries = set(methods)
    messages = [
        span
        for i, span in placed
        if i.opname == "RAISE_VARARGS" or (i.opname.startswith("CALL") and span[0] in entries)
    ]

    def in_message(instruction: dis.Instruction) -> bool:
        if instruction.opcode in _JUMPS or instruction.opname.startswith(("RAISE", "RETURN")):
            return False  # where the function goes next is never just a message
        if instruction.opname == "LOAD_GLOBAL" and _is_builtin_exception(instruction.argval):
            return False  # a caller may catch it
        span = spans.get(instruction.offset)
        return span is not None and any(a <= span[0] and span[1] <= b for a, b in messages)

    return [instruction for instruction in instructions if not in_message(instruction)]


def _is_builtin_exception(name: str) -> bool:
    return isinstance(value := getattr(builtins, name, None), type) and issubclass(value, Exception)


def _span(instruction: dis.Instruction) -> tuple[Any, Any] | None:
    """Return the line and column at which an instruction's source starts, and ends."""
    at = instruction.positions
    if at is None or None in at:
        return None
    return (at.lineno, at.col_offset), (at.end_lineno, at.end_col_offset)
