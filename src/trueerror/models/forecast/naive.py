"""The forecasts to beat, series by series: the last value, and the value a season before."""

import numpy as np

from trueerror.data.arrays import Floats, Ints
from trueerror.data.past import observed
from trueerror.data.sample import Sample
from trueerror.splits.plans import Plan


def _targets(sample: Sample) -> Floats:
    """Times by series."""
    line = sample.source.timeline
    return np.asarray(line.grid(observed(sample), np.nan))[:-1].reshape(line.length, line.width)


def _origins(sample: Sample, plan: Plan) -> Ints:
    """Each entry's. A plan without any is of training rows, and knows them all."""
    if plan.origins is None:
        return np.full(len(plan.rows), sample.steps.max())
    return plan.origins[plan.split]


def naive_values(sample: Sample, plan: Plan, season: int = 1) -> Floats:
    """For each entry, its series' latest value up to the origin that is a whole number of seasons
    before it. NaN if there is none."""
    line, targets, ids = sample.source.timeline, _targets(sample), sample.ids[plan.rows]
    latest = np.where(np.isnan(targets), -1, np.arange(line.length)[:, None])
    for phase in range(min(season, line.length)):
        np.maximum.accumulate(latest[phase::season], axis=0, out=latest[phase::season])
    origins, series = _origins(sample, plan), line.series[ids]
    before = origins - (origins - line.steps[ids]) % season
    steps = np.where(before >= 0, latest[before.clip(0), series], -1)
    return np.where(steps >= 0, targets[steps, series], np.nan)


def naive_scales(sample: Sample, plan: Plan) -> Floats:
    """What the MASE divides each entry's error by: its series' mean absolute change over a season,
    up to the origin (Hyndman and Koehler, 2006). Zero if it has not yet changed."""
    line, targets, season = sample.source.timeline, _targets(sample), sample.settings.season or 1
    changes = np.full_like(targets, np.nan)
    changes[season:] = np.abs(targets[season:] - targets[:-season])
    means = np.nancumsum(changes, axis=0) / np.maximum(np.cumsum(~np.isnan(changes), axis=0), 1)
    return np.asarray(means[_origins(sample, plan), line.series[sample.ids[plan.rows]]])
