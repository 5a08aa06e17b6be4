"""What a plugin declares. Importing this module does not import torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .training.objective import Objective
    from .training.recipes import Recipe

LR_SIZE = (16, 64)
HR_SIZE = (32, 128)


@dataclass(frozen=True)
class Citation:
    """A paper. `authors` is in BibTeX's form: "Shi, Baoguang and Bai, Xiang"."""

    authors: str
    title: str
    venue: str
    year: int


@dataclass(frozen=True)
class Network:
    """The fields that methods and recognizers share.

    build: takes a SPEC's options, converted by its annotations, and returns the module.
    title: the name in tables; a function gets the options.
    weights: the file used where a SPEC names none; a function gives it when it is needed.
    note: a caveat shown beside every result, such as "reimplemented from the paper".
    recipe: the fields in which the `paper` recipe differs from TextZoom's.
    objective: builds the training step, for what a plain loss cannot say.
    renames: (pattern, replacement) rules for the keys of foreign checkpoints; None drops a key.
    read_options: reads `build`'s options off a renamed checkpoint.
    """

    build: Callable[..., nn.Module]
    title: str | Callable[[Mapping[str, Any]], str] = ""
    weights: Path | str | Callable[[], Path] | None = None
    citation: Citation | str | None = None
    note: str = ""
    recipe: Mapping[str, Any] = field(default_factory=dict)
    objective: Callable[[nn.Module, Recipe], Objective] | None = None
    renames: Sequence[tuple[str, str | None]] = ()
    read_options: Callable[[Mapping[str, Tensor]], dict[str, Any]] | None = None

    @property
    def weights_file(self) -> Path | None:
        return self.weights() if callable(self.weights) else Path(self.weights) if self.weights else None

    @property
    def has_weights(self) -> bool:
        return self.weights_file is not None and self.weights_file.is_file()


@dataclass(frozen=True)
class Method(Network):
    """A module from float Nx3x16x64 in [0, 1] to Nx3x32x128.

    mask: whether the input has the mask as a fourth channel. An option `mask` overrides it.
    text_focus: whether the paper trains with the text-focus loss; weights made without it are marked.
    studies: ablations of this network, each a mapping from a variant's label to its options.
    """

    mask: bool = False
    text_focus: bool = False
    studies: Mapping[str, Mapping[str, Mapping[str, Any]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Recognizer(Network):
    """A module from float Nx3x32x128, nominally in [0, 1] but unclamped, to a list of N strings."""
