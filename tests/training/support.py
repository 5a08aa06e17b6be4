from harness import weights
from harness.spec import Spec
from harness.training import loop

QUICK = {"samples": 4, "batch_size": 2, "held_out": 2, "validations": 1, "precision": "float32"}


def train(spec, data, out, recipe="paper", **changes):
    return weights.read(loop.train(Spec.parse(spec), data, out, recipe, QUICK | changes, "cpu"))


def as_arguments(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
