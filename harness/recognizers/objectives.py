"""How the recognizers are trained. They learn the scored alphabet, 0-9a-z."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..text import ALPHABET, normalise
from ..training.objective import Batch, Objective
from ..training.recipes import Recipe

PADDING = -100  # what cross_entropy ignores


def encode(labels: Sequence[str], end: int, device: torch.device) -> Tensor:
    """NxS classes: each label, then `end`, then padding."""
    rows = [torch.tensor([*map(ALPHABET.index, normalise(label)), end]) for label in labels]
    return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PADDING).to(device)


def ctc(logits: Tensor, labels: Sequence[str]) -> Tensor:
    """The CTC loss of NxTx37 logits, a character."""
    targets = encode(labels, PADDING, logits.device)
    lengths = (targets >= 0).sum(1)
    frames = torch.full_like(lengths, logits.shape[1])
    scores = logits.float().log_softmax(-1).transpose(0, 1)
    total = F.ctc_loss(scores, targets.clamp(min=0) + 1, frames, lengths, reduction="sum", zero_infinity=True)
    return total / lengths.sum().clamp(min=1)


class CTCObjective(Objective):
    """For a network with `logits(images)`."""

    def forward(self, batch: Batch) -> Tensor:
        return ctc(self.network.logits(batch.hr), batch.labels)


class AttentionObjective(Objective):
    """Cross-entropy under teacher forcing, with a throw-away CTC head that gets the encoder going."""

    def __init__(self, network: Any, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        self.frames = nn.Linear(network.decoder.key.in_features, len(ALPHABET) + 1)

    def forward(self, batch: Batch) -> Tensor:
        features = self.network.encode(batch.hr)
        targets = encode(batch.labels, self.network.end, features.device)
        logits, _ = self.network.decoder(features, targets)
        return F.cross_entropy(logits.float().mT, targets) + ctc(self.frames(features), batch.labels)
