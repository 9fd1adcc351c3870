"""The commands that study models on one file."""

import re
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer import Argument

import trueerror as te
from trueerror.cli.commands import command
from trueerror.cli.forecasts import Origins
from trueerror.cli.modelling import Modelling
from trueerror.cli.options import File, Output, Reading, Sampling, Work, option
from trueerror.cli.outcomes import By, Headline, Scoring
from trueerror.data import limits
from trueerror.errors import InputError

app = typer.Typer()

Formula = Annotated[str | None, Argument(help="Such as 'y ~ a + poly(b, 2)'.", show_default=False)]


@command(app)
def assess(
    file: File,
    formula: Formula = None,
    by: By = None,
    *,
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
    scoring: Scoring,
    headline: Headline,
    origins: Origins,
) -> None:
    """The error to expect on new rows, beside the classic methods."""
    headline.check(output, file)
    table = modelling.load(file, [formula] if formula else [], reading, sampling, by)
    model, metrics = modelling.one(formula, table.data, sampling), scoring.metrics or None
    with work.keywords(sampling) as keywords:
        result = te.assess(
            model,
            table,
            modelling.target,
            metrics=metrics,
            methods=origins.method,
            by=by,
            **keywords,
        )
    headline.show(result, output, [file])


@command(app)
def importance(
    file: File,
    formula: Formula = None,
    *,
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
    scoring: Scoring,
) -> None:
    """How much worse the true error is without each term."""
    output.check(file)
    table = modelling.load(file, [formula] if formula else [], reading, sampling)
    model = modelling.one(formula, table.data, sampling)
    with work.keywords(sampling) as keywords:
        result = te.importance(model, table, modelling.target, metric=scoring.one, **keywords)
    output.show(result)


@command(app)
def compare(
    file: File,
    formulas: Annotated[list[str] | None, Argument(help="Two or more formulas.")] = None,
    *,
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
    scoring: Scoring,
    headline: Headline,
    origins: Origins,
) -> None:
    """Which model is best, whether the data can tell, and what picking it costs."""
    headline.check(output, file)
    table = modelling.load(file, formulas or [], reading, sampling)
    models = modelling.models(formulas or [], table.data, sampling)
    with work.keywords(sampling) as keywords:
        result = te.compare(
            models,
            table,
            modelling.target,
            method=origins.method,
            metrics=scoring.metrics,
            **keywords,
        )
    headline.show(result, output, [file])


@command(app)
def curve(
    file: File,
    formula: Formula = None,
    *,
    over: Annotated[
        str, option("Model", "A setting and its values: degree=1..10 or ridge=0,1,10.")
    ],
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
    scoring: Scoring,
    headline: Headline,
    origins: Origins,
) -> None:
    """Error against complexity, with the best and the simplest good choice."""
    from trueerror.models.template import filled

    headline.check(output, file)
    name, values = _setting(over)
    formulas = [filled(formula, name, value) for value in values] if formula else []
    table = modelling.load(file, formulas, reading, sampling)
    model = modelling.one(formula, table.data, sampling)
    with work.keywords(sampling) as keywords:
        result = te.curve(
            model,
            table,
            modelling.target,
            over={name: values},
            method=origins.method,
            metric=scoring.one,
            **keywords,
        )
    headline.show(result, output, [file])


@command(app)
def audit(
    file: File,
    formula: Formula = None,
    shuffles: Annotated[int, option("Work", "How many times to shuffle the target.")] = 200,
    *,
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
) -> None:
    """What the same procedure finds when the target is shuffled."""
    output.check(file)
    table = modelling.load(file, [formula] if formula else [], reading, sampling)
    model = modelling.one(formula, table.data, sampling)
    with work.keywords(sampling) as keywords:
        result = te.audit(model, table, modelling.target, shuffles=shuffles, **keywords)
    output.show(result)


def _setting(text: str) -> tuple[str, list[Any]]:
    name, _, given = (part.strip() for part in text.partition("="))
    if not name or not given:
        raise InputError(
            f"--over takes a setting and its values, such as degree=1..10; not {text!r}."
        )
    if ends := re.fullmatch(r"(-?\d{1,9})\s*\.\.\s*(-?\d{1,9})", given):
        values = range(int(ends[1]), int(ends[2]) + 1)
        limits.refuse_beyond(limits.CANDIDATES, len(values), "The number of values")
        return name, list(values)
    return name, [_value(part.strip()) for part in given.split(",")]


def _value(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return None if text == "None" else text
