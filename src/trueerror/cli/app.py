"""The `trueerror` command."""

import gc
import io
import sys
from typing import Annotated

import typer

import trueerror as te
from trueerror.cli import demo, fit, score, seal, studies
from trueerror.cli.commands import command

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(studies.app)
app.add_typer(fit.app)
app.add_typer(score.app)
app.add_typer(seal.app)
app.add_typer(demo.app, name="demo")


@command(app)
def example(
    name: Annotated[str, typer.Argument(help="homes, patients, trial, visits or sales.")] = "homes",
) -> None:
    """Print a simulated table as CSV, to try the other commands on."""
    print(te.example(name).to_csv(index=False, lineterminator="\n"), end="")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(te.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """How wrong your model will be on new data, with an interval that covers."""


def main() -> None:
    gc.set_threshold(200_000)  # importing pandas makes many objects and no garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for terminals that have no ² or ×
    app(prog_name="trueerror")
