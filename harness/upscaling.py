"""`upscale`: a method on the user's own crops."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from . import console, devices, files
from .api import HR_SIZE, LR_SIZE
from .data import dataset, images
from .data.folders import list_images
from .data.tensors import to_float, to_pixels
from .errors import DataError, SpecError
from .evaluation.readers import Reader, default_specs
from .evaluation.rows import NetworkSource, open_row
from .records.schema import Protocol
from .spec import Spec

LONGEST_WORD = 8  # widths of a crop's height; anything longer is a line
LONGEST_LINE = 500


def _point_out_others(paths: Sequence[Path], inputs: set[Path]) -> None:
    visible = {file for path in paths if path.is_dir() for file in path.glob("[!.]*") if file.is_file()}
    if others := visible - inputs:
        console.say(f"passing over {min(others)} ({len(others)} such); expected {' '.join(images.SUFFIXES)}")


def plan(paths: Sequence[Path], out: Path, force: bool) -> dict[Path, Path]:
    """Each input's output file. Checked before anything is written."""
    if missing := [path for path in paths if not path.exists()]:
        raise DataError(f"{missing[0]} not found; expected an image or a folder of images")
    inputs = list(dict.fromkeys(file for path in paths for file in (list_images(path) if path.is_dir() else [path])))
    if not inputs:
        raise DataError(f"no images in {', '.join(map(str, paths))}; expected {' '.join(images.SUFFIXES)}")
    _point_out_others(paths, set(inputs))
    originals = {(file.stat().st_dev, file.stat().st_ino) for file in inputs}
    targets: dict[Path, Path] = {}
    taken: set[str] = set()
    for file in inputs:
        target, number = out / f"{file.stem}.png", 1
        while target.name.lower() in taken:
            number += 1
            target = out / f"{file.stem}-{number}.png"
        taken.add(target.name.lower())
        if target.exists() and (target.stat().st_dev, target.stat().st_ino) in originals:
            raise DataError(f"{target} is an input and is never overwritten; expected another --out")
        if target.exists() and not force:
            raise DataError(f"{target} exists; expected another --out, or --force to replace it")
        targets[file] = target
    return targets


def upscale(image: Image.Image, method: Callable[[Tensor], Tensor], where: str) -> Image.Image:
    """The result is 32 pixels high and has the input's aspect ratio.

    A word is resized to 16x64 as in the protocol. A line is scaled to height 16 and goes through in
    windows of 64 that overlap by half and are blended.
    """
    aspect = image.width / image.height
    if aspect > LONGEST_LINE:
        raise DataError(f"{where} is {aspect:.0f} times as wide as high; expected at most {LONGEST_LINE}")
    (height, width), hop = LR_SIZE, LR_SIZE[1] // 2
    hops = math.ceil(aspect * height / hop) if aspect > LONGEST_WORD else 2
    strip = to_float(images.resize(image, (height, hops * hop))[None])[0]
    windows = method(strip.unfold(2, width, hop).permute(2, 0, 1, 3).contiguous()).cpu()
    ramp = (torch.arange(width) + 0.5) / width
    left, right = windows.chunk(2, 3)
    halves = [left[0], *right[:-1].lerp(left[1:], ramp), right[-1]]
    joined = Image.fromarray(to_pixels(torch.cat(halves, 2)[None])[0])
    return Image.fromarray(images.resize(joined, (HR_SIZE[0], max(1, round(HR_SIZE[0] * aspect)))))


class Upscaler:
    """A method, and maybe a recognizer, opened as `run-all` opens them."""

    def __init__(self, method: Spec, read: bool, recognizer: str | None, device: torch.device) -> None:
        place = dataset.load(None, limit=2), Protocol(), device
        source = open_row(method, *place)
        if not isinstance(source, NetworkSource):
            raise SpecError(f"{method} is not a network; expected a method such as tsrn")
        source.prepare()
        self._source, self._device = source, device
        self._reader = Reader(Spec.parse(recognizer) if recognizer else default_specs()[0], *place) if read else None

    def convert(self, file: Path, target: Path) -> list[str]:
        """Write the result, and return what is read before and after."""
        before = images.decode(file, str(file))
        with devices.full_precision(self._device):
            after = upscale(before, lambda lr: self._source.upscale(lr.to(self._device)), str(file))
            files.write(target, images.encode(np.asarray(after)))
            both = to_float(np.stack([images.resize(image, HR_SIZE) for image in (before, after)]))
            return self._reader(both.to(self._device)) if self._reader else []
