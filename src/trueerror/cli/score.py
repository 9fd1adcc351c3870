"""The command that scores predictions made elsewhere."""

from dataclasses import dataclass
from typing import Annotated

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
    actual: Annotated[str, option("Columns", "What happened.")]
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
    headline.check(output, file)
    if scored.actual in scored.predicted:
        raise InputError(f"Column {scored.actual!r} is both the actual and a prediction.")
    named = [scored.actual, *scored.predicted, *sampling.columns]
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
    headline.show(te.score(data[scored.actual], predicted, **keywords), output, [file])
