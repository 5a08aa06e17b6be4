"""`run-all`: many rows on one board, with the stored records as the cache."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from os import environ

import numpy as np
from torch import Tensor

from .. import console, devices, registry
from ..api import Method
from ..data import images
from ..data.dataset import Subset
from ..data.images import Pixels
from ..data.tensors import to_pixels
from ..errors import describe
from ..records import pictures
from ..records.record import Record
from ..records.schema import BASELINE, UPPER_BOUND, Row
from ..records.store import Store, check_replaceable
from ..spec import Spec
from . import timing
from .readers import Reader, check_distinct, default_specs
from .rows import FolderSource, NetworkSource, Source, open_row
from .scoring import Bench

_MOST_WAITING = 50_000_000  # parameters of finished rows that stay in memory to be timed beside later ones


def all_methods(*extra: str) -> list[str]:
    """Every registered method, BICUBIC first."""
    return [*sorted(registry.names(Method), key=lambda name: name != BASELINE), *extra, UPPER_BOUND]


@dataclass
class Session:
    """A failure costs its own row or recognizer, and is kept in `failures`."""

    bench: Bench
    store: Store
    timed: bool = True
    force: bool = False
    save_images: bool = False
    failures: list[str] = field(default_factory=list)
    finished: list[str] = field(default_factory=list)
    _waiting: list[tuple[Spec, timing.Stopwatch]] = field(default_factory=list, init=False)

    def run(self, methods: Sequence[str], recognizers: Sequence[str]) -> None:
        rows = [Spec.parse(spec) for spec in methods]
        columns = [Spec.parse(spec) for spec in recognizers] or default_specs()
        check_distinct(rows)
        check_distinct(columns)
        bench, readers = self.bench, list[Reader]()

        def add_reader(spec: Spec) -> None:
            readers.append(bench.team.everywhere(lambda: Reader(spec, bench.data, bench.protocol, bench.device)))

        with devices.full_precision(bench.device):
            for spec in columns:
                self._attempt(spec.name, partial(add_reader, spec))
            if not readers:
                return
            self._announce(readers, chosen=bool(recognizers))
            for spec in rows:
                if self._must_time_before(spec):
                    self._time_waiting()
                self._attempt(spec.name, partial(self._row, spec, readers))
            if self.timed and self.finished:
                self._attempt("timing", partial(self._wait, Spec("timing"), None, readers))
            self._time_waiting()

    def _attempt(self, name: str, work: Callable[[], object]) -> bool:
        try:
            work()
        except (Exception, SystemExit) as error:
            self.failures.append(name)
            console.say(
                traceback.format_exc() if environ.get("STISR_BENCH_DEBUG") else f"error: {name}: {describe(error)}"
            )
            return False
        return True

    def _announce(self, readers: list[Reader], chosen: bool) -> None:
        data, lite = self.bench.data, not chosen and not readers[0].info.is_released
        console.say(
            f"{self.store.folder(self.bench.board).name}: {len(data):,} {'synthetic ' * data.synthetic}pairs on "
            f"{self.bench.device}, read by {', '.join(reader.info.name for reader in readers)}"
            + " (bundled; `fetch recognizers` gets the released ones)"
            * lite
        )

    def _row(self, spec: Spec, readers: list[Reader]) -> None:
        bench, team = self.bench, self.bench.team
        source = team.everywhere(lambda: open_row(spec, bench.data, bench.protocol, bench.device))
        missing, draw = team.on_main(lambda: self._plan(source, readers))
        if missing or draw:
            album = team.on_main(lambda: self._album(source.info))
            sink = partial(self._keep, album) if draw else None
            record = bench.score(source, [reader for reader in readers if reader.info.name in missing], sink)
            team.on_main(lambda: self._save(record, draw))
            console.say(f"{spec.name}: " + ", ".join(record.figures()))
        else:
            console.say(f"{spec.name}: reused, since nothing has changed")
        self.finished.append(spec.name)
        if self.timed and isinstance(source, NetworkSource):
            self._wait(spec, source, readers)

    def _plan(self, source: Source, readers: list[Reader]) -> tuple[list[str], bool]:
        """The recognizers that have to read this row, and whether its images have to be saved."""
        row, board = source.info, self.bench.board
        old = self.store.find(board, row.name, self.force)
        same = bool(old and old.info.row.gives_same_output(row))
        if not same:
            source.prepare()  # a faulty method must fail before its stored images are discarded
        if old and not self.force:
            check_replaceable(old.info, row, [reader.info for reader in readers])
            self.store.settle(self.store.file(board, row.name))
        if old and not same and (lost := old.columns.keys() - {reader.info.name for reader in readers}):
            console.say(f"{row.name}: its output has changed, so its {', '.join(sorted(lost))} column is dropped")
        kept = old.columns if old and same and not self.force else {}
        stale = [
            r.info.name for r in readers if r.info.name not in kept or not kept[r.info.name].reads_the_same(r.info)
        ]
        album = self._album(row)
        is_album = isinstance(source, FolderSource) and source.root.resolve() == album.folder.resolve()
        if not same and not is_album:
            album.discard()
        wanted = (self.save_images or self.bench.data.synthetic) and not is_album
        return stale, wanted and (self.force or not album.cover(self.save_images))

    def _album(self, row: Row) -> pictures.Pictures:
        return pictures.Pictures(self.store.pictures(self.bench.board, row.name), row)

    def _keep(self, album: pictures.Pictures, subset: Subset, part: slice, output: Tensor | Pixels) -> None:
        pixels = output if isinstance(output, np.ndarray) else to_pixels(output)
        for index, image in enumerate(pixels, part.start + 1):
            if self.save_images or index in pictures.gallery(len(subset)):
                path = album.path(subset.name, index)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(images.encode(image, compress_level=1))

    def _save(self, record: Record, drawn: bool) -> None:
        self.store.save(record, self.force)
        if not drawn:
            return
        self._album(record.info.row).stamp(self.save_images or self._album(record.info.row).cover(True))
        if not (album := self._album(pictures.LR)).cover(self.save_images):
            for subset in self.bench.data.subsets:
                self._keep(album, subset, slice(0, None), subset.lr)
            album.stamp(self.save_images)

    def _wait(self, spec: Spec, source: NetworkSource | None, readers: list[Reader]) -> None:
        """Put a row among those to be timed, unless its speed is stored."""

        def is_stored() -> bool:
            stored, _ = self.store.timings(self.store.folder(self.bench.board).name)
            return timing.is_stored(stored, self.bench.device, source.info if source else None, readers)

        if self.force or not self.bench.team.on_main(is_stored):
            self._waiting.append((spec, timing.Stopwatch(self.bench, source, readers)))

    def _must_time_before(self, spec: Spec) -> bool:
        """To free memory, or because a file from another folder may displace the modules of one that waits."""
        folders = {other.folder for other, _ in self._waiting if other.folder}
        size = sum(watch.method.parameters or 0 for _, watch in self._waiting if watch.method)
        return size > _MOST_WAITING or bool(spec.folder and folders - {spec.folder})

    def _time_waiting(self) -> None:
        def on_main(spec: Spec, work: Callable[[], None]) -> bool:
            return self._attempt(spec.name, partial(self.bench.team.on_main, work))

        def save(watch: timing.Stopwatch) -> None:
            self.store.save_timing(self.bench.board, watch.result(), self.force)

        rows, self._waiting = self._waiting, []
        if rows:
            console.say("measuring FPS")
        for _ in range(timing.TURNS):
            rows = [(spec, watch) for spec, watch in rows if on_main(spec, watch.turn)]
        for spec, watch in rows:
            on_main(spec, partial(save, watch))
