"""Downloads from the authors' own addresses."""

import json
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

from . import console, files, networks, registry
from .api import Recognizer
from .data import dataset
from .errors import DataError, HarnessError, describe, unknown
from .spec import Spec

_DRIVE_FILE = "https://drive.usercontent.google.com/download?export=download&confirm=t&id={}"
_TEXTZOOM_PARTS = ("test/easy", "test/medium", "test/hard", "train1", "train2")


class Item(NamedTuple):
    url: str
    terms: str


ITEMS = {
    "aster": Item(
        "https://github.com/ayumiymk/aster.pytorch/releases/download/v1.0/demo.pth.tar",
        "MIT licence; its README limits use to academic research and gives notice of a patent",
    ),
    "moran": Item(
        _DRIVE_FILE.format("1IDvT51MXKSseDq3X57uPjOzeSYI09zip"),
        "MIT licence; its README limits use to academic research",
    ),
    "crnn": Item("https://www.dropbox.com/s/dboqjk20qjkpta3/crnn.pth?dl=1", "MIT licence"),
    "textzoom": Item(
        "https://drive.google.com/drive/folders/1WRVy-fC_KrembPkaI68uqQ9wyaptibMh",
        "no licence is stated; cite Wang et al., ECCV 2020, and do not pass the images on",
    ),
}


def expand(names: list[str]) -> list[str]:
    groups = {"recognizers": ["aster", "moran", "crnn"], "all": list(ITEMS)}
    if wrong := [name for name in names if name not in ITEMS and name not in groups]:
        raise unknown("download", wrong[0], [*ITEMS, *groups])
    return [item for name in names for item in groups.get(name, [name])]


def fetch(name: str, url: str | None = None) -> Path:
    """Download an item into the user's data folder, unless it is there. `url` names a mirror."""
    console.say(f"{name}: from {url or ITEMS[name].url}\n  Terms: {ITEMS[name].terms}.")
    if name != "textzoom":
        descriptor = registry.find(Recognizer, Spec(name))
        target = descriptor.weights_file or files.user_folder() / name
        _download(lambda: url or ITEMS[name].url, target, lambda file: networks.build(descriptor, Spec(name), file))
        return target
    root = files.user_folder() / "TextZoom"
    for part in _TEXTZOOM_PARTS:

        def address(part: str = part) -> str:
            return f"{url.rstrip('/')}/{part}/data.mdb" if url else _in_drive_folder(f"{part}/data.mdb")

        _download(address, root / part / "data.mdb", lambda file: dataset.read_subset(file.parent, limit=1))
    return root


def _in_drive_folder(place: str) -> str:
    import gdown

    listed = gdown.download_folder(ITEMS["textzoom"].url, skip_download=True, quiet=True) or []
    ids = [file.id for file in listed if not isinstance(file, str) and Path(file.path).as_posix().endswith(place)]
    if not ids:
        raise DataError(f"the authors' folder lists no {place}")
    return _DRIVE_FILE.format(ids[0])


def _download(address: Callable[[], str], target: Path, check: Callable[[Path], object]) -> None:
    """The file gets its name only once it is whole and `check` has read it."""
    if target.exists():
        console.say(f"  {target} is there already")
    else:
        try:
            with files.new_folder(target.parent / f".{target.name}.part") as folder:
                _receive(address(), folder / target.name)
                check(folder / target.name)
                (folder / target.name).replace(target)
            (target.parent / f".{target.name}.part").rmdir()
        except (OSError, HTTPException, HarnessError, RuntimeError, ValueError) as error:
            raise DataError(
                f"the download failed ({describe(error)}); get it with a browser and save it as {target}"
            ) from error
    _record_hash(target)


def _receive(url: str, file: Path) -> None:
    with urllib.request.urlopen(url, timeout=60) as response, file.open("wb") as stream:
        size = int(response.headers.get("Content-Length") or 0)
        with console.progress(file.name, size) as advance:
            while block := response.read(1 << 20):
                if not stream.tell() and block.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
                    raise DataError("the server sent a web page in place of the file")
                advance(stream.write(block))
        if stream.tell() < size:
            raise DataError(f"it stopped after {stream.tell():,} of {size:,} bytes")


def _record_hash(target: Path) -> None:
    """The authors publish no checksums, so the first one seen is kept."""
    ledger, key = files.user_folder() / "hashes.json", target.relative_to(files.user_folder()).as_posix()
    known, found = json.loads(ledger.read_bytes()) if ledger.exists() else {}, files.sha256(target)
    if known.setdefault(key, found) != found:
        raise DataError(f"{target} has SHA-256 {found}; expected {known[key]}, as {ledger} says (edit it to accept)")
    files.write(ledger, json.dumps(known, indent=1))
    console.say(f"  {target}: SHA-256 {found}")
