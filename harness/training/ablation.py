"""`ablate`: a study is a list of options of one network."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from .. import devices, files, networks, registry
from ..api import Method
from ..data import dataset
from ..errors import SpecError, unknown
from ..evaluation import provenance, timing
from ..evaluation.rows import NetworkSource
from ..evaluation.scoring import Bench
from ..records import sealed
from ..records.schema import Protocol, Study, Variant
from ..records.store import Store
from ..spec import Spec
from .loop import train


@devices.settings_kept()  # every plugin is imported
def studies() -> dict[str, dict[str, Spec]]:
    """Every method's studies: each variant's SPEC under its label."""
    found = {}
    for method in registry.names(Method):
        with suppress(SpecError):  # a broken plugin costs only itself
            for name, variants in registry.find(Method, Spec(method)).studies.items():
                found[name] = {
                    label: Spec(method, {key: str(value) for key, value in options.items()})
                    for label, options in variants.items()
                }
    return found


def variants_of(study: str) -> dict[str, Spec]:
    if study not in (known := studies()):
        raise unknown("study", study, known)
    return known[study]


def measure(study: str, out: Path, device: torch.device, timed: bool) -> None:
    """Store each variant's size and speed, which need no training."""
    bench, specs = Bench(dataset.load(None), Protocol(), device), variants_of(study)
    counts, watches = {}, {}
    for label, spec in specs.items():
        built = networks.build(registry.find(Method, spec), spec, None)
        built.module.eval()
        if timed:
            watches[label] = timing.Stopwatch(bench, NetworkSource(built, bench.data, bench.protocol, device), [])
        counts[label] = provenance.count_parameters(built.module)
    for watch in [*watches.values()] * timing.TURNS:
        watch.turn()
    variants = []
    for label, spec in specs.items():
        rates = watches[label].result().rates if timed else []
        variants.append(Variant(label=label, options=dict(spec.options), parameters=counts[label], rates=rates))
    content = Study(name=study, method=spec.target, machine=timing.machine(device), variants=variants)
    sealed.write(Store(out, study).results / "study.json", content)


def train_variant(
    study: str, label: str, data: Path, out: Path, recipe: str, overrides: Mapping[str, Any], device: str | None
) -> str:
    """Train one variant, or finish doing so. Returns the SPEC that scores it."""
    spec = variants_of(study)[label]
    folder = out / "runs" / files.slug(study) / files.slug(label)
    weights = train(spec, data, folder, recipe, overrides, device)
    return str(Spec(spec.target, {"weights": str(weights), "name": label}))
