"""MTSR, TSRMAN and TSRGAN against their papers."""

import itertools

import pytest
import torch

from harness import Method, registry
from harness.acceleration import for_inference
from harness.evaluation.provenance import count_parameters
from harness.layers.identity import start_near_identity
from harness.reporting import published
from harness.training.ablation import variants_of
from harness.training.objective import Batch
from harness.training.recipes import Recipe
from stisr_methods.attention import TripletAttention
from stisr_methods.mtsr import MultiTaskObjective
from stisr_methods.mtsr.relative import RelativeAttention, piecewise
from stisr_methods.mtsr.sharing import FeatureSharing
from stisr_methods.transformer import FeatureEnhancer, UnbiasedNorm
from stisr_methods.tsrgan import AdversarialObjective
from stisr_methods.tsrman import MRA
from tests.support import close, pipeline, untrained


def test_mtsr_has_the_papers_size():
    assert count_parameters(untrained(Method, "mtsr").module) == pytest.approx(4_937_848, rel=0.01)


@pytest.mark.parametrize(("label", "spec"), variants_of("mtsr-modules").items())
def test_table_1_counts(label, spec):
    table = published.load().tables["mtsr-table1"]
    expected = table.implied_parameters.get(label) or table.cell([label], "Parameters")
    assert count_parameters(untrained(Method, str(spec)).module) == pytest.approx(expected, rel=0.01)


@torch.no_grad()
def test_fst_follows_equations_1_to_4():
    torch.manual_seed(0)
    fst, queries, sources = FeatureSharing(5), torch.randn(2, 5, 4, 6), torch.randn(2, 5, 4, 6)
    patches = [(slice(None), slice(y, y + 2), slice(x, x + 2)) for y, x in itertools.product((0, 2), (0, 2, 4))]
    for query, source, output in zip(queries, sources, fst(queries, sources), strict=True):
        transferred, soft = torch.zeros_like(query), torch.zeros_like(query)
        for i in patches:
            relevance = [(query[i] / query[i].norm() * source[j] / source[j].norm()).sum() for j in patches]
            transferred[i] = source[patches[relevance.index(max(relevance))]]
            soft[i] = max(relevance)
        close(output, query + fst.conv(torch.cat([query, transferred])) * soft, 1e-5)


@pytest.mark.parametrize("kind", ["euclidean", "cross"])
@torch.no_grad()
def test_relative_attention_follows_equations_11_to_13(kind):
    torch.manual_seed(0)
    attention, (query, key, value) = RelativeAttention(kind, 1, 4, 0), torch.randn(3, 1, 1, 1024, 4)
    for table in attention.parameters():
        table.normal_()
    i, j = 200, torch.arange(1024)
    down, across = (i // 64 - j // 64).float(), (i % 64 - j % 64).float()
    rows = [piecewise(down) + 8, piecewise(across) + 25] if kind == "cross" else [piecewise(down.hypot(across))]
    for_scores, for_values = (sum(table[0, row] for row in rows) for table in attention.parameters())
    weights = ((key[0, 0] + for_scores) @ query[0, 0, i] / 2).softmax(0)
    close(attention(query, key, value)[0, 0, i], weights @ (value[0, 0] + for_values), 1e-5)


@pytest.mark.parametrize("relative", [False, True])
@torch.no_grad()
def test_the_enhancer_trains_as_it_is_scored(relative):
    torch.manual_seed(0)
    enhancer = FeatureEnhancer(16, 0, RelativeAttention("cross", 4, 4, 0) if relative else None)
    x = torch.randn(2, 16, 16, 64)
    close(enhancer.train()(x), enhancer.eval()(x), 1e-5)


@torch.no_grad()
def test_the_norm_is_unbiased_in_mixed_precision_too():
    torch.manual_seed(0)
    norm, x = UnbiasedNorm(4), torch.randn(64, 4).bfloat16()
    for parameter in norm.parameters():
        parameter.normal_()
    torch.testing.assert_close(norm(x), norm(x.float()).bfloat16())


def test_mtsr_weighs_both_losses():
    network, batch = (
        untrained(Method, "mtsr:blocks=1,stn=false,dropout=0").module,
        Batch(pipeline("lr")[:2], pipeline("hr")[:2], []),
    )
    sr, reconstruction = network(batch.lr)
    small = torch.nn.functional.interpolate(batch.hr, (16, 64), mode="bicubic", antialias=True).clamp(0, 1)
    expected = 0.6 * (sr - batch.hr).square().mean() + 0.4 * (reconstruction - small).square().mean()
    loss = MultiTaskObjective(network, Recipe())(batch)
    close(loss, expected.detach(), 1e-6)
    loss.backward()
    assert all(weight.grad is not None for weight in network.parameters())


@torch.no_grad()
def test_multi_scale_kernels_fold_exactly():
    torch.manual_seed(0)
    block, x = MRA(multi_scale=True, attention=True).eval(), torch.randn(2, 64, 6, 8)
    features = x
    for own, gate in zip(block.convs, block.gates, strict=True):
        features = gate(own(features) + block.shared[0](features) + block.shared[1](features))
    expected = x + block.gru(block.spatial(features))
    close(block(x), expected, 1e-5)
    close(for_inference(block, x.device, lambda network: network(x))(x), expected, 1e-5)


def test_the_discriminator_learns_only_from_its_own_loss():
    objective = AdversarialObjective(untrained(Method, "tsrgan:blocks=1,stn=false").module.eval(), Recipe())
    batch, weight = Batch(pipeline("lr")[:2], pipeline("hr")[:2], []), objective.discriminator[0].weight
    made, real = (objective.discriminator(x[:, :3].detach()) for x in (objective.network(batch.lr), batch.hr))
    judging = -(1 - made.sigmoid()).log().mean() - real.sigmoid().log().mean()
    close(torch.autograd.grad(objective(batch), weight)[0] * 1000, torch.autograd.grad(judging, weight)[0], 1e-5)


@pytest.mark.parametrize("name", [name for name in registry.names(Method) if name != "bicubic"])
@torch.no_grad()
def test_near_identity_start(name):
    built = untrained(Method, name)
    start_near_identity(built.module)
    output = built.module.eval()(pipeline("lr")[:1, : 3 + built.mask])
    assert (output[:, :3] - pipeline("bicubic")[:1, :3]).abs().mean() < 0.05


def test_triplet_attention_gates_each_pair_of_axes():
    torch.manual_seed(0)
    triplet, x = TripletAttention(), torch.randn(2, 9, 6, 8, requires_grad=True)

    def gated(branch, axis):
        pooled = torch.stack([x.mean(axis), x.amax(axis)], 1)
        return x * branch.norm(branch.conv(pooled)).sigmoid().movedim(1, axis)

    plain = (gated(triplet.channel, 1) + gated(triplet.row, 2) + gated(triplet.column, 3)) / 3
    for found, exact in zip(*((y, *torch.autograd.grad(y.sin().sum(), x)) for y in (triplet(x), plain)), strict=True):
        close(found, exact.detach(), 1e-5)
