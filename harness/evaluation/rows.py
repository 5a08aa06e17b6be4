"""The three kinds of row: a network, images made elsewhere, and HR itself."""

from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from .. import files, networks
from ..api import HR_SIZE, Method
from ..data import images
from ..data.dataset import Dataset, Subset
from ..data.tensors import to_float
from ..errors import DataError, SpecError, unknown
from ..layers.rectifier import set_corner_alignment
from ..records.schema import NO_SR, UPPER_BOUND, Protocol, Row
from ..spec import Spec
from . import checks, provenance
from .calls import super_resolve
from .runners import Runner

PROBES = 4
_WITHOUT_SR = Method(lambda: nn.Upsample(scale_factor=2, mode="bicubic"), "No SR")  # as recognizers resize
_CPU_BATCH = 16  # larger ones fall out of the cache


class Source:
    """The upper bound, and the interface of the other rows."""

    info = Row(name=UPPER_BOUND, title="HR", spec=UPPER_BOUND, target=UPPER_BOUND)

    def prepare(self) -> None:
        """Checks and work that are wasted on a row that is reused."""

    def outputs(self, subset: Subset, part: slice) -> Tensor:
        """Nx3x32x128 for some samples of a subset."""
        return to_float(subset.hr[part])


class NetworkSource(Source):
    def __init__(self, built: networks.Built, data: Dataset, protocol: Protocol, device: torch.device) -> None:
        self._network, self._device = built.module.to(device), device
        set_corner_alignment(self._network, protocol.align_corners)
        self._call = partial(super_resolve, mask=built.mask)
        self._probe = to_float(data.spread(PROBES).lr).to(device)
        described = provenance.network(built)
        with torch.no_grad():
            self._output = checks.check_range(self._call(self._network, self._probe))
        self.info = Row(**described, probe=checks.signature(self._output))

    @cached_property
    def runner(self) -> Runner[Tensor]:
        checks.check_method(partial(self._call, self._network), self._probe, self._output)
        return Runner(self._network, self._call, self._probe, self._output, checks.agree)

    def prepare(self) -> None:
        _ = self.runner

    def upscale(self, lr: Tensor) -> Tensor:
        batches = lr.split(_CPU_BATCH) if lr.is_cpu else [lr]
        return checks.check_range(torch.cat([self.runner(batch) for batch in batches]))

    def outputs(self, subset: Subset, part: slice) -> Tensor:
        return self.upscale(to_float(subset.lr[part]).to(self._device))


class FolderSource(Source):
    """`<subset>/<index>.png` or `.npy`, one for each sample and no more."""

    def __init__(self, spec: Spec, data: Dataset) -> None:
        if wrong := [key for key in spec.options if key not in ("dir", "name")]:
            raise unknown("option", wrong[0], ("dir", "name"))
        if "dir" not in spec.options:
            raise SpecError("images needs a folder; expected images:dir=FOLDER,name=NAME")
        self.root = Path(spec.options["dir"]).expanduser()
        self._paths = {subset.name: _numbered(self.root / subset.name, subset) for subset in data.subsets}
        paths = [path for listed in self._paths.values() for path in listed]
        self.info = Row(
            name=spec.name,
            title=spec.name,
            spec=str(spec),
            target="images",
            weights_sha256=files.sha256("".join(map(files.sha256, paths)).encode()),
            eight_bit=any(path.suffix.lower() == ".png" for path in paths),
            note="scored from saved images",
        )

    def outputs(self, subset: Subset, part: slice) -> Tensor:
        return checks.check_range(torch.stack([_read_output(path) for path in self._paths[subset.name][part]]))


def _numbered(folder: Path, subset: Subset) -> list[Path]:
    expected = f"expected 1.png to {len(subset)}.png, or .npy"
    if not folder.is_dir():
        raise DataError(f"{folder} is missing; {expected} there")
    found: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.suffix.lower() not in (".npy", *images.SUFFIXES):
            continue
        index = int(path.stem) if path.stem.isdecimal() and path.suffix.lower() in (".png", ".npy") else 0
        if not 1 <= index <= subset.total or found.setdefault(index, path) != path:
            raise DataError(f"{path} is an extra file; {expected}, one a sample")
    if missing := [index for index in range(1, len(subset) + 1) if index not in found]:
        raise DataError(f"{folder} lacks {len(missing)} images, first {missing[0]}.png; {expected}")
    return [found[index] for index in range(1, len(subset) + 1)]


def _read_output(path: Path) -> Tensor:
    if path.suffix.lower() == ".png":
        array = np.asarray(images.decode(path, str(path))) / np.float32(255)
    else:
        try:
            array = np.load(path, allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise DataError(f"{path} cannot be read ({error}); expected a NumPy array") from None
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise DataError(f"{path} holds {array.dtype} values; expected finite floats, about 0 to 1")
    array = array.transpose(2, 0, 1) if array.shape[:2] == HR_SIZE and array.ndim == 3 else array
    if array.shape not in ((3, *HR_SIZE), (4, *HR_SIZE)):
        raise DataError(f"{path} is {'x'.join(map(str, array.shape))}; expected 32x128 pixels in RGB")
    return torch.tensor(array[:3].astype(np.float32))


def check_name(spec: Spec) -> None:
    if spec.name.lower() in (UPPER_BOUND, "lr", NO_SR) and (spec.name != spec.target or spec.options):
        raise SpecError(f"{spec}: the name {spec.name!r} is the harness's own; expected another name=")
    if spec.target in (UPPER_BOUND, NO_SR) and spec.options:
        raise SpecError(f"{spec}: {spec.target} takes no options; expected {spec.target} alone")
    if not spec.name.isprintable():
        raise SpecError(f"the name {spec.name!r} has control characters; expected plain text")


def open_row(spec: Spec, data: Dataset, protocol: Protocol, device: torch.device) -> Source:
    check_name(spec)
    if spec.target == UPPER_BOUND:
        return Source()
    if spec.target == "images":
        return FolderSource(spec, data)
    built = networks.build(_WITHOUT_SR, spec, None) if spec.target == NO_SR else networks.load(Method, spec)
    return NetworkSource(built, data, protocol, device)
