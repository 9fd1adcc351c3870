"""The estimators behind the presets that scikit-learn lacks: they tune fast, and take weights."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import ThreadpoolController

from trueerror.data.arrays import Floats
from trueerror.linalg.ridge_path import RidgePath

_THREADED_CELLS = 500_000
_POOLS = ThreadpoolController()
FOLDS = KFold(5, shuffle=True)  # seeded, and made to follow groups and time, in each fit


class Neighbours(BaseEstimator):  # type: ignore[misc]
    """The weighted mean of the `k` nearest rows. scikit-learn's own takes no weights."""

    def __init__(self, k: int = 5, classifies: bool = False) -> None:
        self.k, self.classifies = k, classifies

    def fit(self, x: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        self.index_ = NearestNeighbors(n_neighbors=min(self.k, len(x))).fit(x)
        self.weights_ = np.ones(len(x)) if sample_weight is None else sample_weight
        self.values_ = (y[:, None] == np.unique(y)).astype(float) if self.classifies else y
        return self

    def predict(self, x: Floats) -> Floats:
        return next(self.for_each(x, [self.k]))

    predict_proba = predict

    def for_each(self, x: Floats, counts: Iterable[int]) -> Iterator[Floats]:
        """The predictions for these values of `k`, up to its own, from one search."""
        nearest = self.index_.kneighbors(x, return_distance=False)
        for near in (nearest[:, :count] for count in counts):
            shares = self.weights_[near] / self.weights_[near].sum(axis=1, keepdims=True)
            yield np.einsum("nk,nk...->n...", shares, self.values_[near])


class PathRidge(BaseEstimator):  # type: ignore[misc]
    """scikit-learn's own runs on SciPy's threads, which stall after NumPy's have made the path."""

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, x: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        self.path_ = RidgePath(x, y, np.array([self.alpha]), weights=sample_weight)
        return self

    def predict(self, x: Floats) -> Floats:
        return self.path_.predict(x)[:, 0]


def _threads_for(x: Floats) -> Any:
    """On a small table threads only wait for each other, and on a busy machine for long."""
    return _POOLS.limit(limits=1 if x.size < _THREADED_CELLS else None, user_api="openmp")


class _Tuned(BaseEstimator):  # type: ignore[misc]
    """Picks one parameter by the pooled, weighted squared error of inner folds. Unlike a grid
    search it bears folds that lack a class, and gets a whole path from one fit if it can."""

    method = "predict"

    def __init__(self, estimator: Any, parameter: str, values: Any, cv: Any = FOLDS) -> None:
        self.estimator, self.parameter, self.values, self.cv = estimator, parameter, values, cv

    def fit(self, x: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        with _threads_for(x):
            self.estimator_ = self._fitted(self._best(x, y, weights), x, y, weights)
        if self.method == "predict_proba":
            self.classes_ = np.unique(y)
        return self

    def _predicted(self, x: Floats) -> Floats:
        with _threads_for(x):
            return getattr(self.estimator_, self.method)(x)

    def _best(self, x: Floats, y: Any, weights: Floats) -> Any:
        classifies, losses = self.method == "predict_proba", np.zeros(len(self.values))
        for train, test in self.cv if isinstance(self.cv, list) else self.cv.split(x):
            seen = np.unique(y[train])
            if len(seen) < 2:
                continue  # every value predicts the same
            actual = y[test, None] == seen if classifies else y[test, None]
            path = self._path(x[train], y[train], weights[train], x[test])
            for position, predicted in enumerate(path):
                errors = predicted.reshape(actual.shape) - actual
                losses[position] += weights[test] @ np.square(errors).sum(axis=1)
        return self.values[losses.argmin()]

    def _fitted(self, value: Any, x: Floats, y: Any, weights: Floats) -> Any:
        estimator = deepcopy(self.estimator)
        setattr(estimator, self.parameter, value)
        return estimator.fit(x, y, sample_weight=weights if np.ptp(weights) else None)

    def _path(self, x: Floats, y: Any, weights: Floats, new: Floats) -> Iterator[Floats]:
        if self.parameter == "alpha":
            return iter(RidgePath(x, y, self.values, weights=weights).predict(new).T)
        if self.parameter == "k":
            return iter(self._fitted(max(self.values), x, y, weights).for_each(new, self.values))
        if self.parameter != "max_iter":
            return (getattr(self._fitted(v, x, y, weights), self.method)(new) for v in self.values)
        stages = getattr(self._fitted(max(self.values), x, y, weights), f"staged_{self.method}")
        return (stage for rounds, stage in enumerate(stages(new), 1) if rounds in self.values)


class TunedRegressor(RegressorMixin, _Tuned):  # type: ignore[misc]
    def predict(self, x: Floats) -> Floats:
        return self._predicted(x)


class TunedClassifier(ClassifierMixin, _Tuned):  # type: ignore[misc]
    method = "predict_proba"

    def predict_proba(self, x: Floats) -> Floats:
        return self._predicted(x)

    def predict(self, x: Floats) -> Any:
        return self.classes_[self.predict_proba(x).argmax(axis=1)]
