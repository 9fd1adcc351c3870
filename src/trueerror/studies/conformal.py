"""`predict_interval`: the range in which a new row's target will lie."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints, blocks
from trueerror.data.fingerprint import fingerprint
from trueerror.data.history import histories
from trueerror.data.sample import Sample
from trueerror.data.settings import require_share
from trueerror.data.table import Table
from trueerror.data.times import ranks_in_columns
from trueerror.errors import InputError
from trueerror.inference.prediction_intervals import rank_for, upper_ends
from trueerror.methods.defaults import headline_method, is_cheap
from trueerror.methods.validation import USUAL_FOLDS
from trueerror.metrics.catalogue import MSE
from trueerror.models.base import Engine, FitLog
from trueerror.splits import draws
from trueerror.studies.road import checked_engine

_ROWS_GLANCED_AT = 50
_MOST_ERRORS = 20_000  # more would move no end by a hundredth


@dataclass(frozen=True)
class _Calibration:
    """Held-out errors, and what gives the predictions of the fits that made them."""

    predict: Callable[[Any], Floats]
    split: Ints
    errors: Floats
    sample: Sample
    rows: Ints


class Conformal:
    """It calibrates when first asked, from the user's own table, and is left out of a pickle."""

    def __init__(self, engine: Engine) -> None:
        self._model, self._sample = engine.model, engine.sample
        self._glance = self._glanced() if engine.sample.output == "number" else ""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()

    def _glanced(self) -> str:
        rows = len(self._sample)
        return fingerprint(self._sample.take(np.arange(0, rows, -(-rows // _ROWS_GLANCED_AT))))

    def __call__(self, new_rows: Any, level: float) -> tuple[Floats, Floats]:
        require_share("level", level)
        found = self._calibration
        if (rank := rank_for(found.sample, found.rows, found.errors, level)) is None:
            raise InputError(f"There are too few independent rows for a level of {level:g}.")
        table = Table(new_rows)
        time = self._sample.settings.time
        if histories(self._sample) and ranks_in_columns(table.vectors(time, "time")).any():
            raise InputError(
                "With lags, predict_interval is for the next time alone. For the error further "
                "ahead, see assess(…, methods=te.Forward(horizon=…)).by_horizon."
            )
        ends = np.empty((2, table.length))
        for part in blocks(table.length, len(found.errors) // 10 + found.split.max(), 4_000_000):
            centres = found.predict(
                new_rows if part.stop - part.start == table.length else table.rows(part)
            )
            known = np.isfinite(centres[0])
            centres = np.where(known, centres, 0) if not known.all() else centres
            low, high = (
                upper_ends(side, found.split, found.errors, rank) for side in (-centres, centres)
            )
            ends[:, part] = np.where(known, [-low, high], np.nan)
        return ends[0], ends[1]

    @cached_property
    def _calibration(self) -> _Calibration:
        engine = self._engine()
        sample = engine.sample
        if (
            sample.times is not None
        ):  # earlier fits lack the latest rows, so only their errors serve
            held_out = headline_method(engine, MSE)[0].run(engine, []).held_out[0]
            plan, scores = held_out.plan, held_out.predictions.scores
            predict, split = _one_fit(engine.fitted.predict), np.zeros_like(plan.split)
        else:
            plan = draws.each_unit(sample)
            if not (
                engine.has_coefficients and plan.size <= _MOST_ERRORS and is_cheap(engine, plan)
            ):
                plan = draws.shuffled_folds(sample, min(USUAL_FOLDS, sample.units))
            (predict, scores), split = engine.fits_of(plan, FitLog()), plan.split
        random = sample.settings.random("conformal")
        some = np.sort(random.choice(len(split), min(len(split), _MOST_ERRORS), replace=False))
        rows = plan.rows[some]
        return _Calibration(
            predict, split[some], np.abs(sample.y[rows] - scores[some]), sample, rows
        )

    def _engine(self) -> Engine:
        given = self._sample.settings
        if self._sample.output != "number":
            raise InputError(
                "predict_interval is for a quantity. For a class or a risk, use predict."
            )
        if self._glanced() != self._glance:
            raise InputError("The data have changed since the fit. Fit the model again.")
        source = self._sample.source
        engine, cautions, _ = checked_engine(self._model, [], source.unlagged or source)
        used = engine.sample.settings
        if used.group is not given.group or used.time is not given.time:
            doubt = next(each for each in reversed(cautions) if each.remedy.startswith("Pass"))
            raise InputError(f"The intervals would be too narrow. {doubt.message} {doubt.remedy}")
        return engine


def _one_fit(predict: Callable[[Any], Floats]) -> Callable[[Any], Floats]:
    return lambda rows: np.asarray(predict(rows), dtype=float)[None]
