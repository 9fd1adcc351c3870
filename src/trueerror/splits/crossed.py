"""Plans for crossed groups, such as users and films: a test row shares no group with training."""

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.splits.plans import Listed, Plan

_MOST_FITS = 1_000


class Cells(Plan):
    """Each grouping has folds of its own. A split tests the rows in one fold of each, and trains on
    those in none of them."""

    def __init__(self, folds: Ints, count: int) -> None:
        cells = np.ravel_multi_index(tuple(folds.T), (count,) * folds.shape[1])
        _, first, self.split = np.unique(cells, return_index=True, return_inverse=True)
        self._folds, self._cells = folds, folds[first]
        self.length, self.size, self.rows = len(folds), len(first), np.arange(len(folds))

    def counts(self, splits: Ints) -> Floats:
        return np.all(self._folds != self._cells[splits, None], axis=-1).astype(float)


def _places(sample: Sample, purpose: str) -> Floats:
    """For each row and grouping, its group's place in a random order, from 0 up to 1."""
    assert sample.crossed is not None
    random, sizes = sample.settings.random(purpose), sample.crossed.max(axis=0) + 1
    places = zip(sample.crossed.T, sizes, strict=True)
    return np.column_stack([(random.permutation(size)[own] + 0.5) / size for own, size in places])


def _with_rows_to_train(plan: Plan) -> Plan:
    if not len(plan.rows) or not plan.training_sums(np.ones(plan.length)).all():
        raise InputError(
            "Too few groups to cross: a split would have no rows to train on, or none to test."
        )
    return plan


def crossed_folds(sample: Sample, count: int, repeat: int) -> Plan:
    places = _places(sample, f"crossed {repeat}")
    if (fits := count ** places.shape[1]) > _MOST_FITS:
        raise InputError(
            f"{count} folds of each of {places.shape[1]} groupings would take {fits:,} fits, and "
            f"the limit is {_MOST_FITS:,}. Use fewer folds."
        )
    plan = Cells((places * count).astype(np.intp), count)
    plan.key = ("crossed", count, repeat)
    return _with_rows_to_train(plan)


def crossed_holdout(sample: Sample, share: float) -> Plan:
    """Sets aside this share of the groups of each grouping."""
    aside = _places(sample, "holdout") < share
    train, test = np.flatnonzero(~aside.any(axis=1)), np.flatnonzero(aside.all(axis=1))
    return _with_rows_to_train(Listed(len(sample), [(train, test)]))
