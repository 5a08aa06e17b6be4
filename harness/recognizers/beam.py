"""ASTER's beam search, with the reference's rule and an exact early stop."""

import torch
from torch import Tensor

from .decoder import AttentionDecoder


def beam_search(decoder: AttentionDecoder, features: Tensor, end: int, beams: int = 5, steps: int = 100) -> Tensor:
    """NxS tokens before `end`, padded with -1: the best of the first `beams` hypotheses to finish.

    Where fewer finish in time, the best live one competes too. An image leaves the batch once its
    places are taken or a finished score beats every live one, since scores only fall.
    """
    count, device = len(features), features.device
    memory, state, tokens = decoder.begin(features)
    answers = torch.full((count, steps), -1, device=device)
    images = torch.arange(count, device=device)
    paths = answers.new_empty(count, 1, 0)
    scores = features.new_zeros(count, 1)
    best = features.new_full((count,), -torch.inf)
    finished = torch.zeros_like(images)
    for length in range(steps):
        logits, state, _ = decoder.step(memory, state, tokens)
        scores, pairs = (scores[..., None] + logits.log_softmax(-1)).flatten(1).topk(beams)
        rows = torch.arange(len(images), device=device)[:, None]
        parents, tokens = pairs // logits.shape[-1], pairs % logits.shape[-1]
        state = state[rows, parents]
        ends = tokens == end
        paths = torch.cat([paths[rows, parents], tokens.masked_fill(ends, -1)[..., None]], 2)

        places = finished[:, None] + ends.cumsum(1)
        finished = places[:, -1]
        competing = ends & (places <= beams)
        if length == steps - 1:
            competing |= finished[:, None] < beams
        top, beam = scores.masked_fill(~competing, -torch.inf).max(1)
        better = top > best
        answers[images[better], : length + 1] = paths[better, beam[better]]
        best = torch.maximum(best, top)

        scores = scores.masked_fill(ends, -torch.inf)
        live = (finished < beams) & (scores.amax(1) > best)
        if not live.any():
            break
        if not live.all():
            memory = memory.select(live)
            images, state, tokens, paths = images[live], state[live], tokens[live], paths[live]
            scores, best, finished = scores[live], best[live], finished[live]
    return answers
