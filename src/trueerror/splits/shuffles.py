"""Shuffles that break the target's tie to the predictors, and keep its ties to groups and time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trueerror.data.arrays import Ints, stable_order
from trueerror.data.sample import Parts, Sample
from trueerror.errors import InputError


def shuffles(sample: Sample, count: int, random: np.random.Generator) -> Ints:
    """For each shuffle and row, the row whose target it gets."""
    if sample.crossed is not None:
        raise InputError("No shuffle of the target keeps crossed groups whole. Pass one group.")
    rows = np.arange(len(sample))
    if sample.times is not None:
        return _rotations(sample, count, random)
    if sample.groups is None:
        orders = np.tile(rows, (count, 1))
        return random.permuted(orders, axis=1, out=orders)
    groups, units = sample.groups, np.arange(sample.units)
    if not sample.varies_in_groups:
        first = np.unique(groups, return_index=True)[1]
        return first[random.permuted(np.tile(units, (count, 1)), axis=1)][:, groups]
    sizes = np.bincount(groups)[groups]
    places = stable_order(sizes * sample.units + groups)
    orders = np.empty((count, len(rows)), dtype=np.intp)
    for order in orders:
        order[places] = np.lexsort(
            (random.random(len(rows)), random.permutation(units)[groups], sizes)
        )
    return orders


def _rotations(sample: Sample, count: int, random: np.random.Generator) -> Ints:
    """Staying put is one of them. Without it, few times would give a p-value far too small."""
    assert sample.times is not None
    rows, starts = np.arange(len(sample)), np.flatnonzero(np.diff(sample.times, prepend=-1))
    # Groups take the same order at each time, so that in a full panel each keeps its own series.
    places = rows if sample.groups is None else np.lexsort((sample.groups, sample.times))
    orders = np.empty((count, len(rows)), dtype=np.intp)
    orders[:, places] = places[(rows + random.choice(starts, count)[:, None]) % len(rows)]
    return orders


def keeps_group_means(sample: Sample) -> bool:
    """Whether most groups keep their own targets in every shuffle."""
    if sample.groups is None:
        return False
    if sample.times is not None:  # a panel, if the usual group is there at most times
        times = int(sample.times.max()) + 1
        visits = np.bincount(pd.unique(sample.groups * times + sample.times) // times)
        return bool(np.median(visits) > times / 2)
    sizes = np.bincount(sample.groups)
    alone = np.bincount(sizes)[sizes] == 1
    return bool(alone.mean() > 0.5) and sample.varies_in_groups


def scheme(sample: Sample) -> str:
    if sample.times is not None:
        return "rotated in time"
    if sample.groups is None:
        return "shuffled at random"
    if not sample.varies_in_groups:
        return "shuffled among groups"
    return "exchanged among groups of equal size, and shuffled within each"


def shuffled(sample: Sample, order: Ints) -> Sample:
    """A row's weight and offset belong to its target, and move with it."""
    x = sample.x
    if isinstance(x, Parts):
        x = Parts(shuffled(part, order) for part in x)
    weights, offset = (
        None if values is None else values[order]
        for values in (sample.prior_weights, sample.offset)
    )
    response = sample.response.take(order)
    return replace(sample, x=x, response=response, prior_weights=weights, offset=offset)
