"""The commands that make a seal, look at it and show its ledger."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

import trueerror as te
from trueerror.cli.commands import command
from trueerror.cli.modelling import Modelling, parted
from trueerror.cli.options import (
    File,
    Output,
    Reading,
    Sampling,
    keywords_of,
    option,
    undropped,
)
from trueerror.cli.outcomes import Limits, Scoring
from trueerror.cli.score import Kind
from trueerror.errors import InputError

if TYPE_CHECKING:
    from trueerror.sealing.seal import Seal

app = typer.Typer(name="seal", no_args_is_help=True, help="A test set that counts its looks.")

SealFile = Annotated[Path, Argument(metavar="SEAL", help="The seal's file.")]
Target = Annotated[str | None, option("Rows", "The column to predict.")]


@dataclass(frozen=True)
class Splitting:
    test: Annotated[float, option("Seal", "The share of the rows to seal.")] = 0.3
    looks: Annotated[int, option("Seal", "How many models may be scored.")] = 1
    ladder: Annotated[bool, option("Seal", "Reveal only clear improvements.", "--ladder")] = False
    seed: Annotated[int, option("Seal", "The seed of the split.")] = 0
    key: Annotated[str | None, option("Rows", "A column that names each row.")] = None
    target: Target = None
    group: Annotated[str | None, option("Rows", "A column whose groups stay on one side.")] = None
    time: Annotated[str | None, option("Rows", "Seal the latest rows by this column.")] = None
    weights: Annotated[str | None, option("Rows", "A column of weights.")] = None
    counts: Annotated[str | None, option("Rows", "Refused, with the reason.", hidden=True)] = None
    no_group: Annotated[
        bool, option("Rows", "Split the rows singly, though an identifier repeats.", "--no-group")
    ] = False
    no_time: Annotated[bool, option("Rows", "Split the rows in any order.", "--no-time")] = False


@dataclass(frozen=True)
class Exporting:
    train: Annotated[Path | None, option("Output", "Write the training rows here.")] = None
    predictors: Annotated[
        Path | None, option("Output", "Write the sealed rows here, with keys and no target.")
    ] = None
    verbatim: Annotated[
        bool, option("Output", "Allow CSV text that a spreadsheet would run.", "--verbatim")
    ] = False


@dataclass(frozen=True)
class Elsewhere:
    predictions: Annotated[
        str | None, option("Predictions", "A file with the key and a prediction for each row.")
    ] = None
    predicted: Annotated[
        list[str] | None, option("Predictions", "Their column; repeat it for each class.")
    ] = None
    kind: Kind = None
    trained_on: Annotated[
        str | None, option("Predictions", "The training file, to check for sealed rows.")
    ] = None


@dataclass(frozen=True)
class Looking:
    name: Annotated[str | None, option("Look", "What the ledger calls the model.")] = None
    positive: Annotated[str | None, option("Look", "The label of the event.")] = None
    at: Annotated[
        float | None, option("Look", "For Surv(time, event): the time by which risks are scored.")
    ] = None
    level: Annotated[float, option("Look", "The level of the intervals.")] = 0.95
    override: Annotated[
        bool, option("Look", "Score past the budget, marked as contaminated.", "--override")
    ] = False


@command(app)
def create(
    file: File,
    path: SealFile,
    drop: Annotated[list[str] | None, option("Rows", "A column to leave out. Repeatable.")] = None,
    *,
    splitting: Splitting,
    exporting: Exporting,
    reading: Reading,
    output: Output,
) -> None:
    """Seal a share of the rows, and write the others to --train (SEAL.train.csv unless set)."""
    from trueerror.sealing.export import check_export
    from trueerror.sealing.store import require_new, resolved

    train = exporting.train or Path(f"{path}.train.csv")
    require_new(resolved(path))
    for destination in filter(None, (train, exporting.predictors)):
        check_export(resolved(destination))
    files = [resolved(each) for each in (path, train, exporting.predictors, output.report) if each]
    if len(set(files)) < len(files):
        raise InputError("The seal and each file to write need a name of their own.")
    if exporting.predictors and splitting.target is None:
        raise InputError("--predictors needs --target, the column to leave out of them.")
    output.check(file)

    roles = (splitting.key, splitting.group)
    identifiers = [name for name in roles if name not in (None, splitting.time)]
    kept = partial(undropped, drop=drop)
    data = reading.read(file, kept, splitting.time, [*map(str, identifiers)], spare=bool(drop))
    made = te.seal(parted(data, drop), path, **keywords_of(splitting))
    try:
        made.export(train, exporting.predictors, verbatim=exporting.verbatim)
    except InputError as error:
        raise InputError(f"{error} The seal was made: finish with `seal export`.") from error
    output.show(made.log())
    typer.echo(f"The training rows are in {str(train)!r}.", err=True)


@command(app)
def export(path: SealFile, target: Target = None, *, exporting: Exporting) -> None:
    """Write the training rows or the sealed predictors, as .csv or .parquet. It costs no look."""
    te.open_seal(path).export(target=target, **vars(exporting))


@command(app)
def score(
    path: SealFile,
    formula: Annotated[
        str | None, Argument(help="Such as 'y ~ a + b'.", show_default=False)
    ] = None,
    refit: Annotated[
        bool, option("Look", "Then fit to all rows, which ends the looks.", "--refit")
    ] = False,
    *,
    looking: Looking,
    modelling: Modelling,
    elsewhere: Elsewhere,
    reading: Reading,
    output: Output,
    scoring: Scoring,
    limits: Limits,
) -> None:
    """Spend a look on a formula, a --model or a file of --predictions."""
    output.check(str(path), *filter(None, (elsewhere.predictions, elsewhere.trained_on)))
    seal, shared = te.open_seal(path), {**vars(looking), "metrics": scoring.metrics}
    if elsewhere.predictions is not None:
        others = {k: v for k, v in vars(modelling).items() if k not in ("target", "family")}
        if formula or refit or any(others.values()):
            raise InputError("--predictions are scored as they are, with no model and no --refit.")
        output.show(result := _of_file(seal, elsewhere, modelling, reading, shared))
        limits.enforce(result)
        return
    if any(vars(elsewhere).values()):
        raise InputError("--predicted, --kind and --trained-on go with --predictions.")
    model = _model(seal, formula, modelling, looking.positive)
    look = seal.refit if refit else seal.score
    output.show(result := look(model, modelling.target, drop=modelling.drop or (), **shared))
    limits.enforce(result)


@command(app)
def log(path: SealFile, *, output: Output) -> None:
    """Who looked, when, at what, and what they saw."""
    output.check(str(path))
    output.show(te.open_seal(path).log())


def _model(seal: "Seal", formula: str | None, modelling: Modelling, positive: str | None) -> Any:
    import pandas as pd

    from trueerror.data.formulas.surv import target_columns
    from trueerror.data.table import Table

    target, table = modelling.target or seal.target, Table(seal.train)
    named = modelling.model or modelling.target
    if (formula and modelling.model) or not (formula or (target and named)):
        raise InputError(
            "Give a formula such as 'y ~ a + b', --target with --model, or --predictions."
        )
    for name in () if target is None else target_columns(target):
        table.position(name)
    roles: dict[str, Any] = {**seal.terms.options, "time": seal.terms.time and [seal.terms.time]}
    sampling = Sampling(**roles, positive=positive, seed=seal.terms.seed)
    idle = {seal.key, *(modelling.drop or ())} - {target, *sampling.columns}
    data = pd.DataFrame(table.select([name for name in table.names if name not in idle]))
    return replace(modelling, target=target).one(formula, data, sampling)


def _of_file(
    seal: "Seal", elsewhere: Elsewhere, modelling: Modelling, reading: Reading, shared: Any
) -> Any:
    predictions = reading.read(str(elsewhere.predictions), elsewhere.predicted, text=[seal.key])
    trained_on = None if elsewhere.trained_on is None else _training(seal, elsewhere.trained_on)
    return seal.score_predictions(
        predictions,
        modelling.target,
        predicted=elsewhere.predicted,
        kind=elsewhere.kind,
        family=modelling.family or "gaussian",
        trained_on=trained_on,
        **shared,
    )


def _training(seal: "Seal", path: str) -> Any:
    """A key or group alone settles the matter, and must be read as it is written."""
    wanted = [name for name in (seal.terms.group, seal.terms.key) if name]
    found: list[str] = []

    def identifiers(header: list[str]) -> list[str]:
        found.extend(name for name in wanted if name in header)
        return [] if found else header

    reading = Reading(na=[""])  # the rows are only matched, so a code for missing does no harm
    data = reading.read(path, identifiers)
    return reading.read(path, found, text=found) if found else data
