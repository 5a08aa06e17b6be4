"""Threads made to interleave line by line, which exposes any variable that they share."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FrameType
from typing import Any

from .team import workers

_PATIENCE = 2  # seconds; a waiting thread may hold a lock that the other needs
_THREAD_SAFE = {"harness", "torch", "numpy", *sys.stdlib_module_names}


def in_lockstep[Job, Result](work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Every job's result, from a thread of its own. Each waits for the others before a line, and before it returns."""
    barrier = threading.Barrier(len(jobs), timeout=_PATIENCE)

    def meet(frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_globals.get("__name__", "").partition(".")[0] in _THREAD_SAFE:
            return None
        with suppress(threading.BrokenBarrierError):
            barrier.wait()
        return meet

    def run(job: Job) -> Result:
        sys.settrace(meet)
        try:
            return work(job)
        finally:
            sys.settrace(None)
            barrier.abort()

    with workers(len(jobs)) as pool:
        return list(pool.map(run, jobs))
