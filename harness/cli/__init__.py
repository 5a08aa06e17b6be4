"""The command line: parse, call the library, print. Heavy imports wait until a command needs them."""

import os
import sys

import typer

from ..errors import HarnessError, describe
from . import data, results, scoring, tools, training

app = typer.Typer(
    help="STISR Bench: one protocol for scene text image super-resolution.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    scoring.run_all,
    results.report,
    scoring.verify,
    results.compare,
    training.train,
    training.ablate,
    scoring.robustness,
    tools.check,
    tools.upscale,
    tools.fetch,
):
    app.command()(_command)
app.command("list")(tools.list_parts)
app.add_typer(data.app, name="data")


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments)
    except (HarnessError, OSError) as error:
        if os.environ.get("STISR_BENCH_DEBUG"):
            raise
        sys.exit(f"error: {describe(error)}")
