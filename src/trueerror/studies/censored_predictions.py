"""Reads predictions of a censored target that were made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.predictions import Output, Predictions
from trueerror.data.sample import Sample, Source
from trueerror.errors import Caution, InputError
from trueerror.metrics.survival.base import as_censored
from trueerror.metrics.survival.slope import log_hazards


def censored_predictions(
    source: Source,
    columns: Mapping[str, Floats],
    kind: str | None,
    ids: Ints,
    cautions: Sequence[Caution],
) -> tuple[Sample, dict[str, Predictions], tuple[str, ...]]:
    """Each column is the risk by the one time that was named, or else a log relative hazard."""
    assert source.follow_up is not None
    target = source.follow_up.read(source.table, ids, source.settings.positive)
    times = {source.settings.at, *(horizon.at for horizon in source.horizons)} - {None}
    chances = {bool(each.min() >= 0 and each.max() <= 1) for each in columns.values()}
    if kind == "label":
        raise InputError("Predictions of a censored target are risks or hazards, not labels.")
    if kind is None and len(chances) > 1 and times:
        raise InputError(
            "Some of the predictions are risks and some not. Score them one at a time."
        )
    are_risks = kind in ("risk", "probability") or (kind is None and chances == {True})
    if are_risks and False in chances:
        raise InputError("The predictions hold values outside 0 to 1, so they are not risks.")
    if are_risks and len(times) > 1:
        raise InputError("A column holds the risk by one time, but the metrics name several.")
    output: Output = "risk" if are_risks and times else "score"
    # Only its own time's risk is known, whatever the metrics would like.
    sample = source.sample(np.empty((len(ids), 0)), target, output, ids, cautions)
    y = as_censored(sample.response)
    y = replace(y, horizons=(y.at,) * (output == "risk"), proportional=kind != "score")
    predictions = {
        name: Predictions(output, _scores(values, are_risks, output))
        for name, values in columns.items()
    }
    return replace(sample, response=y), predictions, _notes(are_risks, output, kind, y.at)


def _scores(values: Floats, are_risks: bool, output: Output) -> Floats:
    first = _log_hazards(values) if are_risks else values
    return np.column_stack([first, values]) if output == "risk" else first[:, None]


def _log_hazards(risks: Floats) -> Any:
    """A risk of 0 or 1 has none, and is put just beyond the nearest that has."""
    inside = risks[(risks > 0) & (risks < 1)]
    return log_hazards(risks, max(np.minimum(inside, 1 - inside).min(initial=0.5) / 2, 1e-16))


def _notes(are_risks: bool, output: Output, kind: str | None, at: float) -> tuple[str, ...]:
    if output == "risk":
        return (f"The predictions were read as the risk of the event by {at:g}.",)
    if are_risks:
        return ("The predictions were read as risks. For the Brier score, say by when: at (--at).",)
    if kind is None:
        return ("The predictions were read as log relative hazards: higher means sooner.",)
    return ()
