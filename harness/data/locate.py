"""From whatever path a user gives to the folders of its subsets."""

import re
from pathlib import Path

from ..errors import DataError
from .folders import label_file
from .sources import is_lmdb

_ORDER = ("easy", "medium", "hard")
_TRAINING = re.compile(r"train(ing)?(set|data|val|lmdb)?(?![a-z])", re.IGNORECASE)  # train1, but not trains
_TEST = re.compile("|".join(("test", *_ORDER)), re.IGNORECASE)


def _is_subset(folder: Path) -> bool:
    return is_lmdb(folder) or label_file(folder) is not None


def _children(folder: Path) -> list[Path]:
    return sorted(child for child in folder.iterdir() if child.is_dir() and not child.name.startswith((".", "__")))


def _below(folder: Path, depth: int, skip: re.Pattern[str] | None) -> list[Path]:
    if _is_subset(folder):
        return [folder]
    children = [child for child in _children(folder) if not (skip and skip.match(child.name))] if depth else []
    return [subset for child in children for subset in _below(child, depth - 1, skip)]


def _start(path: Path) -> Path:
    path = path.expanduser().absolute()
    if not path.exists():
        raise DataError(f"{path} does not exist; expected a TextZoom folder, an LMDB or a folder of pairs")
    path = path.resolve() if path.name == ".." else path
    if path.is_file() and path.suffix != ".mdb" and label_file(path.parent) != path:
        raise DataError(f"{path} is a file; expected a folder (unpack an archive first) or its data.mdb")
    return path.parent if path.is_file() or (path.name in ("lr", "hr") and _is_subset(path.parent)) else path


def _nothing(kind: str, path: Path) -> DataError:
    return DataError(
        f"no {kind} data in {path}; looked there and up to three levels down for data.mdb, "
        "or for a label file beside lr/ and hr/"
    )


def all_subsets(path: Path) -> dict[Path, Path]:
    """Every subset at or below `path`, by its place relative to it."""
    start = _start(path)
    if not (found := _below(start, 3, skip=None)):
        raise _nothing("image", start)
    return {Path(start.name) if subset == start else subset.relative_to(start): subset for subset in found}


def evaluation_subsets(path: Path) -> list[Path]:
    """The subsets to score: `test/` of a TextZoom root, the children of a folder, or one subset."""
    start = _start(path)
    found = _below(start, 3, skip=_TRAINING)
    if tests := [subset for subset in found if subset.parent.name.lower() == "test"]:
        found = tests
    if not found:
        raise _nothing("test", start)
    if len(parents := sorted({str(subset.parent) for subset in found})) > 1:
        raise DataError(f"{start} holds several data sets; expected one of: {', '.join(parents)}")
    for name in _ORDER if {subset.name for subset in found} <= set(_ORDER) and found != [start] else ():
        if (sibling := found[0].with_name(name)).is_dir() and sibling not in found:
            raise DataError(f"{sibling} holds no data; expected data.mdb, or a label file beside lr/ and hr/")
    return sorted(found, key=lambda subset: (*_ORDER, subset.name).index(subset.name))


def training_subsets(path: Path) -> list[Path]:
    """The subsets to train on. Nothing named like a test subset is ever among them."""
    start = _start(path)
    if start.name.lower() in ("test", *_ORDER) or start.parent.name.lower() == "test":
        raise DataError(f"{start} is test data; expected training folders such as train1 and train2")
    found = _below(start, 3, skip=_TEST)
    found = [subset for subset in found if _TRAINING.match(subset.name) or _TRAINING.match(subset.parent.name)] or found
    if not found:
        raise _nothing("training", start)
    for subset in found:
        if (real := subset.resolve()).name.lower() in _ORDER and real.parent.name.lower() == "test":
            raise DataError(f"{subset} leads to the test data {real}; expected training folders such as train1")
    return found
