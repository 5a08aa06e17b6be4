"""Everything stored under `results/`."""

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import RecordError
from ..records import sealed
from ..records.schema import Protocol, Study
from ..records.store import Store
from .view import View


@dataclass
class Library:
    """`views` has the real TextZoom board first. `problems` names each record that could not be read."""

    results: Path
    views: list[View] = field(default_factory=list)
    studies: dict[str, tuple[Study, View | None]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def textzoom(self) -> View | None:
        """The board that the papers' tables describe."""
        return next((v for v in self.views if v.board.is_textzoom and v.board.protocol == Protocol()), None)

    def view_with(self, board: str | None, rows: list[str]) -> View:
        """The named board, else the first that has all these rows."""
        views = [view for view in self.views if board in (None, view.name)]
        if not views:
            choices = ", ".join(view.name for view in self.views) or "`run-all` first"
            raise RecordError(f"{self.results} has no readable board {board or ''}; expected {choices}")
        view = max(views, key=lambda view: len({record.name for record in view.records} & set(rows)))
        if self.problems and not set(rows) <= {record.name for record in view.records}:
            raise RecordError(f"not all of {', '.join(rows)} can be read: {self.problems[0]}")
        return view


def _views(store: Store, problems: list[str]) -> list[View]:
    views = []
    for name in store.boards():
        (records, unread), (timings, untimed) = store.load(name), store.timings(name)
        problems += unread + untimed
        if records:
            views.append(View(name, store.results / name, records, timings))
    return sorted(views, key=_prominence)


def _prominence(view: View) -> tuple[object, ...]:
    board = view.board
    switched = board.protocol != Protocol()
    return (not board.is_textzoom, bool(board.degradation), board.synthetic, bool(board.limit), switched, view.name)


def load(out: Path) -> Library:
    library = Library(Store(out).results)
    library.views = _views(Store(out), library.problems)
    for file in sorted(library.results.glob("studies/*/study.json")):
        try:
            study, _ = sealed.read(file, Study)
        except RecordError as error:
            library.problems.append(str(error))
        else:
            library.studies[study.name] = (study, next(iter(_views(Store(out, study.name), library.problems)), None))
    return library
