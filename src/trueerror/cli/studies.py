"""The commands that study models on one file."""

import re
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer import Argument

import trueerror as te
from trueerror.cli.commands import command
from trueerror.cli.modelling import Modelling
from trueerror.cli.options import File, Metrics, Output, Reading, Sampling, Work, option
from trueerror.data import limits
from trueerror.errors import InputError

app = typer.Typer()

Formula = Annotated[str | None, Argument(help="Such as 'y ~ a + poly(b, 2)'.", show_default=False)]
Metric = Annotated[str | None, option("Output", "What to score.")]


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
    data = modelling.load(file, [formula] if formula else [], reading, sampling, checked=True)
    table = modelling.parted(data)
    model = modelling.one(formula, table.data, sampling)
    with work.keywords(sampling) as keywords:
        result = te.assess(model, table, modelling.target, metrics=metric, **keywords)
    output.show(result)


@command(app)
def compare(
    file: File,
    formulas: Annotated[list[str] | None, Argument(help="Two or more formulas.")] = None,
    metric: Metric = None,
    *,
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
) -> None:
    """Which model is best, whether the data can tell, and what picking it costs."""
    output.check(file)
    data = modelling.load(file, formulas or [], reading, sampling)
    models = modelling.models(formulas or [], data, sampling)
    with work.keywords(sampling) as keywords:
        result = te.compare(models, data, modelling.target, metric=metric, **keywords)
    output.show(result)


@command(app)
def curve(
    file: File,
    formula: Formula = None,
    *,
    over: Annotated[
        str, option("Model", "A setting and its values: degree=1..10 or ridge=0,1,10.")
    ],
    metric: Metric = None,
    modelling: Modelling,
    sampling: Sampling,
    reading: Reading,
    work: Work,
    output: Output,
) -> None:
    """Error against complexity, with the best and the simplest good choice."""
    from trueerror.models.template import filled

    output.check(file)
    name, values = _setting(over)
    formulas = [filled(formula, name, value) for value in values] if formula else []
    data = modelling.load(file, formulas, reading, sampling)
    model = modelling.one(formula, data, sampling)
    with work.keywords(sampling) as keywords:
        result = te.curve(
            model, data, modelling.target, over={name: values}, metric=metric, **keywords
        )
    output.show(result)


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
    data = modelling.load(file, [formula] if formula else [], reading, sampling)
    model = modelling.one(formula, data, sampling)
    with work.keywords(sampling) as keywords:
        result = te.audit(model, data, modelling.target, shuffles=shuffles, **keywords)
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
