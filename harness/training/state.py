"""`state.pt`: all that a stopped run needs to go on."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer

from .. import files
from ..errors import TrainingError


@dataclass
class Progress:
    """What a resumed run needs beside the weights and the optimizer."""

    step: int = 0
    best: float = -math.inf
    losses: list[float] = field(default_factory=list)
    log: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class State:
    """`identity` is what must be the same for a run to go on from the file."""

    file: Path
    identity: Mapping[str, Any]
    model: nn.Module
    optimizer: Optimizer

    def save(self, progress: Progress) -> None:
        content = {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}
        with files.replacing(self.file) as temporary, temporary.open("wb") as file:
            torch.save({**content, "progress": asdict(progress), "identity": self.identity}, file)

    def restore(self) -> Progress:
        with self.file.open("rb") as file:
            try:
                content = torch.load(file, map_location="cpu", weights_only=True)
                stored, progress = content["identity"], Progress(**content["progress"])
            except Exception as error:
                raise TrainingError(
                    f"{self.file} is not a whole training state; expected an intact copy, or another --out"
                ) from error
        if changed := [key for key, value in self.identity.items() if stored.get(key) != value]:
            raise TrainingError(f"{self.file.parent} holds a run with other {changed[0]}; expected another --out")
        self.model.load_state_dict(content["model"])
        self.optimizer.load_state_dict(content["optimizer"])
        return progress
