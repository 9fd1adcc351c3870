"""The Gram matrices of many training sets, at little more than the cost of one."""

from functools import lru_cache

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Ints, blocks, stable_order
from trueerror.data.threads import sum_of
from trueerror.models.basis import Basis, gram_of
from trueerror.models.levels import LevelBasis
from trueerror.splits.plans import EachRow, FoldPairs, Listed, Partition, Plan, Prefixes

# A training set that keeps less than this share of the full information in some direction has
# lost rank, or too many digits.
LEAST_SHARE = 1e-4


class Grams:
    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        self._folds: tuple[Plan, Floats] | None = None
        self._past: tuple[Prefixes, int, Floats] | None = None

    def of_folds(self, plan: Partition) -> Floats:
        """Each fold's own Gram matrix. Their sum spares the basis a pass over the rows."""
        if self._folds is None or self._folds[0] is not plan:
            self._folds = plan, self._summed(None, plan.split, plan.size)
            vars(self.basis).setdefault("gram", self._folds[1].sum(axis=0))
        return self._folds[1]

    def has_few_folds(self, plan: Partition) -> bool:
        small = plan.size * self.basis.width**2 <= 8 * BATCH_CELLS
        return small and plan.size <= 50 and not isinstance(plan, EachRow)

    def training(self, plan: Plan, splits: Ints) -> Floats:
        """The Gram matrices of the training rows of these splits, which are in rising order."""
        basis = self.basis
        if isinstance(basis, LevelBasis):
            return np.array([basis.gram_under(row * basis.mass) for row in plan.counts(splits)])
        if isinstance(plan, EachRow):
            own = basis.weighted(splits)
            return basis.gram - own[:, :, None] * own[:, None, :]
        if isinstance(plan, Partition) and self.has_few_folds(plan):
            held_out = self.of_folds(plan)[splits]
            return basis.gram - held_out
        if isinstance(plan, Partition):
            rows = np.concatenate([plan.entries(split) for split in splits])
            labels = np.searchsorted(splits, plan.split[rows])
            return basis.gram - self._summed(rows, labels, len(splits))
        if isinstance(plan, FoldPairs) and self.has_few_folds(plan.folds):
            folds = self.of_folds(plan.folds)
            return basis.gram - folds[plan.first[splits]] - folds[plan.second[splits]]
        if isinstance(plan, Prefixes):
            return self._cumulative(plan, splits)
        if isinstance(plan, Listed) and len(basis.slices()) > 1:
            return np.array([self._of_rows(plan.train(split)) for split in splits])
        counts = plan.counts(splits)
        return sum_of(lambda r: weighted_grams(basis.weighted(r), counts[:, r]), basis.slices())

    def _of_rows(self, rows: Ints) -> Floats:
        """As `_summed` gives for one label, but with no sorting."""
        parts = blocks(len(rows), self.basis.width, least=4 * self.basis.width)
        empty = np.zeros((self.basis.width + 1,) * 2)
        return (
            sum_of(lambda p: gram_of(self.basis.weighted(rows[p])), parts) if len(rows) else empty
        )

    def _cumulative(self, plan: Prefixes, splits: Ints) -> Floats:
        done, so_far = -1, np.zeros_like(self.basis.gram)
        if self._past is not None and self._past[0] is plan and self._past[1] < splits[0]:
            _, done, so_far = self._past
        rows = plan.joining(done + 1, splits[-1] + 1)
        steps = self._summed(rows, np.searchsorted(splits, plan.joins[rows]), len(splits))
        steps[0] += so_far
        grams = np.cumsum(steps, axis=0)
        self._past = plan, int(splits[-1]), grams[-1].copy()
        return grams

    def _summed(self, rows: Ints | None, labels: Ints, count: int) -> Floats:
        """A Gram matrix for each label. Rows are sorted by label a cached block at a time."""
        basis, size = self.basis, self.basis.width + 1

        def of(part: slice) -> Floats:
            order = stable_order(labels[part]) + part.start
            block = basis.weighted(order if rows is None else rows[order])
            sizes, grams = np.bincount(labels[part]), np.zeros((count, size, size))
            stops = np.cumsum(sizes)
            if (alone := sizes == 1).any():
                single = block[stops[alone] - 1]
                grams[np.flatnonzero(alone)] = single[:, :, None] * single[:, None, :]
            for label in np.flatnonzero(sizes > 1).tolist():
                own = block[stops[label] - sizes[label] : stops[label]]
                np.matmul(own.T, own, out=grams[label])
            return grams

        if not len(labels):
            return np.zeros((count, size, size))
        return sum_of(of, blocks(len(labels), size, least=min(max(count, 8), 64) * size))


@lru_cache(maxsize=8)
def _pair_numbers(size: int) -> Ints:
    numbers = np.zeros((size, size), dtype=np.intp)
    left, right = np.triu_indices(size)
    numbers[left, right] = numbers[right, left] = np.arange(len(left))
    return numbers


def pair_products(columns: Floats) -> Floats:
    """The product of each pair of columns, as rows."""
    rows = np.ascontiguousarray(columns.T)
    products, start = np.empty((len(rows) * (len(rows) + 1) // 2, len(columns))), 0
    for position, row in enumerate(rows):
        np.multiply(rows[position:], row, out=products[start : start + len(rows) - position])
        start += len(rows) - position
    return products


def weighted_grams(columns: Floats, weights: Floats, products: Floats | None = None) -> Floats:
    """XᵀWX for each row of non-negative `weights`. `products` are X's pair products, if kept."""
    size = columns.shape[1]
    if products is not None:
        return (weights @ products.T)[:, _pair_numbers(size)]
    if len(weights) >= 16 and size <= 64:
        # One product of large matrices beats many of small ones.
        parts = blocks(len(columns), size * size // 2, least=64)
        sums = sum(weights[:, part] @ pair_products(columns[part]).T for part in parts)
        return np.asarray(sums)[:, _pair_numbers(size)]
    grams = np.empty((len(weights), size, size))
    for gram, row in zip(grams, weights, strict=True):
        used = np.flatnonzero(row)
        scaled = columns[used] * np.sqrt(row[used])[:, None]
        np.matmul(scaled.T, scaled, out=gram)
    return grams


def are_sound(matrices: Floats, full: Floats, share: float = LEAST_SHARE) -> Bools:
    """Which of the training sets' `matrices` keep enough of `full` to be solved as they are."""
    if not len(full):
        return np.ones(len(matrices), dtype=bool)
    # The nudge lets a singular matrix be factored, and shows as a tiny pivot.
    nudged = matrices + np.diag(1e-11 * full.diagonal())
    pivots = np.linalg.cholesky(nudged).diagonal(axis1=1, axis2=2)
    least = np.sqrt(share) * np.linalg.cholesky(full).diagonal()
    return (pivots > least).all(axis=1)
