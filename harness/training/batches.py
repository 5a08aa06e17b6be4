"""Training batches. Each is a function of the seed and the step alone, so a resumed run sees the same."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..data import dataset, locate
from ..data.degrade import Dice, degrade
from ..data.synth import WordGenerator
from ..data.tensors import quantise, to_float
from ..errors import TrainingError
from .alignment import align
from .objective import Batch
from .recipes import Recipe

SIGMAS = (0.8, 3.4)  # the blur of made-up LR images, in HR rows


def split(pairs: dataset.Subset, wanted: int) -> tuple[dataset.Subset, dataset.Subset]:
    """Training and held-out pairs. Neighbours come from one photograph, so runs of them are held out."""
    count = min(wanted, max(1, len(pairs) // 5))
    indices = np.arange(len(pairs))
    order = np.argsort(np.random.default_rng(0).permutation(len(pairs))[indices // 8], kind="stable")
    return pairs.take(sorted(order[count:])), pairs.take(sorted(order[:count]))


class Batches:
    """Real pairs, real HR images degraded afresh and generated words, in the recipe's shares."""

    def __init__(self, data: Path, recipe: Recipe, with_lr: bool) -> None:
        self.recipe, self.with_lr = recipe, with_lr
        subsets = [dataset.read_subset(folder) for folder in locate.training_subsets(data)]
        self.source, self.fingerprints = dataset.join(subsets), [subset.fingerprint for subset in subsets]
        if len(self.source) < 2:
            raise TrainingError(f"{data} has one pair; expected more, since some are held out")
        pairs = align(self.source) if recipe.align else self.source
        self.pairs, self.held_out = split(pairs, recipe.held_out)
        self.generator = WordGenerator(recipe.fonts, recipe.words) if recipe.generated else None
        self.generated = round(recipe.batch_size * recipe.generated)
        self.photographs = recipe.batch_size - self.generated
        self.redegraded = min(round(recipe.batch_size * recipe.redegraded), self.photographs)

    def __call__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, step])
        parts = [self._photographs(step, rng)] if self.photographs else []
        if self.generator and self.generated:
            hr, labels, stretch = self.generator(rng, self.generated, self.recipe.softness)
            parts.append(Batch(degrade(hr, stretch, rng, SIGMAS) if self.with_lr else hr, hr, labels))
        lr, hr = torch.cat([part.lr for part in parts]), torch.cat([part.hr for part in parts])
        return Batch(lr, hr, [label for part in parts for label in part.labels])

    def _photographs(self, step: int, rng: np.random.Generator) -> Batch:
        size, first = len(self.pairs), step * self.photographs
        places = (divmod(position, size) for position in range(first, first + self.photographs))
        chosen = self.pairs.take([_shuffled(self.recipe.seed, epoch, size)[i] for epoch, i in places])
        lr, hr = to_float(chosen.lr), to_float(chosen.hr)
        if count := self.redegraded:
            aspects = torch.tensor([0.3 + 0.55 * len(label) for label in chosen.labels[:count]])
            lr[:count] = degrade(hr[:count], (4 / aspects).clamp(0.4, 4).view(-1, 1, 1, 1), rng, SIGMAS)
        if self.recipe.augment:
            lr, hr = _recolour(lr, hr, Dice(rng, len(lr)))
        return Batch(lr, hr, chosen.labels)


@lru_cache(maxsize=2)
def _shuffled(seed: int, epoch: int, size: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, size]).permutation(size)


def _recolour(lr: Tensor, hr: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """Swap channels, invert, and change the contrast, alike on both sides."""
    order, inverted, gain = (dice.uniform(0, 1, (3, 1, 1)).argsort(1), dice.chance(0.25), dice.uniform(0.75, 1.15))

    def apply(images: Tensor) -> Tensor:
        swapped = images.take_along_dim(order, 1)
        return quantise(0.5 + (swapped - 0.5) * gain * (1 - 2 * inverted))

    return apply(lr), apply(hr)
