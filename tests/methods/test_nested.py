import numpy as np
import pytest
from scipy import stats

import trueerror as te
from tests.tables import sample_of, table
from trueerror.splits.draws import shuffled_folds


def by_a_loop(data, folds):
    """Bates, Hastie and Tibshirani's interval for one partition, as mlr3inferr has it."""
    x, y, count = data.x.to_numpy(), data.y.to_numpy(), folds.max() + 1

    def losses(tested, other):
        train, test = (folds != tested) & (folds != other), folds == tested
        return (y[test] - np.polyval(np.polyfit(x[train], y[train], 1), x[test])) ** 2

    outer = [losses(k, k) for k in range(count)]
    inner = [np.hstack([losses(j, k) for j in range(count) if j != k]) for k in range(count)]
    gaps = [
        (i.mean() - o.mean()) ** 2 - o.var(ddof=1) / len(o)
        for i, o in zip(inner, outer, strict=True)
    ]
    inner, outer = np.hstack(inner), np.hstack(outer)
    naive = inner.std() / len(y) ** 0.5
    error = np.clip(max((count - 1) / count * np.mean(gaps), 0) ** 0.5, naive, count**0.5 * naive)
    centre = inner.mean() - (1 + (count - 2) / count) * (inner.mean() - outer.mean())
    reach = stats.norm.ppf(0.975) * error
    return centre, max(centre - reach, 0), centre + reach, error > naive


def test_it_is_a_plain_loop_with_and_without_the_clamp():
    unclamped = set()
    for seed in range(12):
        data = table(43, seed)
        *wanted, free = by_a_loop(data, shuffled_folds(sample_of("y ~ x", data), 4, 0).split)
        found = te.estimate("y ~ x", data, method=te.NestedInterval(4, 1))
        assert [found.value, found.low, found.high] == pytest.approx(wanted)
        unclamped.add(bool(free))
    assert unclamped == {True, False}


def test_a_group_of_copies_counts_as_one_row():
    data, method = table(40).assign(unit=np.arange(40)), te.NestedInterval(4, 3)
    once, twice = (
        te.estimate("y ~ x", rows, method=method, group="unit")
        for rows in (data, data.loc[data.index.repeat(2)])
    )
    assert (twice.value, twice.low, twice.high) == pytest.approx((once.value, once.low, once.high))
