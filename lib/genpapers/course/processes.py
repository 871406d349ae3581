"""Starting and ending workers. This module imports no torch, so that it can get ahead of that."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

# On Linux, one server imports torch and each worker is forked from it. Elsewhere that is not safe.
METHOD = "forkserver" if sys.platform == "linux" else "spawn"
PRELOADED = "genpapers.course.isolation"  # the workers' code, which imports torch

_SAFE_PATH = "PYTHONSAFEPATH"
_starting = threading.Lock()


def warm_up() -> None:
    """Let the server import torch while this process does."""
    if METHOD == "forkserver":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload([PRELOADED])
        with _blind_to_the_caller():
            forkserver.ensure_running()


@contextlib.contextmanager
def started(
    work: Callable[[Path, Any], None], request: bytes
) -> Iterator[tuple[psutil.Process, Any]]:
    """Yield a new process and its pipe; afterwards, end it and whatever it started.

    The process calls `work` with a file in a new folder, which holds `request`, and with the pipe.
    """
    context: Any = multiprocessing.get_context(METHOD)
    receiver, sender = context.Pipe(duplex=False)
    with receiver, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (file := Path(folder, "request.pickle")).write_bytes(request)
        child = context.Process(target=work, args=(file, sender), daemon=True)
        with _starting, sender, _blind_to_the_caller():
            warm_up()
            child.start()
            process = psutil.Process(child.pid)
        try:
            yield process, receiver
        finally:
            with contextlib.suppress(psutil.Error):
                for descendant in process.children(recursive=True):
                    descendant.kill()
            with _starting:  # starting a process also collects those that have ended
                child.kill()
                child.join()


@contextlib.contextmanager
def _blind_to_the_caller() -> Iterator[None]:
    """Keep a new Python from running the caller's script again, and from importing out of the
    working folder, where one student's `random.py` would replace everybody's."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    earlier, os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH, ""), "1"
    try:
        yield
    finally:
        os.environ[_SAFE_PATH] = earlier  # empty is as good as unset
        sys.modules["__main__"] = main
