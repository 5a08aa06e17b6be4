"""Who does the work: the threads of this process, and under torchrun the other processes too."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from ..errors import HarnessError, describe

_MOST_WORKERS = 4  # beyond this, Python's lock costs more than separate batches gain


@contextmanager
def workers(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that divide torch's cores between them."""
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(max(1, threads // count),))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


@dataclass(frozen=True)
class Team:
    """Every process calls these in the same order. An error in one is raised in all."""

    rank: int = 0
    size: int = 1

    def everywhere[Result](self, work: Callable[[], Result]) -> Result:
        """Each process's own result."""
        own: list[Result] = []
        self._gather(lambda: own.append(work()))
        return own[0]

    def on_main[Result](self, work: Callable[[], Result]) -> Result:
        """The first process's result; the others wait."""
        return self._gather(lambda: work() if self.rank == 0 else None)[0]

    def map[Job, Result](
        self, work: Callable[[Job], Result], jobs: Sequence[Job], device: torch.device
    ) -> list[Result]:
        """Every job's result, in order. On a CPU, cores that each take a batch beat cores that share one."""
        threads = torch.get_num_threads() if device.type == "cpu" else 1

        def share() -> list[Result]:
            with workers(max(n for n in range(1, _MOST_WORKERS + 1) if threads % n == 0)) as pool:
                return list(pool.map(work, jobs[self.rank :: self.size]))

        shares = self._gather(share)
        return [shares[index % self.size][index // self.size] for index in range(len(jobs))]

    def _gather(self, work: Callable[[], Any]) -> list[Any]:
        if self.size == 1:
            return [work()]
        try:
            outcome = work()
        except (Exception, SystemExit) as error:
            outcome = HarnessError(describe(error))
        outcomes: list[Any] = [None] * self.size
        distributed.all_gather_object(outcomes, outcome)
        for outcome in outcomes:
            if isinstance(outcome, HarnessError):
                raise outcome
        return outcomes


@contextmanager
def assemble() -> Iterator[Team]:
    """The processes that torchrun started, or this one alone."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "MASTER_ADDR" not in os.environ:
        yield Team()
        return
    distributed.init_process_group("gloo", timeout=timedelta(hours=12))  # only results travel
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
