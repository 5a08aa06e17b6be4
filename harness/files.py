"""Hashes, safe file names, text files and all-or-nothing writes."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

from .errors import DataError


def user_folder() -> Path:
    """Where `fetch` puts data and checkpoints."""
    return Path(os.environ.get("STISR_BENCH_HOME") or user_data_path("stisr-bench", appauthor=False))


def sha256(source: bytes | Path) -> str:
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 (byte {error.start}); save it as UTF-8") from None


def slug(name: str) -> str:
    """A file name for any label: the label itself where every system allows it, else with its hash."""
    safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$', "_", name)
    safe = safe.encode()[:100].decode(errors="ignore")
    return name if safe == name and name else f"{safe}-{sha256(name.encode())[:8]}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A temporary folder that becomes `path` only if the block succeeds. Nothing is ever overwritten."""
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise DataError(f"{path} is not empty; expected a new folder")
    path = path.resolve()
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    temporary.mkdir(parents=True)
    try:
        yield temporary
        if not path.exists():
            temporary.rename(path)
        for child in list(temporary.glob("*")):
            child.rename(path / child.name)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def write(path: Path, content: str | bytes) -> None:
    """Replace a file as a whole."""
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
