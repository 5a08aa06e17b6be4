"""Small commands around the benchmark."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from ..errors import HarnessError, SpecError, describe
from ..spec import Spec
from .options import Data, Device, start


def check(
    spec: Annotated[str, Argument(help="A method or a recognizer.")], data: Data = None, device: Device = None
) -> None:
    """Try a method's shape, values, range, determinism and independence from its batch."""
    from ..data import dataset
    from ..evaluation.inspection import inspect

    for line in inspect(Spec.parse(spec), dataset.load(data, limit=16), start(device)):
        echo(line)


def upscale(
    images: Annotated[list[Path], Argument(help="Word crops or lines of text: files or folders.")],
    method: Annotated[str, Option(metavar="SPEC")] = "tsrn",
    out: Annotated[Path, Option(metavar="DIR")] = Path("upscaled"),
    read: Annotated[bool, Option("--read", help="Print what is read before and after.")] = False,
    recognizer: Annotated[str | None, Option(metavar="SPEC", help="The reader; implies --read.")] = None,
    device: Device = None,
    force: Annotated[bool, Option("--force", help="Replace earlier outputs, though never an input.")] = False,
) -> None:
    """Run a method on your own crops. Each result is 32 pixels high, with the input's aspect ratio."""
    from .. import upscaling

    targets, failed = upscaling.plan(images, out, force), False
    upscaler = upscaling.Upscaler(Spec.parse(method), read or bool(recognizer), recognizer, start(device))
    for source, target in targets.items():
        try:
            texts = upscaler.convert(source, target)
            echo(f"{source} -> {target}" + (": {!r} -> {!r}".format(*texts) if texts else ""))
        except HarnessError as error:
            echo(f"error: {error}", err=True)
            failed = True
    raise Exit(int(failed))


def fetch(
    names: Annotated[list[str], Argument(help="textzoom, aster, moran, crnn, recognizers or all.")],
    url: Annotated[str | None, Option(help="A mirror, for one item. For textzoom, the root of its folders.")] = None,
) -> None:
    """Download TextZoom or the released recognizers from their authors."""
    from .. import fetch as downloads

    items = downloads.expand(names)
    if url and len(items) > 1:
        raise SpecError("--url is the address of one item; expected one name")
    for name in items:
        echo(downloads.fetch(name, url))


def list_parts() -> None:
    """Show the methods, recognizers, studies and published rows."""
    from .. import registry
    from ..api import Method, Recognizer
    from ..reporting import published
    from ..spec import parameters
    from ..training.ablation import studies

    for kind in (Method, Recognizer):
        echo(f"{kind.__name__}s:")
        for name in registry.names(kind):
            try:
                found = registry.find(kind, Spec(name))
                options = ",".join(
                    f"{k}={p.default}" for k, p in parameters(found.build).items() if p.default is not p.empty
                )
                absent = found.weights and not found.has_weights
                details = [options, found.note, "needs weights= or `fetch`" if absent else ""]
            except HarnessError as error:
                details = [f"broken: {describe(error)}"]
            echo(f"  {name:<12}{'; '.join(filter(None, details))}".rstrip())
    echo("Other rows:\n  hr, no-sr, images:dir=DIR, file.py:Class")
    echo(f"Studies:\n  {', '.join(studies())}")
    echo(f"Published rows:\n  {', '.join(row.key for row in published.load().rows)}")
