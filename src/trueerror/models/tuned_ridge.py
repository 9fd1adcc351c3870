"""A search over ridge penalties with one eigendecomposition a training set, for all penalties."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from trueerror.data.arrays import Floats
from trueerror.data.matrix import Matrix
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.models.inner_splits import governed
from trueerror.models.protocol import Engine, Facts, Fitted, Model


def _unexplained(errors: Floats, y: Floats) -> Floats:
    if not np.ptp(y):
        raise InputError("An inner test fold has one value of the target, so its R² is undefined.")
    return np.asarray(np.square(errors).mean(axis=0) / y.var())


# scikit-learn's scorers as losses of one fold, from the errors at each penalty.
SCORINGS: dict[str | None, Callable[[Floats, Floats], Floats]] = {
    None: _unexplained,
    "r2": _unexplained,
    "neg_mean_squared_error": lambda errors, y: np.square(errors).mean(axis=0),
    "neg_root_mean_squared_error": lambda errors, y: np.sqrt(np.square(errors).mean(axis=0)),
    "neg_mean_absolute_error": lambda errors, y: np.abs(errors).mean(axis=0),
}


class _Path:
    """Ridge fits to one training set, a column for each penalty."""

    def __init__(self, x: Floats, y: Floats, alphas: Floats, standardise: bool, scales: Any = 1.0):
        self.means, self.level = x.mean(axis=0), y.mean()
        centred = x - self.means
        gram = centred.T @ centred
        spread = np.sqrt(gram.diagonal() / len(x))
        varied = spread > 1e-13 * np.abs(self.means)
        self.scales = np.where(varied, spread, 1.0) if standardise else scales * np.ones(len(gram))
        sizes, axes = np.linalg.eigh(gram / np.outer(self.scales, self.scales))
        self.axes = axes / self.scales[:, None]
        self.damping = 1 / (np.maximum(sizes, 0)[:, None] + alphas)
        self.slopes = self.axes @ (self.damping * ((y - self.level) @ centred @ self.axes)[:, None])

    def predict(self, x: Floats) -> Floats:
        return np.asarray(self.level + (x - self.means) @ self.slopes)

    def leverages(self, x: Floats) -> Floats:
        return np.asarray(1 / len(x) + np.square((x - self.means) @ self.axes) @ self.damping)


@dataclass(frozen=True, eq=False)
class RidgeSearch:
    """`scaled` if the final fit standardises; `scaled_within` if each inner fit does so itself."""

    parameter: str
    alphas: Floats
    cv: Any
    scoring: str | None
    each_row: bool
    scaled: bool
    scaled_within: bool

    def fit(self, sample: Sample) -> Fitted:
        x, y = sample.x, sample.y
        path, cv = _Path(x, y, self.alphas, self.scaled), governed(self.cv, sample)
        if self.each_row and cv is None:
            errors = (y[:, None] - path.predict(x)) / (1 - path.leverages(x))
            return _Chosen(self, path, int(np.square(errors).mean(axis=0).argmin()))
        losses = np.zeros(len(self.alphas))
        for train, test in check_cv(cv).split(x, y):
            inner = _Path(x[train], y[train], self.alphas, self.scaled_within, path.scales)
            losses += SCORINGS[self.scoring](y[test, None] - inner.predict(x[test]), y[test])
        return _Chosen(self, path, int(losses.argmin()))


class _Chosen(Fitted):
    def __init__(self, search: RidgeSearch, path: _Path, choice: int) -> None:
        self._path, self._choice = path, choice
        self.kept = [f"{search.parameter}={search.alphas[choice]}"]

    def predict(self, new_rows: Any) -> Floats:
        return self._path.predict(new_rows)[:, self._choice]

    def predict_sample(self, sample: Sample, facts: Facts) -> Floats:
        return self.predict(sample.x)


class TunedRidge(Engine):
    def __init__(self, model: Model, sample: Sample, search: RidgeSearch, x: Matrix) -> None:
        super().__init__(model, sample)
        self._search, self._dense = search, replace(sample, x=np.ascontiguousarray(x[:]))

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        return self._search.fit, self._dense
