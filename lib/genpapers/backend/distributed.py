"""The processes that torchrun starts. Without torchrun there is one, and it is the first."""

import atexit
import functools
import gc
import importlib
import logging
import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import nn

from genpapers.backend.device import Hardware
from genpapers.errors import UserError

# The others may wait for days while the first process evaluates. If one dies, torchrun stops all.
PATIENCE = timedelta(days=20)

Result = TypeVar("Result")


def processes() -> int:
    """Return how many processes train together."""
    return _from_torchrun("WORLD_SIZE", 1)


def rank() -> int:
    """Return this process's number, from 0."""
    return _from_torchrun("RANK", 0)


def is_first() -> bool:
    """Say whether this is the process that writes files and messages."""
    return rank() == 0


def from_first(value: Result) -> Result:
    """Return the first process's value in every process. All must call this together."""
    if processes() == 1:
        return value
    _join()
    box = [value]
    dist.broadcast_object_list(box, src=0)
    return value if is_first() else box[0]


def by_first(function: Callable[[], Result]) -> Result:
    """Call `function` in the first process alone. The others wait for its result, or its error."""
    outcome: Any = None
    if is_first():
        try:
            outcome = function()
        except (UserError, OSError) as error:
            outcome = error
    if isinstance(outcome := from_first(outcome), UserError | OSError):
        raise outcome
    return outcome


def start_alike(model: nn.Module, hardware: Hardware, resume_file: Path | None) -> None:
    """Give each process a device of its own, and the same point to start from."""
    if processes() == 1:
        return
    if hardware.device == "cuda":
        if (wanted := _from_torchrun("LOCAL_WORLD_SIZE", 1)) > torch.cuda.device_count():
            raise UserError(
                f"torchrun started {wanted} processes on a machine with "
                f"{torch.cuda.device_count()} GPUs. Start one for each GPU."
            )
        torch.cuda.set_device(_from_torchrun("LOCAL_RANK", 0))
    elif hardware.device != "cpu":
        raise UserError(f"Under torchrun the device must be cpu or cuda, not {hardware.device}.")
    if resume_file and from_first(resume_file.exists()) != resume_file.exists():
        raise UserError(f"All processes must see the same {resume_file.parent}. Share that folder.")
    for parameter in model.cpu().parameters():
        dist.broadcast(parameter.data, src=0)


@functools.cache
def gradient_group(device: str) -> Any:
    """Return the group that adds up gradients: NCCL's between GPUs, else the general one."""
    _join()
    return dist.new_group(backend="nccl", timeout=PATIENCE) if device == "cuda" else None


@functools.cache
def _join() -> None:
    # Imported any later, as an optimiser does, it would keep the group in its default arguments.
    importlib.import_module("torch.distributed.nn")
    dist.init_process_group("gloo", timeout=PATIENCE)
    atexit.register(_leave)
    if not is_first():
        logging.getLogger("genpapers").setLevel(logging.ERROR)


def _leave() -> None:
    """Free the groups, which ends their threads. One that outlives Python can abort the process."""
    gradient_group.cache_clear()
    gc.collect()  # a finished DistributedDataParallel still holds its group
    dist.destroy_process_group()


def _from_torchrun(name: str, alone: int) -> int:
    # Cluster schedulers set some of these variables too, for programs that are on their own.
    return int(os.environ[name]) if "TORCHELASTIC_RUN_ID" in os.environ else alone
