"""Plans: which rows train and which are tested, in forms that engines can do algebra on."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data.arrays import (
    BATCH_CELLS,
    Bools,
    Floats,
    Ints,
    Rows,
    blocks,
    present,
    stable_order,
    totals,
)


class _Index:
    """Finds the positions of a range of labels."""

    def __init__(self, labels: Ints, count: int) -> None:
        self._order = stable_order(labels)
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=count))])

    def between(self, first: int, stop: int) -> Ints:
        return self._order[self._starts[first] : self._starts[stop]]


class Plan(ABC):
    """`size` splits of `length` rows. Split `split[i]` tests row `rows[i]`.

    Plans of one sample that share a `key` are the same plan, so its fits are made once.
    """

    length: int
    size: int
    rows: Ints
    split: Ints
    key: Hashable = None
    is_structured = False  # whether sums over its training rows come without `counts`
    origins: Ints | None = None  # for each split, the last of the input's times that it may know
    unreached = 0  # the forecasts that were left out, as they would have crossed a gap

    @abstractmethod
    def counts(self, splits: Ints) -> Floats:
        """How often each of these splits trains on each row."""

    def train(self, split: int) -> Ints:
        return np.repeat(np.arange(self.length), self.counts(np.array([split]))[0].astype(int))

    def entries(self, first: Any, stop: Any = None) -> Ints:
        """The positions in `rows` of what the splits from `first` up to `stop` test;
        with no `stop`, the first alone."""
        return self._by_split.between(first, first + 1 if stop is None else stop)

    def tested(self, entries: Rows) -> Rows:
        return self.rows[entries]

    def pairing(self) -> tuple[Ints, Ints] | None:
        """Two codes an entry, if a pairwise metric is not to be scored split by split. It compares
        the entries that agree in the first and differ in the second."""
        return None

    @property
    def distinct_rows(self) -> Ints:
        return self.rows if self.is_structured else present(self.rows)

    @cached_property
    def _by_split(self) -> "_Index":
        return _Index(self.split, self.size)

    def _batches(self) -> list[Ints]:
        return [
            np.arange(self.size)[batch] for batch in blocks(self.size, self.length, BATCH_CELLS)
        ]

    def training_sums(self, values: Floats) -> Floats:
        """For each split, the sum of `values` over its training rows."""
        return np.concatenate([self.counts(splits) @ values for splits in self._batches()])

    def lacks_level(self, codes: Ints) -> Bools:
        """Which splits train on no row of some code."""
        order = stable_order(codes)
        starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        totals = (
            np.add.reduceat(self.counts(b)[:, order], starts, axis=1) for b in self._batches()
        )
        return np.concatenate([(total == 0).any(axis=1) for total in totals])


class Partition(Plan):
    """Each row has a fold, numbered from 0, and is tested by the model that the others train."""

    is_structured = True

    def __init__(self, folds: Ints, key: Hashable = None) -> None:
        self.length, self.size = len(folds), int(folds.max()) + 1
        self.rows, self.split, self.key = np.arange(len(folds)), folds, key

    def counts(self, splits: Ints) -> Floats:
        return np.not_equal(self.split, splits[:, None]).astype(float)

    def tested(self, entries: Rows) -> Rows:
        return entries

    def training_sums(self, values: Floats) -> Floats:
        # Subtracting a fold from the total would lose the others beside a very heavy one.
        folds, sums = totals(self.split, values, self.size), np.zeros(self.size)
        np.cumsum(folds[:-1], out=sums[1:])
        sums[:-1] += np.cumsum(folds[:0:-1])[::-1]
        return sums

    def lacks_level(self, codes: Ints) -> Bools:
        some_fold = np.zeros(codes.max() + 1, dtype=int)
        some_fold[codes] = self.split
        confined = np.bincount(codes, self.split != some_fold[codes]) == 0
        return np.bincount(some_fold[confined], minlength=self.size) > 0


class EachRow(Partition):
    """Leave-one-out: split i tests row i."""

    def __init__(self, length: int) -> None:
        super().__init__(np.arange(length), "each row")


class SomeRows(Plan):
    """Leave-one-out for these rows only."""

    def __init__(self, length: int, rows: Ints) -> None:
        self.length, self.size = length, len(rows)
        self.rows, self.split = rows, np.arange(len(rows))

    def counts(self, splits: Ints) -> Floats:
        return np.not_equal(np.arange(self.length), self.rows[splits, None]).astype(float)


class Crossed(Plan):
    """Every split of `outer` with every fold of `inner`: a row trains only if both let it."""

    def __init__(self, outer: Plan, inner: Partition, groups: Ints) -> None:
        self._outer, self._inner, self._groups = outer, inner, groups
        pairs = outer.split * inner.size + inner.split[outer.rows]
        self._pairs, self.split = np.unique(pairs, return_inverse=True)
        self.length, self.size, self.rows = outer.length, len(self._pairs), outer.rows
        if outer.origins is not None:
            self.origins = outer.origins[self._pairs // inner.size]

    def counts(self, splits: Ints) -> Floats:
        outer, inner = np.divmod(self._pairs[splits], self._inner.size)
        return self._outer.counts(outer) * self._inner.counts(inner)

    def pairing(self) -> tuple[Ints, Ints]:
        return self._inner.split[self.rows], self._groups[self.rows]


class FoldPairs(Plan):
    """Leaves out two folds at a time. Each row in turn is tested with every `other` fold."""

    def __init__(self, folds: Partition) -> None:
        self.folds, self.key = folds, folds.key and ("pairs", folds.key)
        self.first, self.second = np.triu_indices(folds.size, k=1)
        self.length, self.size = folds.length, len(self.first)
        numbers = np.zeros((folds.size, folds.size), dtype=int)
        numbers[self.first, self.second] = numbers[self.second, self.first] = np.arange(self.size)
        own, other = np.nonzero(~np.eye(folds.size, dtype=bool))
        self.rows = np.repeat(np.arange(self.length), folds.size - 1)
        self.other, self.split = (
            each.reshape(folds.size, -1).take(folds.split, axis=0).ravel()
            for each in (other, numbers[own, other])
        )

    def counts(self, splits: Ints) -> Floats:
        return self.folds.counts(self.first[splits]) * self.folds.counts(self.second[splits])

    def pairing(self) -> tuple[Ints, Ints]:
        return self.split, self.folds.split[self.rows]


class Listed(Plan):
    """Any training and test rows."""

    def __init__(
        self,
        length: int,
        splits: Sequence[tuple[Ints, Ints]],
        pairing: tuple[Ints, Ints] | None = None,
        origins: Ints | None = None,
    ) -> None:
        self.origins = origins
        self._trains, self._pairing = [train for train, _ in splits], pairing
        self.length, self.size = length, len(splits)
        self.rows = np.concatenate([test for _, test in splits])
        self._starts = np.cumsum([0, *(len(test) for _, test in splits)])
        self.split = np.repeat(np.arange(self.size), np.diff(self._starts))

    def entries(self, first: Any, stop: Any = None) -> Ints:
        return np.arange(self._starts[first], self._starts[first + 1 if stop is None else stop])

    def pairing(self) -> tuple[Ints, Ints] | None:
        return self._pairing

    def train(self, split: int) -> Ints:
        return self._trains[split]

    def counts(self, splits: Ints) -> Floats:
        counts = [np.bincount(self._trains[split], minlength=self.length) for split in splits]
        return np.array(counts, dtype=float).reshape(len(splits), self.length)


class Tested(Plan):
    """Some of another plan's entries, to be scored and not fitted."""

    def __init__(
        self, length: int, rows: Ints, split: Ints, pairing: tuple[Ints, Ints], origins: Ints | None
    ) -> None:
        self.origins = origins
        self.length, self.size = length, int(split.max(initial=0)) + 1
        self.rows, self.split, self._pairing = rows, split, pairing

    def counts(self, splits: Ints) -> Floats:
        raise NotImplementedError

    def pairing(self) -> tuple[Ints, Ints]:
        return self._pairing


class Everything(Listed):
    """Trains on all rows and tests them too."""

    def __init__(self, length: int) -> None:
        super().__init__(length, [(np.arange(length), np.arange(length))])

    def tested(self, entries: Rows) -> Rows:
        return entries


class Resamples(Plan):
    """A batch of bootstrap resamples, the first of which is number `start`. Each tests all rows,
    so engines answer with a matrix, and `rows` and `split` are not set."""

    def __init__(self, drawn: Floats, start: int = 0) -> None:
        self.drawn, self.start = drawn, start
        self.size, self.length = drawn.shape

    def counts(self, splits: Ints) -> Floats:
        return self.drawn if len(splits) == self.size else self.drawn[splits]
