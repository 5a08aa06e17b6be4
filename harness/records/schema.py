"""What a record's JSON file says. docs/records.md describes the format."""

import json
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict

from ..api import Citation
from ..files import sha256

FORMAT = 1
COLUMNS = ("subset", "index", "label", "mse", "ssim")
UPPER_BOUND, BASELINE, NO_SR = "hr", "bicubic", "no-sr"
TEXTZOOM_SIZES = {"easy": 1619, "medium": 1411, "hard": 1343}


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode())


def stages(training: dict[str, Any] | None) -> list[dict[str, Any]]:
    """The run that made some weights, then each earlier one that it built on. An unknown one has no `samples`."""
    return [training, *stages(training.get("started_from"))] if training else []


class Protocol(Model):
    """`version` rises when a change in the harness changes results."""

    version: int = 1
    eight_bit: bool = False
    align_corners: bool = True


class SubsetInfo(Model):
    name: str
    size: int
    total: int
    fingerprint: str


class Board(Model):
    """One data set under one protocol."""

    data: str
    subsets: list[SubsetInfo]
    limit: int | None = None
    synthetic: bool = False
    degradation: str | None = None
    protocol: Protocol = Protocol()

    @property
    def key(self) -> str:
        """Equal for boards whose rows may be compared, wherever their data lay."""
        subsets = [(subset.name, subset.fingerprint) for subset in self.subsets]
        return digest([subsets, self.limit, self.synthetic, self.protocol.model_dump()])

    @property
    def has_textzoom_sizes(self) -> bool:
        return {subset.name: subset.total for subset in self.subsets} == TEXTZOOM_SIZES and not self.synthetic

    @property
    def is_textzoom(self) -> bool:
        """The whole test set."""
        return self.has_textzoom_sizes and self.limit is None

    @property
    def folder_name(self) -> str:
        parts = (
            "textzoom" if self.has_textzoom_sizes else self.data,
            f"limit{self.limit}" * bool(self.limit),
            "8bit" * self.protocol.eight_bit,
            "unaligned" * (not self.protocol.align_corners),
        )
        return "-".join(filter(None, parts))


class Network(Model):
    """Provenance that methods and recognizers share. `target` is the SPEC without options or folders."""

    name: str
    title: str
    spec: str
    target: str
    options: dict[str, Any] = {}
    weights_sha256: str | None = None
    source_sha256: str | None = None
    parameters: int | None = None
    training: dict[str, Any] = {}
    citation: Citation | str | None = None
    note: str = ""

    @cached_property
    def key(self) -> str:
        """What the user chose. A record with another key is never replaced silently."""
        return digest([self.target, self.options, self.weights_sha256])


class Row(Network):
    """`probe` holds statistics of the output on a few images; `eight_bit` marks a row read from PNG files."""

    probe: list[float] = []
    eight_bit: bool = False

    def gives_same_output(self, other: Row) -> bool:
        close = all(abs(a - b) <= 1e-5 for a, b in zip(self.probe, other.probe, strict=False))
        return self.key == other.key and self.source_sha256 == other.source_sha256 and close


class Column(Network):
    """A recognizer. `probe` is what it reads on a few HR images."""

    probe: list[str] = []

    @property
    def is_released(self) -> bool:
        """The full ASTER, MORAN or CRNN, with weights that this harness did not train."""
        return self.target in ("aster", "moran", "crnn") and not self.training

    def reads_the_same(self, other: Column) -> bool:
        return (self.key, self.source_sha256, self.probe) == (other.key, other.source_sha256, other.probe)


class RecordInfo(Model):
    """`bicubic_psnr` is the board's, so that a row can be judged without other rows."""

    board: Board
    row: Row
    recognizers: list[Column]
    bicubic_psnr: float
    versions: dict[str, str]


class Rate(Model):
    """Images a second. `method` and `recognizer` are keys; either may be absent."""

    method: str | None
    recognizer: str | None
    names: str
    batch: int
    median: float
    low: float
    high: float
    repeats: int
    source: str

    @staticmethod
    def source_of(method: Network | None, recognizer: Network | None) -> str:
        """Changes when either network's code does."""
        return digest([network and network.source_sha256 for network in (method, recognizer)])[:16]


class Machine(Model):
    device: str
    hardware: str
    threads: int
    precision: str
    torch: str

    def __str__(self) -> str:
        return f"{self.hardware} ({self.device}, {self.threads} threads, {self.precision}, torch {self.torch})"


class Variant(Model):
    """One line of an ablation. `parameters` counts the spatial transformer, as the papers do."""

    label: str
    options: dict[str, Any]
    parameters: int
    rates: list[Rate]


class Study(Model):
    """What is known of an ablation without training."""

    name: str
    method: str
    machine: Machine
    variants: list[Variant]


class Timing(Model):
    """The speeds of one board's networks on one machine."""

    machine: Machine
    versions: dict[str, str]
    rates: list[Rate]
