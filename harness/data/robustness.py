"""The degradations of MTSR's Table 7, applied to recognition sets after the resize to 16x64."""

import zlib
from dataclasses import replace

import numpy as np
from scipy.ndimage import convolve

from ..errors import unknown
from ..spec import Spec, convert
from .dataset import Dataset, Subset


def noise(subset: Subset, variance: float = 150, seed: int = 0) -> np.ndarray:
    """Gaussian noise in grey levels. The paper's "sigma = 150" is taken as the variance."""
    rng = np.random.default_rng([seed, zlib.crc32(subset.name.encode())])
    return subset.lr + abs(variance) ** 0.5 * rng.standard_normal(subset.lr.shape, np.float32)


def blur(subset: Subset) -> np.ndarray:
    """The 3x3 binomial kernel with mirrored borders, which is OpenCV's 3x3 Gaussian."""
    kernel = np.outer([1, 2, 1], [1, 2, 1]).reshape(1, 3, 3, 1) / 16
    return convolve(subset.lr.astype(np.float32), kernel, mode="mirror")


def degraded(data: Dataset, degradation: str) -> Dataset:
    """`degradation` is a SPEC: `blur`, or `noise[:variance=V,seed=S]`."""
    spec = Spec.parse(degradation)
    if spec.target not in ("noise", "blur"):
        raise unknown("degradation", spec.target, ("noise", "blur"))
    function = noise if spec.target == "noise" else blur
    options = convert(spec.options, function)
    subsets = [replace(s, lr=function(s, **options).round().clip(0, 255).astype(np.uint8)) for s in data.subsets]
    return replace(data, name=f"{data.name}-{spec.target}", subsets=subsets, degradation=str(spec))
