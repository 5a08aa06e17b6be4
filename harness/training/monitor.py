"""Validation on held-out pairs, and what a run writes for people to look at."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import nn

from .. import files
from ..data import images
from ..data.dataset import Subset
from ..data.tensors import to_float, to_pixels
from ..evaluation import fidelity
from ..evaluation.calls import read, super_resolve
from ..text import normalise

_BATCH = 16


@torch.no_grad()
def validate_method(network: nn.Module, mask: bool, pairs: Subset, device: torch.device, picture: Path) -> float:
    """The mean SSIM. Also draws LR, output and HR of some pairs side by side."""
    batches = to_float(pairs.lr).split(_BATCH)
    output = torch.cat([super_resolve(network, lr.to(device), mask).cpu() for lr in batches])
    shown = slice(None, None, max(1, len(pairs) // 16))
    columns = pairs.lr[shown].repeat(2, 1).repeat(2, 2), to_pixels(output[shown]), pairs.hr[shown]
    files.write(picture, images.encode(np.vstack(list(np.concatenate(columns, 2)))))
    return float(fidelity.ssim(output, to_float(pairs.hr)).mean())


@torch.no_grad()
def validate_recognizer(network: nn.Module, pairs: Subset, device: torch.device) -> float:
    """The share of HR images read rightly."""
    texts = [text for hr in to_float(pairs.hr).split(_BATCH) for text in read(network, hr.to(device))]
    return float(np.mean([normalise(a) == normalise(b) for a, b in zip(texts, pairs.labels, strict=True)]))


def write_log(folder: Path, log: list[dict[str, Any]], metric: str) -> None:
    """log.csv and loss.png."""
    table = pd.DataFrame(log)
    files.write(folder / "log.csv", table.to_csv(index=False))
    figure = Figure((8, 3), layout="constrained")
    for axes, column, label in zip(figure.subplots(1, 2), ("loss", "score"), ("loss", metric), strict=True):
        axes.plot("samples", column, "o-" if column == "score" else "-", data=table.dropna(subset=column))
        axes.set(xlabel="samples", ylabel=label)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    files.write(folder / "loss.png", buffer.getvalue())
