"""Plans for a sample, drawn from its seed. Groups stay whole and the future stays unseen."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Ints, blocks, renumber, stable_order
from trueerror.data.columns import Factor, missing
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.splits.crossed import crossed_holdout
from trueerror.splits.plans import EachRow, Listed, Partition, Plan, Resamples

_GROUPS_ENUMERATED = 12
_SLACK = 0.05  # of a holdout's rows


def unit_name(sample: Sample) -> str:
    return "row" if sample.groups is None else "group"


def _has_mixed_groups(sample: Sample) -> bool:
    """Whether some group holds more than one class."""
    return bool(sample.response.classes) and sample.varies_in_groups


def _shuffled_units(sample: Sample, purpose: str) -> Ints:
    """The units in random order within classes, so that any even spread of them is stratified."""
    order = sample.settings.random(purpose).permutation(sample.units)
    if (strata := sample.response.strata()) is None:
        return order
    if sample.groups is not None:
        means = np.bincount(sample.groups, sample.y) / np.bincount(sample.groups)
        strata = np.unique(means, return_inverse=True)[1]
    return order[stable_order(strata[order])]


def half_of(sample: Sample, rows: Ints) -> Ints:
    """Half of these rows: the later ones, or else every other group in a stratified order."""
    if sample.times is not None:
        return rows[sample.times[rows] >= np.median(sample.times[rows])]
    units, order = sample.unit_codes[rows], _shuffled_units(sample, "half")
    kept = np.zeros(sample.units, dtype=bool)
    kept[order[np.isin(order, units, kind="table")][::2]] = True
    return rows[kept[units]]


def require_uncrossed(sample: Sample, what: str) -> None:
    if sample.crossed is not None:
        raise InputError(
            f"Crossed groups cannot be kept apart by {what}. Use CrossValidation or Holdout, or "
            "pass one group."
        )


def _per_row(sample: Sample, values: Any) -> Any:
    return values if sample.groups is None else values[..., sample.groups]


def shuffled_folds(sample: Sample, count: int, repeat: int = 0) -> Partition:
    require_uncrossed(sample, "this method")
    if count > sample.units:
        raise InputError(
            f"Too few {unit_name(sample)}s for {count} folds: there are {sample.units}."
        )
    folds = np.empty(sample.units, dtype=np.intp)
    folds[_shuffled_units(sample, f"folds {repeat}")] = _deal(sample, count, f"deal {repeat}")
    return Partition(_per_row(sample, folds), ("folds", count, repeat))


def _deal(sample: Sample, count: int, purpose: str) -> Ints:
    """Folds in turn. Groups sorted by their share of events may leave nothing to chance, so each
    round of theirs is shuffled."""
    rounds = np.tile(np.arange(count), (-(-sample.units // count), 1))
    if _has_mixed_groups(sample):
        rounds = sample.settings.random(purpose).permuted(rounds, axis=1)
    return rounds.ravel()[: sample.units]


def each_unit(sample: Sample) -> Partition:
    require_uncrossed(sample, "leaving out one at a time")
    return EachRow(len(sample)) if sample.groups is None else Partition(sample.groups, "each group")


def labelled_folds(sample: Sample, labels: Any) -> Partition:
    factor = Factor.of(sample.source.table.vector(labels, "list of folds"))[sample.ids]
    if missing(factor).any():
        raise InputError("A fold label is missing. Give every row one.")
    plan = Partition(renumber(factor.codes))
    if plan.size < 2:
        raise InputError("All rows have the same fold label, which leaves none to train on.")
    require_sound(sample, plan)
    return plan


def holdout(sample: Sample, test: Any) -> Plan:
    """`test` is a share of the rows, a count of them, or a mask over the input."""
    if np.ndim(test):
        tested = np.asarray(sample.source.table.vector(test, "test mask"))[sample.ids]
        trained = ~tested
    else:
        share = float(test if test < 1 else test / len(sample))
        if share >= 1:
            raise InputError(f"Too few rows to hold out {test:,}: there are {len(sample):,}.")
        if sample.crossed is not None:
            return crossed_holdout(sample, share)
        tested = (
            _random_share(sample, share) if sample.times is None else _latest(sample.times, share)
        )
        trained = ~tested
        if sample.times is not None and sample.groups is not None:
            new_groups = _random_share(sample, share)
            tested, trained = tested & new_groups, trained & ~new_groups
    plan = Listed(len(sample), [(np.flatnonzero(trained), np.flatnonzero(tested))])
    if np.ndim(test) or sample.times is not None:  # a random share is sound as it is drawn
        require_sound(sample, plan)
    return plan


def _random_share(sample: Sample, share: float) -> Bools:
    count = min(max(round(share * sample.units), 1), sample.units - 1)
    within = sample.settings.random("strata").random(count) if _has_mixed_groups(sample) else 0.5
    edges = np.arange(count + 1) * sample.units // count
    evenly = edges[:-1] + (within * np.diff(edges)).astype(int)
    chosen = np.zeros(sample.units, dtype=bool)
    order = _shuffled_units(sample, "holdout")
    chosen[order[evenly]] = True
    if sample.groups is not None:
        sizes = np.bincount(sample.groups)
        chosen[order] = _nearest(chosen[order], sizes[order], share * len(sample))
    return _per_row(sample, chosen)


def _nearest(chosen: Bools, sizes: Ints, wanted: float) -> Bools:
    """Groups of unequal sizes: another choice, if this one is far from the rows wanted."""
    gap = wanted - sizes @ chosen
    if len(sizes) <= _GROUPS_ENUMERATED:
        subsets = np.arange(1, 2 ** len(sizes) - 1)[:, None] >> np.arange(len(sizes)) & 1
        gaps = np.abs(wanted - subsets @ sizes)
        return subsets[gaps.argmin()] > 0 if gaps.min() < abs(gap) - _SLACK * wanted else chosen
    chosen = chosen.copy()
    while abs(gap) > _SLACK * wanted:
        moved = gap + np.where(chosen, sizes, -sizes)
        if abs(moved[best := np.abs(moved).argmin()]) >= abs(gap):
            break
        chosen[best], gap = ~chosen[best], moved[best]
    return chosen


def _latest(times: Ints, share: float) -> Bools:
    if not times.any():
        raise InputError("Too few times to hold out the latest: there is one.")
    later = len(times) - np.cumsum(np.bincount(times))[:-1]
    return times > np.abs(later - share * len(times)).argmin()


def resample_batches(sample: Sample, count: int) -> list[slice]:
    cells = len(sample) * int(np.prod(sample.response.shape))
    # Small batches stay in the cache, but it takes a few dozen to share the work of a Gram matrix.
    return list(
        blocks(count, cells, BATCH_CELLS // 8, least=32 if 32 * cells <= BATCH_CELLS else 4)
    )


def drawn_counts(random: np.random.Generator, units: int, resamples: int) -> Floats:
    """How often each resample draws each unit."""
    picks = random.integers(units, size=(resamples, units))
    picks += units * np.arange(resamples)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)


def resamples(sample: Sample, count: int) -> Iterator[Resamples]:
    require_uncrossed(sample, "a bootstrap")
    random = sample.settings.random("bootstrap")
    for batch in resample_batches(sample, count):
        drawn = drawn_counts(random, sample.units, batch.stop - batch.start)
        yield Resamples(_per_row(sample, drawn), batch.start)


def require_sound(sample: Sample, plan: Plan) -> None:
    """Refuses a user's splits where they would leak."""
    groupings = [] if sample.settings.group is None else [sample.unit_codes]
    if sample.crossed is not None:
        groupings = list(sample.crossed.T)
    if isinstance(plan, Partition) and not groupings and sample.times is None:
        return
    for split in range(plan.size):
        train, test = plan.train(split), plan.rows[plan.entries(split)]
        if not len(train) or not len(test):
            problem = "has no rows to train on, or none to test"
        elif np.isin(sample.cases[test], sample.cases[train], kind="table").any():
            problem = "has a row on both sides"
        elif any(np.isin(own[test], own[train], kind="table").any() for own in groupings):
            problem = "has a group on both sides"
        elif sample.times is not None and sample.times[train].max() >= sample.times[test].min():
            problem = "trains on rows that are not earlier than those it tests"
        else:
            continue
        raise InputError(f"Split {split + 1} of {plan.size} {problem}.")
