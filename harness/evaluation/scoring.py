"""The run loop: one row through fidelity and every recognizer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from .. import console, devices
from ..data.dataset import Dataset, Subset
from ..data.tensors import quantise, to_float
from ..errors import HarnessError, OutputError, SpecError, describe
from ..records import statistics
from ..records.record import Record
from ..records.schema import Board, Protocol, RecordInfo
from . import fidelity, provenance
from .readers import Reader
from .rows import Source
from .team import Team

BATCH_SIZE = 32
Sink = Callable[[Subset, slice, Tensor], None]


class _Outcome(NamedTuple):
    mse: list[float]
    ssim: list[float]
    texts: list[list[str]]


@dataclass
class Bench:
    """A data set, and the way it is scored."""

    data: Dataset
    protocol: Protocol
    device: torch.device
    batch_size: int = BATCH_SIZE
    team: Team = field(default_factory=Team)

    def __post_init__(self) -> None:
        if self.batch_size < 1:
            raise SpecError(f"the batch size is {self.batch_size}; expected 1 or more")

    @cached_property
    def board(self) -> Board:
        return provenance.board(self.data, self.protocol)

    def _jobs(self, subset: Subset) -> list[tuple[Subset, slice]]:
        starts = range(0, len(subset), self.batch_size)
        return [(subset, slice(start, min(start + self.batch_size, len(subset)))) for start in starts]

    @cached_property
    def _bicubic_psnr(self) -> float:
        def errors(subset: Subset, part: slice) -> np.ndarray:
            output = F.interpolate(to_float(subset.lr[part]), scale_factor=2, mode="bicubic", align_corners=True)
            return fidelity.mse(output, to_float(subset.hr[part])).numpy()

        pooled = [np.concatenate([errors(*job) for job in self._jobs(subset)]) for subset in self.data.subsets]
        return round(min(statistics.pooled_psnr(pooled).value, 99), 1)

    def score(self, source: Source, readers: Sequence[Reader], sink: Sink | None = None) -> Record:
        """`sink` is shown each batch of output."""
        jobs = [job for subset in self.data.subsets for job in self._jobs(subset)]

        def work(job: tuple[Subset, slice]) -> _Outcome:
            subset, part = job
            try:
                outcome = self._batch(source, readers, subset, part, sink)
            except (HarnessError, RuntimeError) as error:
                where = f"{subset.name}, samples {part.start + 1} to {part.stop}"
                raise OutputError(f"{where}: {describe(error)}") from error
            advance((part.stop - part.start) * self.team.size)
            return outcome

        with devices.full_precision(self.device), console.progress(source.info.name, len(self.data)) as advance:
            self.team.everywhere(source.prepare)
            self.team.everywhere(lambda: [reader.runner for reader in readers])
            outcomes = self.team.map(work, jobs, self.device)
        info = RecordInfo(
            board=self.board,
            row=source.info,
            recognizers=[reader.info for reader in readers],
            bicubic_psnr=self._bicubic_psnr,
            versions=provenance.versions(),
        )
        return Record(info, self._table(outcomes, readers))

    def _batch(
        self, source: Source, readers: Sequence[Reader], subset: Subset, part: slice, sink: Sink | None
    ) -> _Outcome:
        output = source.outputs(subset, part).to(self.device)
        output = quantise(output) if self.protocol.eight_bit else output
        if sink:
            sink(subset, part, output)
        target = to_float(subset.hr[part]).to(self.device)
        mse, ssim = fidelity.mse(output, target).tolist(), fidelity.ssim(output, target).tolist()
        return _Outcome(mse, ssim, [reader(output) for reader in readers])

    def _table(self, outcomes: list[_Outcome], readers: Sequence[Reader]) -> pd.DataFrame:
        """Figures keep seven digits, which is what float32 holds."""
        subsets = self.data.subsets
        columns = {
            "subset": [subset.name for subset in subsets for _ in subset.labels],
            "index": [index + 1 for subset in subsets for index in range(len(subset))],
            "label": [label for subset in subsets for label in subset.labels],
            "mse": [float(f"{value:.7g}") for outcome in outcomes for value in outcome.mse],
            "ssim": [float(f"{value:.7g}") for outcome in outcomes for value in outcome.ssim],
        }
        for place, reader in enumerate(readers):
            columns[reader.info.name] = [text for outcome in outcomes for text in outcome.texts[place]]
        return pd.DataFrame(columns)
