"""The library uses nothing that Windows lacks, and never leaves an encoding to the platform."""

import ast

import pytest

from genpapers.files import PACKAGE

UNIX_ONLY = {
    "fcntl", "grp", "pty", "pwd", "resource", "termios", "tty", "preexec_fn", "pass_fds",
    *(f"os.{name}" for name in (
        "chown", "fork", "geteuid", "getloadavg", "getpgid", "getuid", "killpg", "mkfifo", "nice",
        "O_DIRECTORY", "sched_getaffinity", "setsid", "statvfs", "symlink", "sysconf", "uname",
    )),
    *(f"signal.{name}" for name in ("SIGALRM", "SIGHUP", "SIGKILL", "SIGPIPE", "alarm")),
}  # fmt: skip


def faults(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from UNIX_ONLY & {alias.name for alias in names}
            case ast.ImportFrom(module, names):
                yield from UNIX_ONLY & {module, *(f"{module}.{alias.name}" for alias in names)}
            case ast.Attribute(ast.Name(module), name):
                yield from UNIX_ONLY & {f"{module}.{name}"}
            case ast.keyword(name):
                yield from UNIX_ONLY & {name}
            case ast.Constant(str(text)) if text.startswith(("/tmp", "/dev/", "/proc/", "/bin/")):
                yield text
            case ast.Call() if takes_the_platforms_encoding(node):
                yield ast.unparse(node)


def takes_the_platforms_encoding(call):
    name = ast.unparse(call.func).rpartition(".")[2]
    if "encoding" in (keyword.arg for keyword in call.keywords):
        return False
    if name == "open":
        modes = [own.value for own in call.args if isinstance(own, ast.Constant)]
        return not call.args or bool({"r", "w", "a", "x", "rt", "wt"}.intersection(modes))
    return len(call.args) < {"read_text": 1, "write_text": 2}.get(name, 0)


def test_the_library_is_portable():
    found = {path: list(faults(path.read_bytes())) for path in PACKAGE.rglob("*.py")}
    assert not {path: own for path, own in found.items() if own}


@pytest.mark.parametrize(
    "source",
    [
        "import fcntl",
        "from os import fork",
        "signal.SIGALRM",
        "Popen(command, preexec_fn=limit)",
        "Path('/tmp/x')",
        "path.open()",
        "gzip.open(path, 'rt')",
        "path.write_text(text)",
    ],
)
def test_the_audit_finds_each_kind_of_fault(source):
    assert list(faults(source))
