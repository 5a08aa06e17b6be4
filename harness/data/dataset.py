"""A data set in memory: preprocessed once, as bytes."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from ..api import HR_SIZE, LR_SIZE
from ..errors import DataError
from . import images, locate, sources
from .images import Pixels

SAMPLE = Path(__file__).parent / "sample"
SAMPLE_SUBSETS = ("easy", "medium", "hard")
SYNTHETIC_MARK = "SYNTHETIC"  # a file that `data synth` leaves in its subsets


@dataclass(frozen=True)
class Subset:
    """Nx16x64x3 and Nx32x128x3 pixels with their labels. `total` is the stored size, before any limit."""

    name: str
    lr: Pixels
    hr: Pixels
    labels: list[str]
    total: int

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def fingerprint(self) -> str:
        """Of the preprocessed pixels and the labels, so that it survives repacking."""
        digest = hashlib.sha256(json.dumps(self.labels).encode())
        digest.update(np.ascontiguousarray(self.lr).data)
        digest.update(np.ascontiguousarray(self.hr).data)
        return digest.hexdigest()

    def take(self, indices: Sequence[int]) -> Subset:
        return replace(self, lr=self.lr[indices], hr=self.hr[indices], labels=[self.labels[i] for i in indices])


@dataclass(frozen=True)
class Dataset:
    """`degradation` says how LR was made, where it is not a photograph of its own."""

    name: str
    subsets: list[Subset]
    limit: int | None = None
    synthetic: bool = False
    degradation: str | None = None

    def __len__(self) -> int:
        return sum(map(len, self.subsets))

    def spread(self, count: int) -> Subset:
        """Up to `count` samples at even steps through the whole."""
        picks = np.unique(np.linspace(0, len(self) - 1, count).round().astype(int))
        starts = np.cumsum([0, *map(len, self.subsets)])
        return join(
            subset.take([int(i - start) for i in picks if start <= i < start + len(subset)])
            for subset, start in zip(self.subsets, starts, strict=False)
        )


def join(subsets: Iterable[Subset]) -> Subset:
    parts = list(subsets)
    labels = [label for part in parts for label in part.labels]
    lr, hr = np.concatenate([part.lr for part in parts]), np.concatenate([part.hr for part in parts])
    return Subset("+".join(part.name for part in parts), lr, hr, labels, len(labels))


def read_subset(folder: Path, limit: int | None = None, single_images: bool = False) -> Subset:
    """With `single_images`, reads a recognition set: each image is resized to both sizes."""
    lr, hr, labels = bytearray(), bytearray(), []
    with closing(sources.read(folder)) as samples:
        for index, (label, stored) in enumerate(islice(samples, limit), 1):
            if ("image" in stored) != single_images:
                found, command = ("pairs", "run-all") if single_images else ("single images", "robustness")
                raise DataError(f"{folder} holds {found}; expected the other kind here (use `{command}` for it)")
            decoded = {
                role: images.decode(content, f"{folder}: sample {index} ({role})") for role, content in stored.items()
            }
            lr += images.resize(decoded["image" if single_images else "lr"], LR_SIZE).data
            hr += images.resize(decoded["image" if single_images else "hr"], HR_SIZE).data
            labels.append(label)
        total = len(labels) + sum(1 for _ in samples)
    return Subset(folder.name, _stack(lr, LR_SIZE), _stack(hr, HR_SIZE), labels, total)


def _stack(pixels: bytes | bytearray, size: tuple[int, int]) -> Pixels:
    return np.frombuffer(pixels, np.uint8).reshape(-1, *size, 3)


def load(path: Path | str | None, limit: int | None = None, single_images: bool = False) -> Dataset:
    """The test subsets at `path`, or the bundled sample set."""
    if limit is not None and limit < 1:
        raise DataError(f"the limit is {limit}; expected 1 or more")
    if path is None:
        return Dataset("sample", [_sample_subset(name, limit) for name in SAMPLE_SUBSETS], limit, synthetic=True)
    folders = locate.evaluation_subsets(Path(path))
    if any(folder.name == "all" for folder in folders):
        raise DataError(f"{folders[0].parent} has a subset named 'all', which means the whole; rename it")
    home = folders[0].parent
    home = home.parent if home.name.lower() == "test" else home
    if len(folders) > 1 or folders[0].name.lower() == "test":
        name = home.name
    else:
        name = f"{home.name}-{folders[0].name}" if folders[0].name in SAMPLE_SUBSETS else folders[0].name
    subsets = [read_subset(folder, limit, single_images) for folder in folders]
    synthetic = all((folder / SYNTHETIC_MARK).exists() for folder in folders)
    return Dataset(name.lower() or "data", subsets, limit, synthetic)


def _sample_subset(name: str, limit: int | None) -> Subset:
    """The sample set stores each subset as two strips of images, one below the other; HR's is lossy."""
    labels = (SAMPLE / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    lr, hr = (images.decode(SAMPLE / f"{name}-{role}.webp", name).tobytes() for role in ("lr", "hr"))
    return Subset(name, _stack(lr, LR_SIZE)[:limit], _stack(hr, HR_SIZE)[:limit], labels[:limit], len(labels))


def has_single_images(path: Path) -> bool:
    """Whether `path` is a recognition set rather than pairs."""
    with closing(sources.read(locate.evaluation_subsets(path)[0])) as samples:
        return "image" in next(samples).images
