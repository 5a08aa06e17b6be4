"""Lazy discovery of methods and recognizers: only what is asked for gets imported."""

from importlib.metadata import entry_points
from pathlib import Path

from .api import Method, Network, Recognizer
from .errors import SpecError, describe, unknown
from .importing import import_file
from .spec import Spec

GROUPS: dict[type[Network], str] = {Method: "stisr_bench.methods", Recognizer: "stisr_bench.recognizers"}


def names(kind: type[Network]) -> list[str]:
    """The registered names, sorted."""
    return sorted(entry_points(group=GROUPS[kind]).names)


def find[Kind: Network](kind: type[Kind], spec: Spec) -> Kind:
    """The descriptor that a SPEC names."""
    noun = kind.__name__.lower()
    if spec.is_file:
        return _from_file(kind, spec.target)
    points = entry_points(group=GROUPS[kind], name=spec.target)
    if not points:
        if spec.target.endswith(".py"):
            raise SpecError(f"{spec.target} names no class; expected {spec.target}:ClassName")
        raise unknown(noun, spec.target, names(kind))
    if len(places := sorted({point.value for point in points})) > 1:
        raise SpecError(f"{noun} {spec.target!r} is registered by {' and '.join(places)}; uninstall one")
    try:
        found = points[spec.target].load()
    except (Exception, SystemExit) as error:
        raise SpecError(f"{noun} {spec.target!r} ({places[0]}) fails to import: {describe(error)}") from error
    if not isinstance(found, kind):
        raise SpecError(f"{places[0]} is a {type(found).__name__}; expected a harness.{kind.__name__}")
    return found


def _from_file[Kind: Network](kind: type[Kind], target: str) -> Kind:
    file, _, attribute = target.rpartition(":")
    path = Path(file).expanduser().resolve()
    if path.suffix != ".py" or not path.is_file():
        raise SpecError(f"{file} not found; expected a Python file that defines {attribute}")
    try:
        module = import_file(path)
    except (Exception, SystemExit) as error:
        raise SpecError(f"{file} fails to import: {describe(error)}") from error
    found = getattr(module, attribute, None)
    if isinstance(found, kind):
        return found
    if not callable(found):
        defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise unknown(f"class in {file}:", attribute, defined)
    return kind(build=found)
