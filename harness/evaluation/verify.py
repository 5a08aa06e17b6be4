"""`verify`: recompute stored records, and compare."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from .. import devices
from ..data import dataset, robustness
from ..data.tensors import quantise
from ..errors import RecordError, describe
from ..records.record import Record
from ..records.store import Store
from ..spec import Spec
from . import provenance
from .readers import Reader
from .rows import Source, open_row
from .scoring import Bench

ROUNDING_SHARE = 0.001  # of the predictions; another processor can tip a near tie
_NOISE, _TRIES = 1e-5, 32  # what another processor may add to a pixel; how often that is imitated
_MOST_TIES = 0.02  # of the predictions; more are not examined


def differences(stored: Record, fresh: Record, count_ties: Callable[[str, pd.Series], int]) -> tuple[list[str], int]:
    """What differs by more than rounding, and how many predictions differ at all."""
    old = stored.samples.set_index(["subset", "index"])
    new = fresh.samples.set_index(["subset", "index"])
    old = old.loc[new.index]
    pairs = [(stored.info.row, fresh.info.row), *((stored.columns[c.name], c) for c in fresh.info.recognizers)]
    faults = [f"{a.name} has other weights or options" for a, b in pairs if a.key != b.key]
    for metric, relative, absolute in (("mse", 2e-3, 1e-7), ("ssim", 0, 1e-3)):
        if count := int((~np.isclose(new[metric], old[metric], relative, absolute)).sum()):
            faults.append(f"{metric} differs on {count} samples")
    changed = {name: old[name][new[name] != old[name]] for name in fresh.columns}
    for name, texts in changed.items():
        if (count := len(texts) - count_ties(name, texts)) > ROUNDING_SHARE * len(new):
            faults.append(f"{name} reads {count} samples differently")
    return faults, sum(map(len, changed.values()))


def verify(
    store: Store,
    path: Path | None,
    methods: Sequence[str],
    recognizers: Sequence[str],
    first: int | None,
    device: torch.device,
) -> Iterator[tuple[bool, str]]:
    """For each stored row of the data at `path`: whether it is reproduced, and a line that says so."""

    @cache
    def load(limit: int | None, degradation: str | None) -> dataset.Dataset:
        data = dataset.load(path, limit, single_images=bool(degradation))
        return robustness.degraded(data, degradation) if degradation else data

    specs = {spec.name: spec for spec in map(Spec.parse, methods)}
    columns = {spec.name: spec for spec in map(Spec.parse, recognizers)}
    found: set[str] = set()
    single = path is not None and dataset.has_single_images(path)
    for name in store.boards():
        records, problems = store.load(name)
        yield from ((False, problem) for problem in problems)
        if not records or bool((board := records[0].info.board).degradation) != single:
            continue
        data = load(board.limit, board.degradation)
        if provenance.board(data, board.protocol).key != board.key:
            continue
        data = replace(data, subsets=[subset.take(range(len(subset))[:first]) for subset in data.subsets])
        for record in (record for record in records if not specs or record.name in specs):
            found.add(record.name)
            try:
                faults, changed = _recompute(Bench(data, board.protocol, device), record, specs, columns)
            except Exception as error:
                faults, changed = [describe(error)], 0
            agreement = f"reproduced on {len(data):,} samples" + f" ({changed} near ties differ)" * bool(changed)
            yield not faults, f"{name}/{record.name}: {'; '.join(faults) or agreement}"
    if missing := sorted(specs.keys() - found) or ([] if found else ["any row"]):
        raise RecordError(f"{store.results} has no record of {missing[0]} for this data; expected `run-all` first")


def _recompute(bench: Bench, record: Record, specs: dict[str, Spec], columns: dict[str, Spec]) -> tuple[list[str], int]:
    """A SPEC with options replaces the stored one, as when the weights have moved."""

    def choose(given: Spec | None, stored: str) -> Spec:
        return given if given and (given.options or given.is_file) else Spec.parse(stored)

    place = bench.data, bench.protocol, bench.device
    with devices.full_precision(bench.device):
        source = open_row(choose(specs.get(record.name), record.info.row.spec), *place)
        wanted = [column for column in record.info.recognizers if not columns or column.name in columns]
        if absent := columns.keys() - record.columns.keys():
            raise RecordError(f"it has no column {min(absent)}; expected one of {', '.join(record.columns)}")
        readers = [Reader(choose(columns.get(column.name), column.spec), *place) for column in wanted]
        ties = partial(_count_ties, bench, source, {reader.info.name: reader for reader in readers})
        return differences(record, bench.score(source, readers), ties)


def _count_ties(bench: Bench, source: Source, readers: dict[str, Reader], name: str, texts: pd.Series) -> int:
    """How many of these stored predictions, by subset and index, come back under noise of the size of float rounding.

    Rounding to 8 bits can turn such noise into a whole grey level.
    """
    if len(texts) > max(1, _MOST_TIES * len(bench.data)):
        return 0
    subsets, generator = {subset.name: subset for subset in bench.data.subsets}, torch.Generator().manual_seed(0)
    ties = 0
    for (subset, index), text in zip(texts.index, texts, strict=True):
        output = source.outputs(subsets[subset], slice(index - 1, index)).cpu()
        noisy = output + torch.empty(_TRIES, *output.shape[1:]).uniform_(-_NOISE, _NOISE, generator=generator)
        noisy = quantise(noisy) if bench.protocol.eight_bit else noisy
        ties += any(text in readers[name](part.to(bench.device)) for part in noisy.split(4))
    return ties
