"""Plans that train on the past of an origin and test what follows it."""

from functools import cached_property

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, present, ranges, renumber, totals
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.splits.draws import shuffled_folds
from trueerror.splits.plans import Crossed, Plan

GROUP_FOLDS_IN_TIME = 5


class Windows(Plan):
    """Split k trains on the rows of the `window` times up to `origins[k]`. `times` rise."""

    is_structured = True

    def __init__(self, times: Ints, origins: Ints, rows: Ints, split: Ints, window: int) -> None:
        self.length, self.size, self.rows, self.split = len(times), len(origins), rows, split
        self.origins, self._times = origins, times
        self.firsts = np.searchsorted(times, origins - window, side="right")
        self.stops = np.searchsorted(times, origins, side="right")

    def counts(self, splits: Ints) -> Floats:
        rows = np.arange(self.length)
        return 1.0 * ((self.firsts[splits, None] <= rows) & (rows < self.stops[splits, None]))

    def train(self, split: int) -> Ints:
        return np.arange(self.firsts[split], self.stops[split])

    def training_sums(self, values: Floats) -> Floats:
        # Differences of a running sum would lose a window of small values after large ones.
        edges = np.column_stack([self.firsts, self.stops]).ravel()
        return np.add.reduceat(np.append(values, 0), edges)[::2] * (self.firsts < self.stops)

    def pairing(self) -> tuple[Ints, Ints]:
        # Successive fits share nearly all their rows, so their predictions are on one scale.
        return np.zeros_like(self.rows), self._times[self.rows]

    @property
    def distinct_rows(self) -> Ints:
        is_tested = np.zeros(self.length, dtype=bool)
        is_tested[self.rows] = True
        return np.flatnonzero(is_tested)


class Prefixes(Windows):
    """Each split trains on all that the one before it did, and more."""

    @cached_property
    def joins(self) -> Ints:
        """The first split to train on each row."""
        return np.repeat(np.arange(self.size + 1), np.diff([0, *self.stops, self.length]))

    def joining(self, first: int, stop: int) -> Ints:
        return np.arange(self.stops[first - 1] if first else 0, self.stops[stop - 1])

    def training_sums(self, values: Floats) -> Floats:
        return np.cumsum(totals(self.joins, values, self.size + 1))[:-1]

    def lacks_level(self, codes: Ints) -> Bools:
        first = np.full(codes.max() + 1, self.size)
        np.minimum.at(first, codes, self.joins)
        return np.arange(self.size) < first.max()


def following(times: Ints, origins: Ints, horizon: int, gap: int) -> tuple[Ints, Ints]:
    """The rows of the `horizon` times that come `gap` after each origin, and whose they are."""
    firsts, stops = (np.searchsorted(times, origins + gap + k, side="right") for k in (0, horizon))
    return ranges(firsts, stops), np.repeat(np.arange(len(origins)), stops - firsts)


def from_origins(
    sample: Sample, times: Ints, origins: Ints, rows: Ints, split: Ints, window: int | None = None
) -> Plan:
    """Origins that test no row are left out. With groups, those tested are new ones too."""
    if len(used := present(split)) < len(origins):
        origins, split = origins[used], renumber(split)
    kind = Prefixes if window is None else Windows
    plan = kind(times, origins, rows, split, window or int(times[-1]) + 1)
    if sample.groups is None:
        return plan
    folds = shuffled_folds(sample, min(GROUP_FOLDS_IN_TIME, sample.units))
    return Crossed(plan, folds, sample.groups)


def forward(sample: Sample, start: int, horizon: int, gap: int) -> Plan:
    """Train on the sample's first `start` times, skip `gap`, test `horizon`; then move on by
    `horizon`. For an estimator's own splits, which see its columns as they are."""
    times = sample.times
    assert times is not None
    origins = np.arange(start - 1, times[-1] - gap, horizon)
    if not len(origins):
        raise InputError(
            f"Too few times to train on {start:,} and skip {gap:,}: there are {times[-1] + 1:,}."
        )
    plan = from_origins(sample, times, origins, *following(times, origins, horizon, gap))
    plan.origins = None  # they are not in the input's times
    return plan
