"""How far ahead a plan tests, and which of its rows can be forecast from that far."""

import numpy as np

from trueerror.data.arrays import Bools, Ints
from trueerror.data.history import histories
from trueerror.data.past import hand_made_lags, own_lags
from trueerror.data.sample import Sample
from trueerror.display.numbers import counted
from trueerror.errors import InputError, listing
from trueerror.splits.plans import Listed, Plan


def steps_ahead(sample: Sample, plan: Plan) -> Ints | None:
    """For each entry of a plan that has origins."""
    return None if plan.origins is None else sample.steps[plan.rows] - plan.origins[plan.split]


def furthest(sample: Sample, rows: Ints, split: Ints, origins: Ints) -> int:
    """The most steps ahead. A split's rows are in time order, so its last tells."""
    lasts = np.append(np.flatnonzero(split[1:] != split[:-1]), -1)
    return int((sample.steps[rows[lasts]] - origins[split[lasts]]).max())


def within_reach(sample: Sample, rows: Ints, split: Ints, origins: Ints) -> Bools:
    """Which entries every model can forecast. Refuses a predictor that would carry the target from
    after an origin."""
    ahead = furthest(sample, rows, split, origins)
    lags = hand_made_lags(sample) if ahead > 1 else {}
    if early := {name: lag for name, lag in lags.items() if lag < ahead}:
        lag, target = min(early.values()), sample.response.name
        raise InputError(
            f"{listing(early)} {'is' if len(early) == 1 else 'are'} made from {target!r} as it was "
            f"{counted(lag, 'time')} before, which a forecast {ahead:,} steps ahead cannot know. "
            f"Write lag({target}, {lag}) in the formula, or use te.lagged(model, lags=[{lag}]): "
            "those feed on their own forecasts."
        )
    reached = np.ones(len(rows), dtype=bool)
    for history in histories(sample):
        if history.has_holes(int(origins.min())):
            reached &= history.reaches(sample.ids[rows], split, origins)
    if not reached.any():
        raise InputError("No row can be forecast that far ahead: the series have too many gaps.")
    return reached


def as_forecasts(sample: Sample, plan: Plan) -> Plan:
    """Any splits in time order. Each one's origin is just before the first row that follows its
    training rows."""
    if sample.times is None:
        return plan
    steps, trains = sample.steps, [plan.train(split) for split in range(plan.size)]
    lasts = [steps[train].max() for train in trains]
    origins = steps[np.searchsorted(steps, lasts, side="right")] - 1
    tests = [np.sort(plan.rows[plan.entries(split)]) for split in range(plan.size)]
    plan = Listed(len(sample), list(zip(trains, tests, strict=True)))
    reached = within_reach(sample, plan.rows, plan.split, origins)
    tests = [test[reached[plan.entries(split)]] for split, test in enumerate(tests)]
    kept = [split for split, test in enumerate(tests) if len(test)]
    found = Listed(len(sample), [(trains[k], tests[k]) for k in kept], origins=origins[kept])
    found.unreached = int((~reached).sum())
    return found


def refuse_own_lags(sample: Sample, reason: str, ahead: float = np.inf) -> None:
    """Those that a forecast so far `ahead` could not know."""
    if lags := [name for name, lag in own_lags(sample).items() if lag < ahead]:
        raise InputError(
            f"The model reads the target's own past, in {listing(lags)}. {reason} To test a "
            "forecast, use assess or compare, with lag() in the formula or te.lagged."
        )
