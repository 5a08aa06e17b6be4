"""A subset as a folder: `lr/` and `hr/` with equally named images, and a label file."""

from collections.abc import Generator
from pathlib import Path, PurePosixPath

from ..errors import DataError
from .images import SUFFIXES
from .labels import read_labels

_LABEL_SUFFIXES = (".csv", ".tsv", ".txt")


def _image_folders(folder: Path) -> dict[str, Path]:
    """`lr/` and `hr/`, or `image/` of a recognition set, by role."""
    children = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    roles = ("lr", "hr") if children.keys() & {"lr", "hr"} else ("image",)
    return {role: children[role] for role in roles} if children.keys() >= set(roles) else {}


def label_file(folder: Path) -> Path | None:
    """The label file of a folder of pairs; None for any other folder."""
    if not _image_folders(folder):
        return None
    found = sorted(p for p in folder.iterdir() if p.suffix.lower() in _LABEL_SUFFIXES and p.name[0] != ".")
    found = [p for p in found if p.stem.lower() in ("labels", "label", "gt")] or found
    if len(found) > 1:
        raise DataError(f"{folder} has the label files {', '.join(p.name for p in found)}; expected one")
    return found[0] if found else None


def list_images(folder: Path) -> list[Path]:
    """A folder's images, without the hidden files that systems leave there."""
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and p.name[0] != ".")


def _by_name(folder: Path) -> dict[str, list[Path]]:
    """Images under their names and their stems, in any case."""
    found: dict[str, list[Path]] = {}
    for path in list_images(folder):
        for name in (path.name, path.stem):
            found.setdefault(name.casefold(), []).append(path)
    return found


def _matches(images: dict[str, list[Path]], written: str) -> list[Path]:
    name = PurePosixPath(written.replace("\\", "/").casefold())
    found = images.get(name.name) or (images.get(name.stem, []) if name.suffix in SUFFIXES else [])
    return [path for path in found if written.endswith((path.name, path.stem))] or found


def read_folder(folder: Path) -> Generator[tuple[str, dict[str, bytes]]]:
    """Each label with its encoded images, in the label file's order. Every image needs exactly one line."""
    file = label_file(folder)
    if file is None:
        raise DataError(f"{folder} is no subset; expected data.mdb, or a label file beside lr/ and hr/")
    folders = _image_folders(folder)
    images = {role: _by_name(place) for role, place in folders.items()}
    first = next(iter(images.values()))
    seen: dict[Path, int] = {}
    samples = []
    for line, name, label in read_labels(file, lambda name: bool(_matches(first, name))):
        paths = {}
        for role, place in folders.items():
            if len(found := _matches(images[role], name)) != 1:
                raise DataError(f"{file}, line {line}: {len(found)} images for {name!r} in {place}; expected one")
            if seen.setdefault(found[0], line) != line:
                raise DataError(f"{file}, line {line}: {name!r} is also on line {seen[found[0]]}; expected it once")
            paths[role] = found[0]
        samples.append((label, paths))
    if spare := [path for place in folders.values() for path in list_images(place) if path not in seen]:
        raise DataError(f"{file} has no line for {spare[0]} ({len(spare)} such); expected one for each image")
    for label, paths in samples:
        yield label, {role: path.read_bytes() for role, path in paths.items()}
