"""ASTER's rule: the best of the first five hypotheses to finish."""

import pytest
import torch

from harness.recognizers.beam import beam_search
from harness.recognizers.decoder import Memory, Step

END = 0


class Chain:
    """A decoder whose features are tables: image x step x previous token -> logits."""

    def begin(self, tables):
        count = len(tables)
        return Memory(tables, tables, None, None), torch.zeros(count, 1, 1), torch.zeros(count, 1, dtype=torch.long)

    def step(self, memory, state, tokens):
        images = torch.arange(len(tokens))[:, None]
        return Step(memory.features[images, state[..., 0].long(), tokens], state + 1, None)


def exhaustive(table):
    """Every step is run. Returns the answer under the reference's rule, and the best of all that finish."""
    live, finished = [(0.0, [])], []
    for logits in table.log_softmax(-1).tolist():
        pairs = [
            (score + p, [*path, token]) for score, path in live for token, p in enumerate(logits[([0, *path])[-1]])
        ]
        last = sorted(pairs, reverse=True)[:5]
        finished += [pair for pair in last if pair[1][-1] == END]
        live = [pair for pair in last if pair[1][-1] != END]
    competing = finished[:5] + last[: max(0, 5 - len(finished))]
    return [[token for token in max(pool)[1] if token != END] for pool in (competing, finished + last)]


def search(tables):
    return [
        [token for token in row if token >= 0]
        for row in beam_search(Chain(), tables, END, steps=tables.shape[1]).tolist()
    ]


@pytest.mark.parametrize("eagerness", [-6, -1, 1])
def test_matches_a_search_that_never_stops_early(eagerness):
    tables = 3 * torch.randn(80, 9, 7, 7, generator=torch.Generator().manual_seed(0))
    tables[..., END] += eagerness
    assert search(tables) == [exhaustive(table)[0] for table in tables]


def test_a_better_sixth_finisher_loses():
    table = torch.full((9, 7, 7), -20.0) - torch.arange(7)
    table[:7, :, 1], table[:7, :, END] = 0, -4  # go on with 1, and sometimes stop
    table[7:, :, END] = 0
    by_rule, best_of_all = exhaustive(table)
    assert best_of_all == [1] * 7
    assert search(table[None]) == [by_rule] == [[]]
