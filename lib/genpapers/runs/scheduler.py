"""Computes jobs in the order of their needs, in this process or in several."""

import multiprocessing
import os
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import torch

from genpapers.backend.device import Hardware, give_back_memory
from genpapers.errors import UserError
from genpapers.messages import show_messages
from genpapers.runs import cache, pretrained
from genpapers.runs.job import Job


def compute_all(folder: Path, jobs: list[Job], hardware: Hardware, processes: int) -> list[Job]:
    """Finish jobs that are listed after their needs, and return those that took any work.

    Timings come last, with nothing beside them.
    """
    worked: dict[str, bool] = {}
    shared = [job for job in jobs if not job.runs_alone] if processes > 1 else []
    if shared:
        try:
            worked = _compute_in_parallel(folder, shared, hardware, min(processes, len(shared)))
        except BrokenProcessPool as error:
            raise UserError(
                "A worker process died, perhaps for want of memory. Finished work is kept: run "
                "the command again, with fewer --jobs."
            ) from error
    for job in sorted((job for job in jobs if job not in shared), key=lambda job: job.runs_alone):
        worked[job.key] = _compute(folder, job, hardware)
    pretrained.release()
    return [job for job in jobs if worked[job.key]]


def _compute(folder: Path, job: Job, hardware: Hardware) -> bool:
    hardware.prepare()
    worked = cache.compute(folder, job, hardware.describe())
    give_back_memory()
    return worked


def _compute_in_parallel(
    folder: Path, jobs: list[Job], hardware: Hardware, processes: int
) -> dict[str, bool]:
    threads = max(1, torch.get_num_threads() // processes)
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    waiting, worked = list(jobs), {}
    running: dict[Future[bool], Job] = {}
    with ProcessPoolExecutor(processes, context, _start_worker, (threads,)) as pool:
        while waiting or running:
            unfinished = {job.key for job in (*waiting, *running.values())}
            ready = [job for job in waiting if not any(n.key in unfinished for n in job.needs)]
            for job in ready[: processes - len(running)]:
                waiting.remove(job)
                running[pool.submit(_compute, folder, job, hardware)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worked[running.pop(future).key] = future.result()
    return worked


def _start_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    show_messages()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would outlive a parent that is killed, and wait for more work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
