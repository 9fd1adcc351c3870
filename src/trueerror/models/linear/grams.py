"""The Gram matrices of many training sets, at little more than the cost of one."""

from itertools import pairwise

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Floats, Ints, blocks, stable_order
from trueerror.execution.threads import sum_of
from trueerror.linalg.basis import Basis, gram_of
from trueerror.linalg.grams import weighted_grams
from trueerror.linalg.levels import LevelBasis
from trueerror.splits.origins import Prefixes, Windows
from trueerror.splits.plans import EachRow, FoldPairs, Listed, Partition, Plan

_RUN_CELLS = 100_000


class Grams:
    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        self._folds: tuple[Plan, Floats] | None = None
        self._past: tuple[Prefixes, int, Floats] | None = None

    def of_folds(self, plan: Partition | Prefixes) -> Floats:
        """Each fold's own Gram matrix, or that of the rows between two origins. Their sum spares
        the basis a pass over the rows."""
        if self._folds is None or self._folds[0] is not plan:
            if isinstance(plan, Prefixes):
                edges = pairwise([0, *plan.stops.tolist(), plan.length])
                self._folds = plan, np.array([self._of_run(*ends) for ends in edges])
            else:
                self._folds = plan, self._summed(None, plan.split, plan.size)
            vars(self.basis).setdefault("gram", self._folds[1].sum(axis=0))
        return self._folds[1]

    def has_few_folds(self, plan: Partition | Prefixes) -> bool:
        small = plan.size * self.basis.width**2 <= 8 * BATCH_CELLS
        return small and plan.size <= 50 and not isinstance(plan, EachRow)

    def training(self, plan: Plan, splits: Ints) -> Floats:
        """The Gram matrices of the training rows of these splits, which are in rising order."""
        basis = self.basis
        if isinstance(basis, LevelBasis):
            return np.array([basis.gram_under(row * basis.weights) for row in plan.counts(splits)])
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
        if isinstance(plan, Prefixes) and self.has_few_folds(plan):
            return np.cumsum(self.of_folds(plan), axis=0)[splits]
        if isinstance(plan, Prefixes):
            return self._cumulative(plan, splits)
        if isinstance(plan, Windows):
            return np.array([self._of_run(plan.firsts[k], plan.stops[k]) for k in splits])
        if isinstance(plan, Listed) and len(basis.slices()) > 1:
            return np.array([self._of_rows(plan.train(split)) for split in splits])
        counts = plan.counts(splits)
        return sum_of(lambda r: weighted_grams(basis.weighted(r), counts[:, r]), basis.slices())

    def _of_run(self, first: int, stop: int) -> Floats:
        parts = blocks(stop - first, self.basis.width, _RUN_CELLS, least=4 * self.basis.width)
        runs = [slice(first + part.start, first + part.stop) for part in parts] or [slice(0)]
        return sum_of(lambda rows: gram_of(self.basis.weighted(rows)), runs)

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
