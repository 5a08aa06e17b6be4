"""`data info`, `export` and `import`. Images keep their bytes."""

import csv
import io
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
from PIL import Image, ImageDraw

from .. import files
from ..api import HR_SIZE
from ..errors import DataError
from ..text import normalise
from . import dataset, images, locate, sources
from .sources import Sample


def write_folder(folder: Path, samples: Iterable[Sample], origin: Path) -> None:
    """`<role>/<index>.<ext>` and labels.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        table.writerow(["file", "label"])
        for index, (label, stored) in enumerate(samples, 1):
            if "\n" in label or "\r" in label:
                raise DataError(f"{origin}: the label of sample {index} has a line break; expected one line")
            for role, content in stored.items():
                images.decode(content, f"{origin}: sample {index} ({role})")
                kind = str(Image.open(io.BytesIO(content)).format).lower()
                name = f"{index}.{'jpg' if kind in ('jpeg', 'mpo') else kind}"
                (folder / role).mkdir(exist_ok=True)
                (folder / role / name).write_bytes(content)
            table.writerow([name, label])


def write_lmdb(folder: Path, samples: Iterable[Sample], origin: Path) -> None:
    entries, index = {}, 0
    for index, (label, stored) in enumerate(samples, 1):
        entries[sources.key("label", index)] = label.encode()
        for role, content in stored.items():
            images.decode(content, f"{origin}: sample {index} ({role})")
            entries[sources.key(role, index)] = content
    entries[b"num-samples"] = str(index).encode()
    room = 2 * sum(len(value) + 4096 for value in entries.values()) + (1 << 20)
    folder.mkdir(parents=True, exist_ok=True)
    with lmdb.open(str(folder), map_size=room, lock=False) as environment, environment.begin(write=True) as transaction:
        transaction.cursor().putmulti(sorted(entries.items()))


def copy(source: Path, target: Path, as_lmdb: bool) -> None:
    """Write every subset below `source` to the same place below `target`, in the other form."""
    with files.new_folder(target) as folder:
        for place, subset in locate.all_subsets(source).items():
            (write_lmdb if as_lmdb else write_folder)(folder / place, sources.read(subset), subset)
            if (subset / dataset.SYNTHETIC_MARK).exists():
                (folder / place / dataset.SYNTHETIC_MARK).touch()


def export_resized(data: dataset.Dataset, role: str, target: Path) -> None:
    """LR or HR as the protocol sees it, as `<subset>/<index>.png`."""
    with files.new_folder(target) as folder:
        for subset in data.subsets:
            (folder / subset.name).mkdir()
            for index, pixels in enumerate(getattr(subset, role), 1):
                (folder / subset.name / f"{index}.png").write_bytes(images.encode(pixels))


def describe(path: Path) -> tuple[list[dict[str, Any]], list[dataset.Subset]]:
    """A line of facts for each subset, and the subsets."""
    lines, subsets = [], []
    for place, folder in locate.all_subsets(path).items():
        (first,) = islice(sources.read(folder), 1)
        subsets.append(subset := dataset.read_subset(folder, single_images="image" in first.images))
        sizes = np.array([Image.open(io.BytesIO([*s.images.values()][-1])).size for s in sources.read(folder)])
        width, height = ("{:.0f} / {:.0f} / {:.0f}".format(*np.percentile(side, [0, 50, 100])) for side in sizes.T)
        lines.append(
            {
                "subset": place.as_posix(),
                "samples": len(subset),
                "height min / median / max": height,
                "width": width,
                "empty labels": sum(not normalise(label) for label in subset.labels),
                "fingerprint": subset.fingerprint[:16],
            }
        )
    return lines, subsets


def contact_sheet(subsets: list[dataset.Subset], rows: int = 12) -> Image.Image:
    """A column for each subset: LR beside HR, with the index and label below."""
    height, width = HR_SIZE
    sheet = Image.new("RGB", (len(subsets) * (2 * width + 12), rows * (height + 18)), "white")
    for column, subset in enumerate(subsets):
        for row, index in enumerate(range(0, len(subset), -(-len(subset) // rows))):
            x, y = column * (2 * width + 12), row * (height + 18)
            pair = np.hstack([subset.lr[index].repeat(2, 0).repeat(2, 1), subset.hr[index]])
            sheet.paste(Image.fromarray(pair), (x, y))
            ImageDraw.Draw(sheet).text(
                (x, y + height + 2), f"{subset.name} {index + 1}: {subset.labels[index]}"[:48], "black"
            )
    return sheet
