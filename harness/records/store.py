"""The `results/` folder.

A record is two files, and is replaced as a whole: the new CSV waits under a hidden name, the JSON that
holds its hash is swapped in, and only then does the CSV take its place. A reader that comes between
the last two steps, or after a kill there, finds the waiting file by that hash.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .. import files
from ..errors import RecordError, unknown
from . import sealed
from .record import Record, from_csv, to_csv
from .schema import Board, Column, Rate, RecordInfo, Row, Timing


def _csv_hash(content: bytes) -> str:
    return files.sha256(content.replace(b"\r\n", b"\n"))


def _waiting(file: Path, csv_hash: str) -> Path:
    return file.with_name(f".{files.sha256(file.name.encode())[:12]}-{csv_hash[:16]}.new")


def _json_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.json") if not path.name.startswith("."))


def read(file: Path) -> Record:
    """The record whose JSON file this is."""
    info, (csv_hash,) = sealed.read(file, RecordInfo, "csv_sha256")
    table = file.with_suffix(".csv")
    for candidate in (_waiting(file, str(csv_hash)), table):
        with suppress(FileNotFoundError):
            if _csv_hash(content := candidate.read_bytes()) == csv_hash:
                return Record(info, from_csv(content))
    fault = "was edited after it was written" if table.exists() else "is missing"
    raise RecordError(f"{table} {fault}; restore it, or run its row with --force")


def check_replaceable(old: RecordInfo, row: Row, columns: list[Column]) -> None:
    """Refuse to put other options or weights under a name that is taken."""
    if old.row.key != row.key or old.row.name != row.name:
        raise RecordError(
            f"the row {old.row.name!r} already holds other options or weights ({old.row.spec}); "
            "expected another name=, or --force to replace it"
        )
    for stored in old.recognizers:
        if any(column.name == stored.name and column.key != stored.key for column in columns):
            raise RecordError(
                f"the column {stored.name!r} of {row.name!r} was read by other weights ({stored.spec}); "
                "expected another name= for the recognizer, or --force to replace it"
            )


def _with_columns_of(new: Record, old: Record) -> Record:
    """`new`, with the recognizers that only `old` has."""
    recognizers = list((old.columns | new.columns).values())
    texts = {column.name: (new if column.name in new.columns else old).samples[column.name] for column in recognizers}
    samples = new.samples.drop(columns=list(new.columns)).assign(**texts)
    return Record(new.info.model_copy(update={"recognizers": recognizers}), samples)


class Store:
    """With `study`, the records of that ablation, which stay off the main boards."""

    def __init__(self, out: Path, study: str | None = None) -> None:
        self.out = out
        self.results = out / "results" / "studies" / files.slug(study) if study else out / "results"
        self._lock = FileLock(self.results / ".lock")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs from writing meanwhile."""
        self.results.mkdir(parents=True, exist_ok=True)
        with self._lock:
            yield

    def boards(self) -> list[str]:
        return sorted({file.parent.name for file in self.results.glob("*/*.json")} - {"timing", "studies"})

    def check_board(self, name: str) -> str:
        if name not in self.boards():
            raise unknown(f"board in {self.results}:", name, self.boards())
        return name

    def _key_in(self, folder: Path) -> str | None:
        for file in _json_files(folder):
            with suppress(RecordError):
                return sealed.read(file, RecordInfo, "csv_sha256")[0].board.key
        return None

    def folder(self, board: Board) -> Path:
        """The folder that holds this board already, else a free one with a readable name."""
        name = files.slug(board.folder_name)
        keys = {existing: self._key_in(self.results / existing) for existing in self.boards()}
        if found := [existing for existing, key in keys.items() if key == board.key]:
            return self.results / (name if name in found else found[0])
        reserved = name in ("timing", "studies", "papers", "published", "index.html") or (
            name == "sample" and not board.synthetic
        )
        return self.results / (f"{name}-{board.key[:8]}" if reserved or keys.get(name) else name)

    def file(self, board: Board, row: str) -> Path:
        """Names that differ only in case share a file, as they would on Windows and macOS."""
        wanted = self.folder(board) / f"{files.slug(row)}.json"
        return next((f for f in _json_files(wanted.parent) if f.name.lower() == wanted.name.lower()), wanted)

    def find(self, board: Board, row: str, force: bool = False) -> Record | None:
        """With `force`, an unreadable record counts as none."""
        with self.locked():
            file = self.file(board, row)
            try:
                return read(file) if file.exists() else None
            except RecordError:
                if force:
                    return None
                raise

    def load(self, board: str) -> tuple[list[Record], list[str]]:
        """A board's readable records, and a message for each of the others."""
        records: list[Record] = []
        problems = []
        for file in _json_files(self.results / board):
            try:
                records.append(read(file))
            except RecordError as error:
                problems.append(str(error))
        keys = [record.info.board.key for record in records]
        kept: dict[str, Record] = {}
        for record in records:
            if record.info.board.key != max(keys, key=keys.count):
                problems.append(f"{record.name} in {self.results / board} is of another board; move it out")
            elif kept.setdefault(record.name, record) is not record:
                problems.append(f"{self.results / board} has two records named {record.name!r}; remove one")
        return list(kept.values()), problems

    def save(self, record: Record, force: bool = False) -> Path:
        """Store a record. The columns of other recognizers are kept while the row's output is the same."""
        info = record.info
        with self.locked():
            if old := self.find(info.board, info.row.name, force):
                if not force:
                    check_replaceable(old.info, info.row, info.recognizers)
                if old.info.row.gives_same_output(info.row):
                    record = _with_columns_of(record, old)
            file, content = self.file(info.board, info.row.name), to_csv(record.samples)
            waiting = _waiting(file, _csv_hash(content))
            files.write(waiting, content)
            sealed.write(file, record.info, csv_sha256=_csv_hash(content))
            self.settle(file)
        return file

    def settle(self, file: Path) -> None:
        """Finish a replacement that reached its JSON file, and clear away any that did not."""
        with self.locked():
            _, (csv_hash,) = sealed.read(file, RecordInfo, "csv_sha256")
            with suppress(FileNotFoundError):
                _waiting(file, csv_hash).replace(file.with_suffix(".csv"))
            for stale in file.parent.glob(_waiting(file, "*").name):
                stale.unlink()

    def pictures(self, board: Board, row: str) -> Path:
        """Where a row's images go, as `<subset>/<index>.png`."""
        return self.folder(board) / "images" / files.slug(row)

    def timings(self, board: str) -> tuple[list[Timing], list[str]]:
        """A board's speeds on each machine, and a message for each unreadable file."""
        found, problems = [], []
        for file in _json_files(self.results / "timing" / board):
            try:
                found.append(sealed.read(file, Timing)[0])
            except RecordError as error:
                problems.append(str(error))
        return found, problems

    def save_timing(self, board: Board, timing: Timing, force: bool) -> None:
        """Add rates to those that this machine has for the board. With `force`, an unreadable file is replaced."""
        machine = timing.machine
        name = f"{machine.hardware} {machine.device} {machine.threads}t torch {machine.torch}".lower()
        with self.locked():
            file = self.results / "timing" / self.folder(board).name / f"{files.slug('-'.join(name.split()))}.json"
            old: list[Rate] = []
            with suppress(FileNotFoundError, *[RecordError] * force):
                old = sealed.read(file, Timing)[0].rates
            rates = {(rate.method, rate.recognizer, rate.batch): rate for rate in (*old, *timing.rates)}
            sealed.write(file, timing.model_copy(update={"rates": list(rates.values())}))
