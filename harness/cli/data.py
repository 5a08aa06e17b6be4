"""`data ...`: look inside, convert and generate data sets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from ..errors import DataError, unknown

app = Typer(help="Look inside, convert and generate data sets.", no_args_is_help=True, rich_markup_mode=None)
Source = Annotated[Path, Argument(help="A subset, or a folder with subsets below it.")]
Target = Annotated[Path, Argument(help="A new or empty folder.")]


@app.command()
def info(
    source: Source, sheet: Annotated[Path | None, Option(metavar="FILE.png", help="Draw a contact sheet.")] = None
) -> None:
    """Counts, sizes and fingerprints. Decodes every image."""
    from tabulate import tabulate

    from ..data import convert

    if sheet and sheet.exists():
        raise DataError(f"{sheet} exists; expected a new file")
    lines, subsets = convert.describe(source)
    echo(tabulate(lines, "keys", disable_numparse=True))
    if sheet:
        convert.contact_sheet(subsets).save(sheet, "png")


@app.command()
def export(
    source: Annotated[Path, Argument(help="As for `info`. With --resized, `sample` names the bundled set.")],
    target: Target,
    resized: Annotated[
        str | None, Option(metavar="lr|hr", help="Only that side of the test set, resized, as <subset>/<index>.png.")
    ] = None,
) -> None:
    """Write LMDBs as folders of pairs, without re-encoding."""
    from ..data import convert, dataset

    if resized is None:
        convert.copy(source, target, as_lmdb=False)
    elif resized in ("lr", "hr"):
        bundled = source == Path("sample") and not source.exists()
        convert.export_resized(dataset.load(None if bundled else source), resized, target)
    else:
        raise unknown("side", resized, ("lr", "hr"))
    echo(f"Wrote {target}")


@app.command("import")
def import_folders(source: Source, target: Target) -> None:
    """Write folders of pairs as LMDBs in TextZoom's layout, without re-encoding."""
    from ..data import convert

    convert.copy(source, target, as_lmdb=True)
    echo(f"Wrote {target}")


@app.command()
def synth(
    target: Target,
    count: Annotated[int, Option(min=1, help="Pairs a subset.")] = 1000,
    fonts: Annotated[Path | None, Option(metavar="DIR", help="Default: matplotlib's fonts.")] = None,
    words: Annotated[
        Path | None, Option(metavar="FILE", help="One a line, most frequent first. Default: wordfreq's.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    held_out: Annotated[
        bool, Option("--held-out", help="Make easy, medium and hard from the words and fonts that training skips.")
    ] = False,
) -> None:
    """Generate pairs of word images."""
    from ..data.generate import generate
    from ..data.synth import WordGenerator

    generate(target, WordGenerator(fonts, words, held_out), count, seed, graded=held_out)
    echo(f"Wrote {target}")
