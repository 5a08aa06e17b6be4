"""Messages and progress bars, on standard error. Users' text is never read as markup."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def _is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    if _is_main_process():
        _console.print(message, soft_wrap=True)


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """A bar with the time left; yields the function that advances it."""
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    hidden = not (_console.is_terminal and _is_main_process())
    with Progress(*columns, console=_console, transient=True, disable=hidden) as bar:
        task = bar.add_task(label, total=total, completed=done)
        yield lambda count: bar.advance(task, count)
