"""How wrong one prediction will be, from the sizes of held-out errors."""

from math import ceil

import numpy as np

from trueerror.data.arrays import Floats, Ints, totals
from trueerror.data.sample import Sample
from trueerror.inference.held_out import HeldOut

_ROWS_A_STRETCH = 1 / 3  # as a power of their number


def rank_for(sample: Sample, rows: Ints, errors: Floats, level: float) -> int | None:
    """The place, from 0, of the error that a new one stays within with this chance: the
    ⌈level (n + 1)⌉-th. Rows that are alike count as fewer. None if there are too few."""
    count, effective = len(errors), float(len(errors))
    if sample.groups is not None or sample.times is not None:
        units = sample.unit_codes[rows]
        if sample.groups is None:
            units = np.arange(count) // ceil(count**_ROWS_A_STRETCH)
        beyond = 1.0 * (errors > np.quantile(errors, 0.5 + (level - 0.5) / 2))
        beyond -= beyond.mean()
        design_effect = np.square(totals(units, beyond)).sum() / (beyond @ beyond or 1)
        effective = count / max(design_effect, 1)
    rank = ceil(level * (1 + 1 / effective) * count - 1e-9)
    return rank - 1 if rank <= count else None


def error_bound(held_out: HeldOut, level: float) -> float | None:
    errors = np.abs(held_out.actual.values - held_out.predictions.scores)
    rank = rank_for(held_out.sample, held_out.plan.rows, errors, level)
    return None if rank is None else float(np.partition(errors, rank)[rank])


def upper_ends(centres: Floats, split: Ints, errors: Floats, rank: int) -> Floats:
    """Jackknife+ or CV+ (Barber, Candès, Ramdas and Tibshirani, 2021): for each new row, that place
    among the sums of a held-out error and the prediction of the fit that made it.

    `centres` are splits by new rows. Most errors are too small or too large to be at that place
    however far their fit strays, and are only counted.
    """
    middle = centres.mean(axis=0)
    strays = centres - middle
    least, most = errors + strays.min(axis=1)[split], errors + strays.max(axis=1)[split]
    below = most < np.partition(least, rank)[rank]
    near = np.flatnonzero(~below & (least <= np.partition(most, rank)[rank]))
    place = rank - int(below.sum())
    return middle + np.partition(strays[split[near]].T + errors[near], place)[:, place]
