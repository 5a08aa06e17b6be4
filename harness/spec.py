"""SPECs: `name[:key=value,...]` or `file.py:Class[,key=value,...]`."""

import contextlib
import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_origin

from .errors import SpecError, unknown

_CLASS_IN_FILE = re.compile(r"(?P<target>[^=]+?\.py:\w+)(?:[,:](?P<options>.*))?", re.DOTALL)
_NEXT_OPTION = re.compile(r",(?=\s*\w+\s*=)")


@dataclass(frozen=True)
class Spec:
    """A registered name or `file.py:Class`, with its options as typed."""

    target: str
    options: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Spec:
        """A comma starts a new option only before `key=`, so paths and names may hold commas."""
        if match := _CLASS_IN_FILE.fullmatch(text.strip()):
            target, rest = match["target"], match["options"] or ""
        else:
            target, _, rest = text.strip().partition(":")
        if not target or "=" in target:
            raise SpecError(f"bad SPEC {text!r}; expected name[:key=value,...] or file.py:Class")
        return cls(target, assignments(_NEXT_OPTION.split(rest.rstrip(",")) if rest else []))

    @property
    def is_file(self) -> bool:
        return ".py:" in self.target

    @property
    def folder(self) -> Path | None:
        """Where the file is, if this names one."""
        return Path(self.target.rpartition(":")[0]).resolve().parent if self.is_file else None

    @property
    def name(self) -> str:
        """The label of the row or column."""
        return self.options.get("name") or self.target.rpartition(":")[2]

    def __str__(self) -> str:
        options = ",".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.target}{',' if self.is_file else ':'}{options}" if options else self.target


def assignments(items: list[str]) -> dict[str, str]:
    """`key=value` texts as a mapping."""
    found: dict[str, str] = {}
    for item in items:
        key, _, value = (part.strip() for part in item.partition("="))
        if not key.isidentifier() or not value:
            raise SpecError(f"bad option {item!r}; expected key=value")
        if key in found:
            raise SpecError(f"option {key!r} is given twice; expected it once")
        found[key] = value
    return found


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The options that a builder takes; its `**kwargs`, if any, under the key "**"."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError:  # an annotation imported for type checkers only
        signature = inspect.signature(function)
    return {
        "**" if p.kind is p.VAR_KEYWORD else name: p
        for name, p in signature.parameters.items()
        if p.kind is not p.VAR_POSITIONAL
    }


def convert(options: Mapping[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """Options as the types that `function` declares. A tuple is typed as `1/2/3`."""
    known = parameters(function)
    converted = {}
    for key, value in options.items():
        if key not in known and "**" not in known:
            raise unknown("option", key, known)
        converted[key] = convert_value(key, value, _declared_type(known.get(key)))
    return converted


def convert_value(key: str, value: Any, kind: Any) -> Any:
    """One option as `kind`; with None, as whatever it spells."""
    from pydantic import TypeAdapter, ValidationError

    if kind is None:
        with contextlib.suppress(ValueError, AttributeError):
            return json.loads(value.lower() if value.lower() in ("true", "false") else value)
        return value
    typed = value.split("/") if isinstance(value, str) and get_origin(kind) in (tuple, list) else value
    try:
        return TypeAdapter(kind).validate_python(typed)
    except ValidationError as error:
        raise SpecError(f"option {key}={value}: {error.errors()[0]['msg'].lower()}") from None


def _declared_type(parameter: inspect.Parameter | None) -> Any:
    if parameter is None:
        return None
    if parameter.annotation is not parameter.empty and not isinstance(parameter.annotation, str):
        return parameter.annotation
    return type(parameter.default) if isinstance(parameter.default, bool | str) else None
