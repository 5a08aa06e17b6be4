"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    import torch

Data = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="A TextZoom root, its test/ folder, one subset, or a folder of pairs. Default: the sample set.",
    ),
]
Methods = Annotated[list[str] | None, Option("--method", metavar="SPEC", help="Repeatable. Default: all, and hr.")]
Recognizers = Annotated[
    list[str] | None,
    Option(
        "--recognizer",
        metavar="SPEC",
        help="Repeatable. Default: the released three once fetched, else the lite three.",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder that holds results/ and reports/.")]
Limit = Annotated[int | None, Option(metavar="N", help="Only the first N of each subset, as a board of its own.")]
Device = Annotated[str | None, Option(metavar="D", help="cpu, cuda[:N] or mps. Default: the best present.")]
BatchSize = Annotated[int, Option(metavar="N", help="Images a batch. Results do not depend on it.")]
NoTiming = Annotated[bool, Option("--no-timing", help="Do not measure FPS.")]
Force = Annotated[bool, Option("--force", help="Recompute, and replace rows that have other options or weights.")]
Board = Annotated[str | None, Option(metavar="B", help="A folder name under results/.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="FIELD=VALUE", help="Change a field of the recipe. Repeatable.")
]


def start(device: str | None) -> torch.device:
    """Set this process up for running networks."""
    from .. import devices

    devices.keep_freed_memory()
    return devices.choose(device)
