"""A model of a transformed target, such as log(y), as a model of y itself."""

from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, blocks
from trueerror.data.columns import as_column
from trueerror.data.formulas.expression import Expression
from trueerror.data.formulas.inverse import steps_of, undone
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.data.sample import Parts, Sample, Source
from trueerror.errors import InputError
from trueerror.models.base import FitLog, Fitted, Model

_EXACT_PAIRS = 4_000_000
_GRID = 400


class OnOriginalScale(Model):
    """Predicts by Duan's smearing: the mean, over the training residuals, of the inverse
    transform."""

    def __init__(self, model: Model, response: Expression) -> None:
        self.model, self.response, self.selects = model, response, model.selects
        try:
            self._steps = steps_of(response.tree)
        except KeyError:
            raise self._refusal() from None

    def __repr__(self) -> str:
        return repr(self.model)

    def _refusal(self) -> InputError:
        return InputError(
            f"The models' targets differ, and {self.response.label} cannot be turned back into its "
            "column. Give them all the same target."
        )

    def prepare(self, source: Source) -> Sample:
        return self.of_inner(self.model.prepare(source))

    def of_inner(self, inner: Sample) -> Sample:
        name = self.response.columns[0]
        y = np.asarray(as_column(inner.source.table.column(name)))[inner.ids]
        with np.errstate(all="ignore"):
            if (
                inner.output != "number"
                or inner.response.distribution
                or not np.allclose(self.undo(inner.y), y, 1e-8, 1e-8 * np.ptp(y))
            ):
                raise self._refusal()
        return replace(inner, x=Parts([inner]), response=Response(name, y), offset=None)

    def undo(self, values: Floats) -> Floats:
        return undone(self._steps, values)

    def smeared(self, centres: Floats, residuals: Floats, weights: Floats) -> Floats:
        if len(centres) > _GRID and len(centres) * len(residuals) > _EXACT_PAIRS:
            from scipy.interpolate import CubicSpline

            # The mean is a smooth function of the prediction, so a grid of them is enough.
            grid = np.unique(np.nanquantile(centres, np.linspace(0, 1, _GRID // 2)))
            grid = np.union1d(
                grid, np.linspace(grid[0], grid[-1] + 1e-9, _GRID // 2)[1:] * (1 + 1e-9)
            )
            return CubicSpline(grid, self.smeared(grid, residuals, weights))(centres)
        with np.errstate(all="ignore"):
            parts = blocks(len(centres), len(residuals))
            return np.concatenate(
                [self.undo(centres[p, None] + residuals) @ weights / weights.sum() for p in parts]
            )

    def log_jacobian(self, y: Floats) -> float:
        """What turns the likelihood of the transformed target into that of y."""
        total = 0.0
        with np.errstate(divide="ignore"):
            for step in self._steps:
                total, y = total + float(np.log(step.slope(y)).sum()), step.apply(y)
        return total

    def fit(self, sample: Sample) -> Fitted:
        inner = split_like(sample.x[0], sample)
        return _Smeared(self, self.model.fit(inner), inner)


def split_like(part: Sample, whole: Sample) -> Sample:
    """A wrapped model's rows, with the groups, times and settings that its wrapper's now have."""
    source = part.source
    if source.settings is not whole.settings:
        source = replace(source, settings=whole.settings)
    return replace(
        part, groups=whole.groups, crossed=whole.crossed, times=whole.times, source=source
    )


class _Smeared(Fitted):
    def __init__(self, model: OnOriginalScale, fitted: Fitted, inner: Sample) -> None:
        self._model, self._fitted = model, fitted
        self._residuals = inner.y - fitted.predict_sample(inner, FitLog()).scores
        self._weights, self.kept = inner.weights, fitted.kept

    def predict(self, new_rows: Any) -> Floats:
        return self._smeared(self._fitted.predict(new_rows))

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        centres = self._fitted.predict_sample(sample.x[0], log).scores
        return sample.predictions(self._smeared(centres))

    def _smeared(self, centres: Floats) -> Floats:
        return self._model.smeared(centres, self._residuals, self._weights)
