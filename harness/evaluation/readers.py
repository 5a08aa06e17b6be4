"""The recognizers of a run."""

import operator
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from .. import networks, registry
from ..api import Recognizer
from ..data.dataset import Dataset
from ..data.tensors import to_float
from ..errors import SpecError
from ..layers.rectifier import set_corner_alignment
from ..records.schema import COLUMNS, Column, Protocol
from ..spec import Spec
from . import provenance
from .calls import read
from .rows import PROBES
from .runners import Runner

RELEASED = ("aster", "moran", "crnn")


class Reader:
    def __init__(self, spec: Spec, data: Dataset, protocol: Protocol, device: torch.device) -> None:
        _check_name(spec)
        built = networks.load(Recognizer, spec)
        self._network = built.module.to(device)
        set_corner_alignment(self._network, protocol.align_corners)
        self._probe = to_float(data.spread(PROBES).hr).to(device)
        with torch.no_grad():
            self.info = Column(**provenance.network(built), probe=read(self._network, self._probe))
        if spec.name.lower() in RELEASED and not self.info.is_released:
            raise SpecError(f"{spec} is not the released {spec.name.upper()}; expected another name=")

    @cached_property
    def runner(self) -> Runner[list[str]]:
        return Runner(self._network, read, self._probe, self.info.probe, operator.eq)

    def __call__(self, images: Tensor) -> list[str]:
        return self.runner(images)


def _check_name(spec: Spec) -> None:
    if spec.name in (*COLUMNS, "mean", "self") or not spec.name.isprintable():
        raise SpecError(f"a recognizer cannot be named {spec.name!r}; expected another name=")


def default_specs() -> list[Spec]:
    """The released three once they are fetched, else the lite three."""
    released = [Spec(name) for name in RELEASED]
    if all(registry.find(Recognizer, spec).has_weights for spec in released):
        return released
    return [Spec(f"{name}-lite") for name in RELEASED]


def check_distinct(specs: Sequence[Spec]) -> None:
    names = [spec.name.lower() for spec in specs]
    if twice := [spec.name for spec in specs if names.count(spec.name.lower()) > 1]:
        raise SpecError(f"the name {twice[0]!r} is given twice; expected a name= of its own for each")


def open_readers(specs: Sequence[str], data: Dataset, protocol: Protocol, device: torch.device) -> list[Reader]:
    parsed = [Spec.parse(spec) for spec in specs] or default_specs()
    check_distinct(parsed)
    return [Reader(spec, data, protocol, device) for spec in parsed]
