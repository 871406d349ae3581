"""The right answers that the course's tests start from."""

import ast
from pathlib import Path

from genpapers.course import answers

FOLDER = Path(__file__).parent / "answers"


def solved(name):
    return (FOLDER / f"{name}_answers.py").read_text("utf-8")


def changed(text, function, old, new):
    """Replace `old` within one function, where it must occur."""
    [node] = (n for n in ast.parse(text).body if getattr(n, "name", None) == function)
    body = ast.get_source_segment(text, node)
    assert old in body
    return text.replace(body, body.replace(old, new))


def beginning_with(text, function, line):
    """Put a line at the start of a function."""
    head = next(code for code in text.splitlines() if code.startswith(f"def {function}("))
    return text.replace(head, f"{head}\n    {line}")


def script(text):
    return answers.Script("answers.py", text)


def hand_in(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
