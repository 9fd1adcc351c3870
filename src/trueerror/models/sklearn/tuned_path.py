"""A scikit-learn search over ridge or lasso penalties, made on their whole path at once."""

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
from trueerror.linalg.ridge_path import ElasticNetPath, RidgePath
from trueerror.models.base import Engine, FitLog, Fitted, Model
from trueerror.models.sklearn.inner_splits import constrained_cv

_EPSILON = np.finfo(float).eps
_WORST_CONDITION = 1e9
_SWEEPS = 20  # of coordinate descent to converge, for each unit of the condition number
_WORST_DESCENT = 1e-6  # its tolerance times that number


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


@dataclass(frozen=True, eq=False)
class PathSearch:
    """`scaled` if the final fit standardises; `scaled_within` if each inner fit does so itself.

    `descent` is the estimator, if it is a lasso or an elastic net. Its `CV` forms may give a count
    for `alphas`. Only a search that reports its choice names the `parameter`.
    """

    parameter: str
    alphas: Any
    cv: Any
    scoring: str | None
    scaled: bool
    scaled_within: bool
    descent: Any = None

    def fit(self, model: Model, sample: Sample) -> Fitted:
        """The choice that `model` would make. In doubt, it makes it itself."""
        scales = None if self.scaled else 1.0
        try:
            alphas = self.alphas if np.ndim(self.alphas) else self._grid(sample, scales)
            path = self._path(sample.x, sample.y, alphas, scales)
            losses = self._losses(path, alphas, sample) if len(alphas) > 1 else np.zeros(1)
        except _Doubt:
            return model.fit(sample)
        best = int(losses.argmin())
        noise = 100 * _EPSILON if self.descent is None else self.descent.tol
        if (losses[alphas != alphas[best]] <= losses[best] * (1 + noise * path.condition)).any():
            return model.fit(sample)
        return _Chosen(path, best, [f"{self.parameter}={alphas[best]}"] * bool(self.parameter))

    @property
    def _mix(self) -> float:
        return float(getattr(self.descent, "l1_ratio", 1))

    def _grid(self, sample: Sample, scales: Any) -> Floats:
        top = ElasticNetPath(sample.x, sample.y, np.empty(0), scales, 1.0).steepest / self._mix
        if top < 1e-12:  # near where scikit-learn's grid collapses
            raise _Doubt
        return np.geomspace(top, top * self.descent.eps, self.alphas)

    def _path(self, x: Floats, y: Floats, alphas: Floats, scales: Any) -> RidgePath:
        if self.descent is None:
            path, worst = RidgePath(x, y, alphas, scales), _WORST_CONDITION
        else:
            path = ElasticNetPath(x, y, alphas, scales, self._mix)
            worst = min(
                self.descent.max_iter / _SWEEPS, _WORST_DESCENT / (self.descent.tol + 1e-16)
            )
        if path.condition > worst:
            raise _Doubt
        return path

    def _losses(self, path: RidgePath, alphas: Floats, sample: Sample) -> Floats:
        x, y, cv = sample.x, sample.y, constrained_cv(self.cv, sample)
        loss = SCORINGS[self.scoring]
        losses, scales = np.zeros(len(alphas)), None if self.scaled_within else path.scales
        for train, test in check_cv(cv).split(x, y):
            inner = self._path(x.take(train, 0), y[train], alphas, scales)
            losses += loss(y[test, None] - inner.predict(x.take(test, 0)), y[test])
        return losses


class _Chosen(Fitted):
    def __init__(self, path: RidgePath, choice: int, kept: list[str]) -> None:
        self._path, self._choice, self.kept = path, choice, kept

    def predict(self, new_rows: Any) -> Floats:
        return self._path.predict(new_rows)[:, self._choice]

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return sample.predictions(self.predict(np.asarray(sample.x, dtype=float)))


class TunedPath(Engine):
    """The fit to all rows, which users may keep, is the search's own."""

    def __init__(self, model: Model, sample: Sample, search: PathSearch, x: Matrix) -> None:
        super().__init__(model, sample)
        self._fit = partial(search.fit, model)
        self._dense = replace(sample, x=np.ascontiguousarray(x[:]))

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        return self._fit, self._dense
