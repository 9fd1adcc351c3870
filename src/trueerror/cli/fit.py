"""The command that fits a model to all rows, and shows it or predicts other rows."""

from typing import Annotated, Any

import typer

import trueerror as te
from trueerror.cli.commands import command
from trueerror.cli.modelling import Modelling
from trueerror.cli.options import File, Output, Reading, Sampling, Work, option
from trueerror.cli.studies import Formula
from trueerror.errors import InputError

app = typer.Typer()

Predict = Annotated[
    str | None,
    option(
        "Output",
        "Print this table as CSV, with a column 'predicted': with --at, the risk by then.",
        metavar="FILE",
    ),
]


@command(app)
def fit(
    file: File,
    formula: Formula = None,
    predict: Predict = None,
    *,
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
) -> None:
    """The final model's coefficients and equation, or its predictions for other rows."""
    output.check(file)
    if predict is not None and (output.json or output.report):
        raise InputError("--predict prints CSV. For the summary, run the command without it.")
    table = modelling.load(file, [formula] if formula else [], reading, sampling)
    model = modelling.one(formula, table.data, sampling)
    with work.keywords(sampling) as keywords:
        fitted = te.fit(model, table, modelling.target, **keywords)
        text = None
        if predict is not None:  # a series that the data had as text must be text here too
            series = [
                name for name in sampling.series or () if table.column(name).dtype.kind == "O"
            ]
            text = _predicted(fitted, reading.read(predict, text=series), sampling.at)
    if text is None:
        output.show(fitted.summary())
    else:
        print(text, end="")


def _predicted(fitted: Any, rows: Any, at: float | None) -> str:
    from trueerror.display import csv
    from trueerror.display.page import PageTable

    if "predicted" in rows:
        raise InputError("The rows to predict already have a column 'predicted'. Rename it.")
    rows = rows.assign(predicted=fitted.predict(rows, **({} if at is None else {"at": at})))
    cells = [
        [cell if isinstance(cell, int | float | None) else str(cell) for cell in row]
        for row in rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    ]
    return csv.render(PageTable("", list(rows.columns), cells)).replace("\r\n", "\n")
