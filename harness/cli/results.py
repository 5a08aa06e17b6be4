"""Commands that need stored records only, and never torch."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, echo

from .options import Board, Out

if TYPE_CHECKING:
    from ..evaluation.session import Session


def _render(out: Path, shown: list[str] | None) -> bool:
    """Write every report and print some boards. Returns whether every record could be read."""
    from ..reporting import build

    library = build.write_all(out)
    for view in library.views:
        if view.name in (shown if shown is not None else [library.views[0].name]):
            echo(build.overview(view))
    for problem in library.problems:
        echo(f"error: {problem}", err=True)
    echo(f"Leaderboard: {out / 'reports' / 'index.html'}")
    return not library.problems


def finish(runs: list[Session]) -> None:
    """End a scoring command with its reports, and a status that tells of failed rows."""
    store, failed = runs[0].store, any(run.failures for run in runs)
    if runs[0].bench.team.rank == 0 and any(run.finished for run in runs):
        _render(store.out, [store.folder(run.bench.board).name for run in runs])
    raise Exit(int(failed))


def report(
    out: Out = Path(),
    board: Board = None,
    row: Annotated[list[str] | None, Option(metavar="R", help="A measured row for your own table. Repeatable.")] = None,
    published: Annotated[
        list[str] | None, Option(metavar="R", help="A published row for it, such as tatt. Repeatable.")
    ] = None,
) -> None:
    """Write the tables, figures and leaderboard from stored records. With --row or --published, your own table."""
    from ..records.store import Store
    from ..reporting import build

    if board:
        Store(out).check_board(board)
    if row or published:
        echo(build.write_own_table(out, board, row or [], published or []))
    elif not _render(out, [board] if board else None):
        raise Exit(1)


def compare(
    a: Annotated[str, Argument(help="A row's name.")],
    b: Annotated[str, Argument(help="The row to compare it with.")],
    out: Out = Path(),
    board: Board = None,
) -> None:
    """The paired difference of two rows, with its interval and McNemar's exact test."""
    from ..reporting import library, measured

    view = library.load(out).view_with(board, [a, b])
    echo(measured.comparison(view, view.record(a), view.record(b)).text())
