"""The attention decoder of ASTER and MORAN (Bahdanau et al., ICLR 2015)."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..acceleration.linear import linear


class Memory(NamedTuple):
    """What the steps read, projected once: NxTxC features, NxTxH keys, each token's gate input, and the
    cell's weights for the context.
    """

    features: Tensor
    keys: Tensor
    token_gates: Tensor
    context_weight: Tensor

    def select(self, images: Tensor) -> Self:
        return self._replace(features=self.features[images], keys=self.keys[images])


class Step(NamedTuple):
    """NxBxV logits, NxBxH state and NxBxT attention, for B hypotheses an image."""

    logits: Tensor
    state: Tensor
    attention: Tensor


class AttentionDecoder(nn.Module):
    """A GRU over [token, context] in ASTER's layout, or over [context, token] in MORAN's.

    Token `classes` starts a sequence. MORAN keeps it in row 0 of its table, and has fewer biases.
    """

    def __init__(self, channels: int, hidden: int, classes: int, moran: bool) -> None:
        super().__init__()
        self.start, self.moran = classes, moran
        self.embedding = nn.Embedding(classes + 1, hidden)
        self.key = nn.Linear(channels, hidden, bias=not moran)
        self.query = nn.Linear(hidden, hidden)
        self.score = nn.Linear(hidden, 1, bias=not moran)
        self.cell = nn.GRUCell(channels + hidden, hidden)
        self.output = nn.Linear(hidden, classes)

    def _input_weights(self) -> tuple[Tensor, Tensor]:
        """The cell's weights for the token and for the context."""
        weight, hidden = self.cell.weight_ih, self.cell.hidden_size
        return (weight[:, -hidden:], weight[:, :-hidden]) if self.moran else (weight[:, :hidden], weight[:, hidden:])

    def begin(self, features: Tensor, beams: int = 1) -> tuple[Memory, Tensor, Tensor]:
        """The memory, the zero state and the NxB start tokens."""
        table = self.embedding.weight.roll(-1, 0) if self.moran else self.embedding.weight
        for_token, for_context = self._input_weights()
        gates = linear(table, for_token, self.cell.bias_ih)
        state = features.new_zeros(len(features), beams, self.cell.hidden_size)
        tokens = torch.full((len(features), beams), self.start, device=features.device)
        return Memory(features.contiguous(), 2 * self.key(features), gates, for_context.contiguous()), state, tokens

    def step(self, memory: Memory, state: Tensor, tokens: Tensor) -> Step:
        # tanh(x) = 2 sigmoid(2x) - 1 is several times cheaper, and the softmax ignores the constant.
        energy = torch.add(memory.keys[:, None], self.query(state)[:, :, None], alpha=2).sigmoid_()
        attention = (2 * self.score(energy)).squeeze(-1).softmax(-1)
        context = attention @ memory.features
        given = linear(context, memory.context_weight) + F.embedding(tokens, memory.token_gates)
        given_r, given_z, given_n = given.chunk(3, -1)
        kept_r, kept_z, kept_n = linear(state, self.cell.weight_hh, self.cell.bias_hh).chunk(3, -1)
        candidate = torch.addcmul(given_n, (given_r + kept_r).sigmoid(), kept_n).tanh()
        state = candidate + (given_z + kept_z).sigmoid() * (state - candidate)
        return Step(self.output(state), state, attention)

    def greedy(self, features: Tensor, steps: int, end: int | None = None) -> Tensor:
        """NxSxV logits. With `end`, stops once every image has produced that token."""
        memory, state, tokens = self.begin(features)
        done = torch.zeros_like(tokens, dtype=torch.bool)
        logits = []
        for _ in range(steps):
            scores, state, _ = self.step(memory, state, tokens)
            tokens = scores.argmax(-1)
            logits.append(scores)
            if end is not None and done.logical_or_(tokens == end).all():
                break
        return torch.cat(logits, 1)

    def forward(self, features: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Teacher forcing on NxS targets (negative ones are padding): NxSxV logits, NxSxT attention."""
        memory, state, tokens = self.begin(features)
        steps = []
        for following in targets.clamp(min=0).split(1, dim=1):
            steps.append(self.step(memory, state, tokens))
            state, tokens = steps[-1].state, following
        return torch.cat([s.logits for s in steps], 1), torch.cat([s.attention for s in steps], 1)


class AttentionRecognizer(nn.Module):
    """An encoder with an attention decoder whose first 36 classes are 0-9a-z."""

    decoder: AttentionDecoder
    end: int

    def encode(self, images: Tensor) -> Tensor:
        """Nx3x32x128 -> Nx25xC."""
        raise NotImplementedError
