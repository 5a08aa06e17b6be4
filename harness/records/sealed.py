"""JSON files that carry their format and a checksum, so that an edit or a newer release is noticed."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .. import files
from ..errors import RecordError
from .schema import FORMAT, Model, digest


def write(path: Path, content: Model, **extra: str) -> None:
    fields = {"format": FORMAT, **json.loads(content.model_dump_json()), **extra}
    files.write(path, json.dumps(fields | {"checksum": digest(fields)}, indent=1) + "\n")


def read[Content: Model](path: Path, kind: type[Content], *extra: str) -> tuple[Content, list[Any]]:
    """The content, and the values of the `extra` fields beside it."""
    try:
        fields = json.loads(path.read_bytes())
    except ValueError as error:
        raise RecordError(f"{path} is not JSON ({error}); expected a record") from None
    version = fields.get("format") if isinstance(fields, dict) else None
    if version != FORMAT:
        advice = "upgrade stisr-bench to read it" if isinstance(version, int) else "it is not a record"
        raise RecordError(f"{path} has format {version}; expected {FORMAT}: {advice}")
    if fields.pop("checksum", None) != digest(fields):
        raise RecordError(f"{path} was edited after it was written; restore it, or run its row with --force")
    values = [fields.pop(key, None) for key in ("format", *extra)][1:]
    try:
        return kind.model_validate(fields), values
    except ValidationError as error:
        fault = error.errors()[0]
        raise RecordError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg'].lower()}") from None
