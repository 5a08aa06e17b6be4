"""Stored subsets, read as they are: LMDBs in TextZoom's layout, and folders of pairs."""

from collections.abc import Generator
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import lmdb

from ..errors import DataError
from .folders import read_folder

MAX_LABEL = 1000


class Sample(NamedTuple):
    """Encoded images by role: `lr` and `hr`, or `image` in a recognition set."""

    label: str
    images: dict[str, bytes]


def is_lmdb(folder: Path) -> bool:
    return (folder / "data.mdb").is_file()


def read(folder: Path) -> Generator[Sample]:
    """Every sample of a subset, in order."""
    samples = _read_lmdb(folder) if is_lmdb(folder) else starmap(Sample, read_folder(folder))
    for index, sample in enumerate(samples, 1):
        if len(sample.label) > MAX_LABEL:
            raise DataError(f"{folder}: label {index} has {len(sample.label)} characters; at most {MAX_LABEL}")
        if "\0" in sample.label:
            raise DataError(f"{folder}: label {index} holds a NUL character; expected UTF-8 text")
        yield sample


def key(role: str, index: int) -> bytes:
    prefix = f"image_{role}" if role in ("lr", "hr") else role
    return f"{prefix}-{index:09d}".encode()


def _read_lmdb(folder: Path) -> Generator[Sample]:
    file = folder / "data.mdb"
    try:
        with lmdb.open(str(folder), readonly=True, lock=False, create=False) as environment:
            # Reading beyond the end of a cut-off file would kill the process.
            needed = (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]
            if file.stat().st_size < needed:
                raise DataError(f"{file} is cut off at {file.stat().st_size} bytes; expected {needed}")
            with environment.begin() as transaction:
                yield from _samples(transaction, folder)
    except lmdb.Error as error:
        raise DataError(f"{file} cannot be read ({error}); expected an undamaged LMDB") from error


def _samples(transaction: lmdb.Transaction, folder: Path) -> Generator[Sample]:
    stated = bytes(transaction.get(b"num-samples") or b"").strip()
    if not stated.isdigit() or not int(stated):
        raise DataError(f"{folder}: the key num-samples is {stated.decode('latin-1')!r}; expected a count")
    count = int(stated)
    for index in (0, count + 1):
        if transaction.get(key("label", index)) is not None:
            raise DataError(f"{folder}: num-samples is {count} but sample {index} exists; expected 1 to {count}")
    roles = ["image"] if transaction.get(key("image", 1)) is not None else ["lr", "hr"]
    for index in range(1, count + 1):
        values = {}
        for role in ("label", *roles):
            if (value := transaction.get(key(role, index))) is None:
                raise DataError(f"{folder}: sample {index} of {count} lacks the key {key(role, index).decode()}")
            values[role] = bytes(value)
        try:
            label = values.pop("label").decode()
        except UnicodeDecodeError:
            raise DataError(f"{folder}: the label of sample {index} is not UTF-8") from None
        yield Sample(label, values)
