"""Threads made to interleave as closely as they ever could, so that state which they share shows every time."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from torch.overrides import TorchFunctionMode

from .team import workers

_PATIENCE = 2  # seconds; a waiting thread may hold a lock that the other needs


class _Together(TorchFunctionMode):
    """Each torch operation starts once every thread has reached its own next one."""

    def __init__(self, barrier: threading.Barrier) -> None:
        super().__init__()
        self._barrier = barrier

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with suppress(threading.BrokenBarrierError):
            self._barrier.wait()
        return func(*args, **kwargs or {})


def in_lockstep[Job, Result](work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Every job's result, from a thread of its own."""
    barrier = threading.Barrier(len(jobs), timeout=_PATIENCE)

    def run(job: Job) -> Result:
        try:
            with _Together(barrier):
                return work(job)
        finally:
            barrier.abort()

    with workers(len(jobs)) as pool:
        return list(pool.map(run, jobs))
