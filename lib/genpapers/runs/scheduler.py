"""Computes jobs in the order of their needs, in this process or in several."""

import multiprocessing
import os
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import torch

from genpapers.errors import UserError
from genpapers.messages import show_messages
from genpapers.runs import cache, pretrained
from genpapers.runs.job import Job
from genpapers.training.device import Hardware, give_back_memory


def compute_all(folder: Path, jobs: list[Job], hardware: Hardware, processes: int) -> None:
    """Compute jobs that are listed after their needs. Timings come last, with nothing beside."""
    shared = [job for job in jobs if not job.runs_alone] if processes > 1 else []
    if shared:
        try:
            _compute_in_parallel(folder, shared, hardware, min(processes, len(shared)))
        except BrokenProcessPool as error:
            raise UserError(
                "A worker process died, perhaps for want of memory. Finished work is kept: run "
                "the command again, with fewer --jobs."
            ) from error
    for job in sorted((job for job in jobs if job not in shared), key=lambda job: job.runs_alone):
        _compute(folder, job, hardware)
    pretrained.release()


def _compute(folder: Path, job: Job, hardware: Hardware) -> None:
    hardware.prepare()
    cache.compute(folder, job, hardware.describe())
    give_back_memory()


def _compute_in_parallel(folder: Path, jobs: list[Job], hardware: Hardware, processes: int) -> None:
    threads = max(1, torch.get_num_threads() // processes)
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    waiting = list(jobs)
    running: dict[Future[None], Job] = {}
    with ProcessPoolExecutor(processes, context, _start_worker, (threads,)) as pool:
        while waiting or running:
            unfinished = {job.key for job in (*waiting, *running.values())}
            ready = [job for job in waiting if not any(n.key in unfinished for n in job.needs)]
            for job in ready[: processes - len(running)]:
                waiting.remove(job)
                running[pool.submit(_compute, folder, job, hardware)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                del running[future]
                future.result()


def _start_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    show_messages()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would outlive a parent that is killed, and wait for more work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
