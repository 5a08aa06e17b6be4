"""Recipes: everything about a training run except the network and the data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..api import Method, Network
from ..errors import SpecError, unknown


class Recipe(BaseModel):
    """The defaults are TextZoom's published recipe. docs/training.md explains each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    epochs: int = Field(500, ge=1)
    samples: int | None = Field(None, ge=1)
    batch_size: int = Field(512, ge=1)
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: float = Field(1e-3, gt=0)
    beta1: float = Field(0.5, ge=0, lt=1)
    weight_decay: float = Field(0, ge=0)
    schedule: Literal["constant", "trapezoid"] = "constant"
    clip: float = Field(0.25, gt=0)
    loss: Literal["mse", "mse+gradient", "l1", "charbonnier", "contrast"] = "mse"
    loss_scale: float = Field(100, gt=0)
    teacher: str | None = None
    precision: Literal["float32", "bfloat16"] = "float32"
    seed: int = Field(0, ge=0, lt=2**31)

    generated: float = Field(0, ge=0, le=1)
    redegraded: float = Field(0, ge=0, le=1)
    softness: float = Field(1.0, ge=0.4)
    fonts: Path | None = None
    words: Path | None = None
    augment: bool = False
    align: bool = False

    near_identity: bool = False
    freeze_norms: bool = False
    options: dict[str, Any] = {}
    held_out: int = Field(512, ge=1)
    validations: int = Field(100, ge=1)
    half: bool = False


_SHORT = {
    "optimizer": "muon",
    "beta1": 0.9,
    "schedule": "trapezoid",
    "clip": 1,
    "loss_scale": 1,
    "half": True,
}
_BUNDLED_METHOD = _SHORT | {
    "samples": 100_000,
    "batch_size": 16,
    "learning_rate": 7e-4,
    "loss": "contrast",
    "generated": 0.25,
    "redegraded": 0.25,
    "augment": True,
    "align": True,
    "near_identity": True,
    "options": {"stn": False, "dropout": 0.0},
    "held_out": 256,
    "validations": 10,
}
_BUNDLED_RECOGNIZER = _SHORT | {
    "samples": 160_000,
    "batch_size": 64,
    "learning_rate": 3e-3,
    "weight_decay": 0.05,
    "precision": "bfloat16",
    "generated": 1,
    "softness": 2.2,
    "validations": 10,
}


def choose(name: str, descriptor: Network, overrides: Mapping[str, Any]) -> Recipe:
    """A named recipe for one network, with the user's changes."""
    recipes: dict[str, Mapping[str, Any]] = {"bundled": _BUNDLED_RECOGNIZER}
    if isinstance(descriptor, Method):
        recipes = {
            "paper": descriptor.recipe,
            "bundled": _BUNDLED_METHOD,
            "text-focus": {**descriptor.recipe, "loss": "mse"},
        }
    if name not in recipes:
        raise unknown("recipe", name, recipes)
    if wrong := [key for key in overrides if key not in Recipe.model_fields]:
        raise unknown("recipe field", wrong[0], Recipe.model_fields)
    budget = {"samples": None} if "epochs" in overrides else {}
    try:
        recipe = Recipe.model_validate({**recipes[name], **budget, **overrides})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SpecError(f"recipe field {fault['loc'][0]}={fault['input']}: {fault['msg'].lower()}") from None
    if recipe.generated + recipe.redegraded > 1:
        raise SpecError("the shares generated and redegraded add up to more than 1; expected at most 1")
    if name == "text-focus" and recipe.teacher is None:
        raise SpecError("the recipe text-focus needs an attention recognizer; expected --set teacher=SPEC")
    return recipe
