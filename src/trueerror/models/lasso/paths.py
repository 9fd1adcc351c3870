"""The lasso's paths on any rows of one design, and their losses on other rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from trueerror.data.arrays import Floats, Ints, blocks, totals
from trueerror.data.matrix import Matrix, SparseMatrix
from trueerror.data.sample import Sample
from trueerror.linalg.active_set import penalised_minima
from trueerror.linalg.lasso_path import EXACT, NewtonPath, scales_from
from trueerror.models.families import Loss
from trueerror.splits.plans import Partition, Plan

_GRAM_COLUMNS = 500
_GRAM_FOLDS = 50
_ROWS_FOR_SHIFT = 64
_TO_TUNE = 1e-7  # an inner fit only ranks the penalties


class Path(Protocol):
    """Of one training set. `steepest` is the least lasso penalty that keeps no column."""

    curvature: float

    @property
    def steepest(self) -> float: ...

    def minima(self, penalties: Floats, mix: float, tolerance: float = EXACT) -> Floats: ...


class Paths(ABC):
    """Coefficients are of [1, X − shift], the ones only with an intercept. Rows may repeat."""

    def __init__(self, matrix: Matrix, intercept: bool, sample: Sample) -> None:
        self.matrix, self.intercept, self.sample = matrix, intercept, sample
        self.shift = np.zeros(matrix.width)
        if intercept:
            self.shift = _middle(matrix[:: -(-matrix.length // _ROWS_FOR_SHIFT)])
        for span, _ in matrix.dummies if isinstance(matrix, SparseMatrix) else ():
            self.shift[span] = 0

    @abstractmethod
    def on(self, rows: Ints) -> Path: ...

    @abstractmethod
    def deviances(self, train: Ints, test: Ints, coefficients: Floats) -> Floats:
        """The weighted sum over the `test` rows, for each row of coefficients."""

    def validated(self, rows: Ints, plan: Plan) -> "Validated":
        """`plan` splits these rows."""
        return Validated(self, rows, plan)

    def eta(self, rows: Ints, coefficients: Floats) -> Floats:
        """Without any offset."""
        first = int(self.intercept)
        eta = self.matrix.times(rows, coefficients[:, first:], self.shift)
        return eta + coefficients[:, :1] if first else eta


def _middle(values: Floats) -> Floats:
    """A median that is one of the values, so a constant column less it is exactly zero."""
    return np.sort(values, axis=0)[len(values) // 2]


class Validated:
    """The path on some rows, and those of a plan's splits of them."""

    def __init__(self, paths: Paths, rows: Ints, plan: Plan) -> None:
        self._paths, self._rows, self._plan = paths, rows, plan

    @cached_property
    def whole(self) -> Path:
        return self._paths.on(self._rows)

    def deviances(self, penalties: Floats, mix: float) -> Iterator[Floats]:
        """For each split, of the rows that it tests."""
        paths, rows, plan = self._paths, self._rows, self._plan
        for split in range(plan.size):
            train, test = rows[plan.train(split)], rows[plan.rows[plan.entries(split)]]
            yield paths.deviances(train, test, paths.on(train).minima(penalties, mix, _TO_TUNE))


class GramPaths(Paths):
    """Least squares on few columns, which needs only the rows' Gram matrix."""

    def __init__(self, matrix: Matrix, intercept: bool, sample: Sample) -> None:
        super().__init__(matrix, intercept, sample)
        y = sample.y if sample.offset is None else sample.y - sample.offset
        self.centre = float(_middle(y)) if intercept else 0.0
        block = self._block = np.empty((matrix.length, matrix.width + 2))
        for rows in blocks(matrix.length, matrix.width, 30_000):
            np.subtract(matrix[rows], self.shift, out=block[rows, 1:-1])
        block[:, 0], block[:, -1] = 1, y - self.centre
        if sample.prior_weights is not None:
            block *= np.sqrt(sample.weights)[:, None]

    def gram(self, rows: Ints) -> Floats:
        size = self._block.shape[1]
        gram = np.zeros((size, size))
        for part in blocks(len(rows), size, 100_000, least=2 * size):
            block = self._block.take(rows[part], axis=0)
            gram += block.T @ block
        return gram

    def on(self, rows: Ints) -> Path:
        return _GramPath(self, self.gram(rows))

    def deviances(self, train: Ints, test: Ints, coefficients: Floats) -> Floats:
        return self.squares(self.gram(test), coefficients)

    def squares(self, gram: Floats, coefficients: Floats) -> Floats:
        residuals = np.zeros((len(coefficients), len(gram)))
        residuals[:, int(not self.intercept) : -1], residuals[:, -1] = coefficients, -1
        residuals[:, 0] -= self.centre
        return np.vecdot(residuals @ gram, residuals)

    def validated(self, rows: Ints, plan: Plan) -> Validated:
        if isinstance(plan, Partition) and plan.size <= _GRAM_FOLDS:
            return _ByFolds(self, rows, plan)
        return super().validated(rows, plan)


class _GramPath:
    curvature = 1.0

    def __init__(self, paths: GramPaths, gram: Floats) -> None:
        gram, used = gram / gram[0, 0], slice(int(not paths.intercept), -1)
        self._gram, self._sides = gram[used, used].copy(), gram[-1:, used].copy()
        self._scales = scales_from(gram[0, used], self._gram.diagonal(), paths.intercept)
        self._centre, self._mean = paths.centre, gram[0, -1] * paths.intercept

    @cached_property
    def steepest(self) -> float:
        slopes, penalised = self._sides[0] - self._mean * self._gram[:1].ravel(), self._scales > 0
        return float((np.abs(slopes[penalised]) / self._scales[penalised]).max(initial=0))

    def minima(self, penalties: Floats, mix: float, tolerance: float = EXACT) -> Floats:
        l1, l2, start = mix * penalties, (1 - mix) * penalties, np.zeros(len(self._gram))
        found = penalised_minima(self._gram, self._sides, self._scales, l1, l2, start)
        found[:, :1] += self._centre
        return found


class _ByFolds(Validated):
    """One pass over the rows serves every fold."""

    def __init__(self, paths: GramPaths, rows: Ints, plan: Partition) -> None:
        self._grams = paths
        self._folds = np.array([paths.gram(rows[plan.entries(k)]) for k in range(plan.size)])
        self.whole = _GramPath(paths, self._folds.sum(axis=0))

    def deviances(self, penalties: Floats, mix: float) -> Iterator[Floats]:
        # Subtracting a fold from the total would lose the others beside a wild row.
        others = np.tensordot(1 - np.eye(len(self._folds)), self._folds, 1)
        for fold, rest in zip(self._folds, others, strict=True):
            yield self._grams.squares(fold, _GramPath(self._grams, rest).minima(penalties, mix))


class ScreenedPaths(Paths):
    """Any loss on any design. It holds the columns as rows, sparse if they were."""

    def __init__(self, matrix: Matrix, intercept: bool, sample: Sample) -> None:
        super().__init__(matrix, intercept, sample)
        ones = np.ones((int(intercept), matrix.length))
        if isinstance(matrix, SparseMatrix):
            from scipy.sparse import csr_array, vstack

            numbers = np.vstack([ones, (matrix.numbers[:] - self.shift[matrix.places]).T])
            stacked = vstack([csr_array(numbers), *(part.T for _, part in matrix.dummies)], "csr")
            places = np.r_[-len(ones) : 0, matrix.places, *(span for span, _ in matrix.dummies)]
            self.columns: Any = stacked[np.argsort(places)]
        else:
            self.columns = np.ascontiguousarray(np.vstack([ones, (matrix[:] - self.shift).T]))
        self._squares = self.columns**2

    def scales(self, rows: Ints) -> Floats:
        shares = totals(rows, self.sample.weights[rows], len(self.sample))
        shares /= shares.sum()
        return scales_from(self.columns @ shares, self._squares @ shares, self.intercept)

    def eta(self, rows: Ints, coefficients: Floats) -> Floats:
        used = np.flatnonzero(coefficients.any(axis=0))
        return coefficients[:, used] @ self.columns[used][:, rows]


class GlmPaths(ScreenedPaths):
    def __init__(self, matrix: Matrix, intercept: bool, sample: Sample, loss: Loss) -> None:
        super().__init__(matrix, intercept, sample)
        self._loss = loss

    def _cost(self, rows: Ints) -> "_GlmCost":
        sample, weights = self.sample, self.sample.weights[rows]
        offset = None if sample.offset is None else sample.offset[rows]
        return _GlmCost(self._loss, sample.y[rows], weights / weights.sum(), offset)

    def on(self, rows: Ints) -> Path:
        cost, scales = self._cost(rows), self.scales(rows)
        null = np.zeros(len(scales))
        if self.intercept:
            null[0], is_exact = cost.constant()
            scales[1:] = np.inf if is_exact else scales[1:]
        curvature = cost.curvatures(np.full(len(rows), null[:1].sum())).sum()
        return NewtonPath(cost, self.columns, rows, scales, null, curvature)

    def deviances(self, train: Ints, test: Ints, coefficients: Floats) -> Floats:
        """By the cost, which stays exact where a probability would round to 1."""
        cost, eta = self._cost(test), self.eta(test, coefficients)
        with np.errstate(all="ignore"):
            level = cost.loss.start(float(cost.shares @ cost.y))
            gains = cost.loss.cost(cost.y, cost.shifted(eta)) - cost.loss.cost(cost.y, level)
            null = cost.loss.family.unit_deviance(cost.y, cost.loss.link.mean(level))
            deviances = (2 * gains + null) @ self.sample.weights[test]
        return np.where(np.isnan(deviances), np.inf, deviances)


@dataclass(frozen=True)
class _GlmCost:
    """Half the mean deviance, up to a constant."""

    loss: Loss
    y: Floats
    shares: Floats
    offset: Floats | None

    @property
    def is_quadratic(self) -> bool:
        return self.loss.is_least_squares

    def shifted(self, eta: Floats) -> Floats:
        return eta if self.offset is None else eta + self.offset

    def value(self, eta: Floats) -> float:
        return float(self.loss.cost(self.y, self.shifted(eta)) @ self.shares)

    def scores(self, eta: Floats) -> Floats:
        scores = self.loss.score(self.y, self.shifted(eta))
        scores *= self.shares
        return scores

    def curvatures(self, eta: Floats) -> Floats:
        return self.loss.curvature(self.y, self.shifted(eta)) * self.shares

    def hessian(self, columns: Any, eta: Floats) -> Floats:
        weighted = columns * np.sqrt(self.curvatures(eta))
        product = weighted @ weighted.T
        return product if isinstance(product, np.ndarray) else product.toarray()

    def constant(self) -> tuple[float, bool]:
        """The best intercept alone, and whether it leaves nothing to explain."""
        mean, is_flat = float(self.shares @ self.y), not np.ptp(self.y)
        with np.errstate(divide="ignore"):
            level = float(self.loss.link.of_mean(self.y[:1] if is_flat else np.array([mean]))[0])
        if np.isinf(level):  # one class, or no count above zero
            return float(np.sign(level) * 30), True
        if self.offset is None:
            return level, is_flat
        level -= self.offset.min()  # so that a link that needs a positive η has one
        for _ in range(1000):
            eta = np.full(len(self.y), level)
            step = self.scores(eta).sum() / self.curvatures(eta).sum()
            longest = np.min(self.loss.longest_step(self.shifted(eta)))
            level += np.clip(step, -longest, longest)
            if abs(step) <= 1e-13 * (abs(level) + min(longest, 1)):
                break
        return level, False


def paths_of(matrix: Matrix, intercept: bool, sample: Sample, loss: Loss) -> Paths:
    is_narrow = matrix.width <= min(_GRAM_COLUMNS, 2 * matrix.length)
    if loss.is_least_squares and is_narrow and not isinstance(matrix, SparseMatrix):
        return GramPaths(matrix, intercept, sample)
    return GlmPaths(matrix, intercept, sample, loss)
