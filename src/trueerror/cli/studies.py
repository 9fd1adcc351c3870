"""The commands that study models on one file."""

from typing import Annotated

import typer
from typer import Argument

import trueerror as te
from trueerror.cli.commands import command
from trueerror.cli.modelling import Modelling
from trueerror.cli.options import File, Output, Reading, Sampling, Work, option

app = typer.Typer()

Formula = Annotated[str | None, Argument(help="Such as 'y ~ a + poly(b, 2)'.", show_default=False)]
Metrics = Annotated[list[str] | None, option("Output", "What to score; the first is the headline.")]


@command(app)
def assess(
    file: File,
    formula: Formula = None,
    metric: Metrics = None,
    *,
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
) -> None:
    """The error to expect on new rows, beside the classic methods."""
    output.check(file)
    data = modelling.load(file, [formula] if formula else [], reading, sampling)
    model = modelling.one(formula, data, sampling)
    with work.keywords(sampling) as keywords:
        output.show(te.assess(model, data, modelling.target, metrics=metric, **keywords))
