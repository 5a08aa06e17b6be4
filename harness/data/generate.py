"""`data synth`: generated pairs as a data set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .. import files
from . import images
from .convert import write_folder
from .dataset import SYNTHETIC_MARK
from .degrade import degrade
from .sources import Sample
from .synth import WordGenerator
from .tensors import to_pixels

BLURS = {"easy": (1.2, 2.0), "medium": (2.0, 2.8), "hard": (2.8, 3.6)}  # in HR rows


def _samples(
    generator: WordGenerator, rng: np.random.Generator, count: int, blur: tuple[float, float]
) -> Iterator[Sample]:
    for start in range(0, count, 100):
        hr, labels, stretch = generator(rng, min(100, count - start))
        for label, *pair in zip(labels, to_pixels(degrade(hr, stretch, rng, blur)), to_pixels(hr), strict=True):
            yield Sample(label, dict(zip(("lr", "hr"), map(images.encode, pair), strict=True)))


def generate(target: Path, generator: WordGenerator, count: int, seed: int, graded: bool) -> None:
    """`count` pairs in `train/`; with `graded`, as many in each of easy, medium and hard."""
    blurs = BLURS if graded else {"train": (BLURS["easy"][0], BLURS["hard"][1])}
    with files.new_folder(target) as folder:
        for number, (name, blur) in enumerate(blurs.items()):
            write_folder(folder / name, _samples(generator, np.random.default_rng([seed, number]), count, blur), target)
            (folder / name / SYNTHETIC_MARK).touch()
