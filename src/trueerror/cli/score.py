"""The command that scores predictions made elsewhere."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

import trueerror as te
from trueerror.cli.commands import command
from trueerror.cli.options import File, Output, Reading, Sampling, option
from trueerror.cli.outcomes import By, Headline, Scoring
from trueerror.errors import InputError

app = typer.Typer()

Kind = Annotated[
    str | None, option("Columns", "What is predicted: number, probability, score or label.")
]


@dataclass(frozen=True)
class Scored:
    actual: Annotated[str, option("Columns", "What happened: a column, or 'Surv(time, event)'.")]
    predicted: Annotated[
        list[str],
        option("Columns", "A column of predictions. Repeat it to compare with the first."),
    ]
    kind: Kind = None
    family: Annotated[str, option("Columns", "For the deviance: poisson or gamma.")] = "gaussian"


@command(app)
def score(
    file: File,
    by: By = None,
    *,
    scored: Scored,
    sampling: Sampling,
    reading: Reading,
    output: Output,
    scoring: Scoring,
    headline: Headline,
) -> None:
    """Every metric of predictions made elsewhere, with its interval."""
    from trueerror.data.formulas.surv import target_columns

    headline.check(output, file)
    for name in (told := target_columns(scored.actual)):
        if name in scored.predicted:
            raise InputError(f"Column {name!r} is both the actual and a prediction.")
    named = [*told, *scored.predicted, *sampling.columns]
    named += [by] if by is not None and by not in named else []
    data = reading.read(file, named, sampling.date, sampling.identifiers(named))
    keywords = sampling.keywords
    for role in ("group", "time", "series", "weights", "counts"):
        keywords[role] = data[keywords[role]] if keywords[role] else keywords[role]
    predicted = {name: data[name] for name in scored.predicted}
    keywords |= {
        "metrics": scoring.metrics,
        "by": by and data[by],
        "kind": scored.kind,
        "family": scored.family,
    }
    headline.show(te.score(_actual(data, scored.actual), predicted, **keywords), output, [file])


def _actual(data: Any, name: str) -> Any:
    from trueerror.data.follow_up import FollowUp
    from trueerror.data.table import Table

    follow_up = FollowUp.of(name)
    return data[name] if follow_up is None else follow_up.as_arrays(Table(data))
