"""A scikit-learn search over ridge penalties, made on their whole path at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from trueerror.data.arrays import Floats
from trueerror.data.matrix import Matrix
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.linalg.ridge_path import RidgePath
from trueerror.models.base import Engine, FitLog, Fitted, Model
from trueerror.models.sklearn.inner_splits import constrained_cv

_EPSILON = np.finfo(float).eps
_WORST_CONDITION = 1e9


class _Doubt(Exception):
    """Rounding, or an undefined score, would decide the choice. So scikit-learn must make it."""


def _unexplained(errors: Floats, y: Floats) -> Floats:
    if not np.ptp(y):
        raise _Doubt
    return np.asarray(np.square(errors).mean(axis=0) / y.var())


# scikit-learn's scorers as losses of one fold, from the errors at each penalty.
SCORINGS: dict[str | None, Callable[[Floats, Floats], Floats]] = {
    None: _unexplained,
    "r2": _unexplained,
    "neg_mean_squared_error": lambda errors, y: np.square(errors).mean(axis=0),
    "neg_root_mean_squared_error": lambda errors, y: np.sqrt(np.square(errors).mean(axis=0)),
    "neg_mean_absolute_error": lambda errors, y: np.abs(errors).mean(axis=0),
}


def _sure(path: RidgePath) -> RidgePath:
    if path.condition > _WORST_CONDITION:
        raise _Doubt
    return path


@dataclass(frozen=True, eq=False)
class RidgeSearch:
    """`scaled` if the final fit standardises; `scaled_within` if each inner fit does so itself."""

    parameter: str
    alphas: Floats
    cv: Any
    scoring: str | None
    scaled: bool
    scaled_within: bool

    def fit(self, model: Model, sample: Sample) -> Fitted:
        """The choice that `model` would make. In doubt, it makes it itself."""
        try:
            path = _sure(RidgePath(sample.x, sample.y, self.alphas, None if self.scaled else 1.0))
            losses = self._losses(path, sample)
        except _Doubt:
            return model.fit(sample)
        best = int(losses.argmin())
        rivals = losses[self.alphas != self.alphas[best]]
        if (rivals <= losses[best] * (1 + 100 * _EPSILON * path.condition)).any():
            return model.fit(sample)
        return _Chosen(self, path, best)

    def _losses(self, path: RidgePath, sample: Sample) -> Floats:
        x, y, cv = sample.x, sample.y, constrained_cv(self.cv, sample)
        loss = SCORINGS[self.scoring]
        losses, scales = np.zeros(len(self.alphas)), None if self.scaled_within else path.scales
        for train, test in check_cv(cv).split(x, y):
            inner = _sure(RidgePath(x.take(train, 0), y[train], self.alphas, scales))
            losses += loss(y[test, None] - inner.predict(x.take(test, 0)), y[test])
        return losses


class _Chosen(Fitted):
    def __init__(self, search: RidgeSearch, path: RidgePath, choice: int) -> None:
        self._path, self._choice = path, choice
        self.kept = [f"{search.parameter}={search.alphas[choice]}"]

    def predict(self, new_rows: Any) -> Floats:
        return self._path.predict(new_rows)[:, self._choice]

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return sample.predictions(self.predict(np.asarray(sample.x, dtype=float)))


class TunedRidge(Engine):
    """The fit to all rows, which users may keep, is the search's own."""

    def __init__(self, model: Model, sample: Sample, search: RidgeSearch, x: Matrix) -> None:
        super().__init__(model, sample)
        self._fit = partial(search.fit, model)
        self._dense = replace(sample, x=np.ascontiguousarray(x[:]))

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        return self._fit, self._dense
