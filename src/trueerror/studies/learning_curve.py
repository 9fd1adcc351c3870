"""Error against the number of training rows."""

from collections.abc import Iterable
from functools import partial
from math import ceil
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from trueerror.data.arrays import Bools, Ints, stable_order
from trueerror.data.past import own_lags
from trueerror.data.sample import Sample
from trueerror.data.settings import Options, require_count
from trueerror.errors import Caution, Error, InputError
from trueerror.inference.held_out import HeldOut
from trueerror.inference.scoring import score_held_out
from trueerror.methods.forward import Forward, one_step
from trueerror.methods.validation import CrossValidation
from trueerror.metrics.choice import MetricLike, metrics_for
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine, FitLog
from trueerror.models.baseline import baseline_of
from trueerror.results.learning_curve import LearningCurve
from trueerror.splits.plans import Listed, Plan
from trueerror.studies.road import checked_engine
from trueerror.studies.setup import (
    data_cautions,
    distinct,
    fit_cautions,
    source_of,
)

_POINTS = 6
_FOLDS = 10
_ORIGINS = 50


def learning_curve(
    model: Any,
    data: Any,
    target: Any = None,
    *,
    sizes: Iterable[float] | None = None,
    metric: MetricLike | None = None,
    **options: Unpack[Options],
) -> LearningCurve:
    """Scores the model trained on each of `sizes`: counts of rows, or shares of the most
    possible."""
    wanted = [] if metric is None else [metric]
    engine, checks, provenance = checked_engine(
        model, wanted, source_of(data, target, options, wanted)
    )
    sample, log = engine.sample, FitLog()
    chosen = metrics_for(sample, wanted)[0]
    given = None if sizes is None else list(sizes if isinstance(sizes, Iterable) else [sizes])
    largest = max((size for size in given or () if isinstance(size, Integral)), default=0)
    method = _method(sample, int(largest))
    plan = (method.pair_plan(engine) if chosen.pairwise else None) or method.plans(sample)[0]
    trains = [_in_order_of_use(sample, plan.train(split), split) for split in range(plan.size)]
    most = min(map(len, trains))
    scores, cautions = {}, [*checks, *data_cautions(engine)]
    for count in _default_counts(engine, most) if given is None else _counts(given, most):
        try:
            used = [np.sort(train[:count]) for train in trains]
            scores[count] = _scores(engine, chosen, used, plan, log)
        except Error as error:
            message = f"With {count:,} training rows: {error}"
            if given is not None or count == most:
                raise type(error)(message) from error
            cautions.append(Caution("size_left_out", f"Some sizes were left out. {message}"))
    return LearningCurve(
        model=repr(engine.model),
        sizes=tuple(scores),
        values=tuple(unseen for unseen, _ in scores.values()),
        training=tuple(own for _, own in scores.values()),
        metric=chosen.name,
        metric_label=chosen.label,
        metric_heading=chosen.heading,
        method=method.label(sample),
        cautions=distinct([*cautions, *fit_cautions(log, "the learning curve")]),
        provenance=provenance(sample, method),
    )


def _scores(
    engine: Engine, metric: Metric, trains: list[Ints], splits: Plan, log: FitLog
) -> tuple[float, float]:
    """On the test rows and on the training rows, from one fit a split."""
    sample, entries = engine.sample, [splits.entries(split) for split in range(splits.size)]
    tests, pairing = [splits.rows[each] for each in entries], splits.pairing()
    if pairing is not None:
        pairing = pairing[0][np.concatenate(entries)], pairing[1][np.concatenate(entries)]

    def plan(tested: list[Ints]) -> Listed:
        own = pairing if tested is tests else None
        return Listed(len(sample), list(zip(trains, tested, strict=True)), own, splits.origins)

    both = [np.concatenate(pair) for pair in zip(tests, trains, strict=True)]
    predictions = engine.held_out(plan(both), log)
    is_test = np.concatenate([np.arange(len(test) + len(trains[0])) < len(test) for test in tests])

    def value(tested: Listed, entries: Bools) -> float:
        baseline = partial(baseline_of(engine).held_out, tested, FitLog())
        return score_held_out(
            metric, [HeldOut(sample, tested, predictions[entries], baseline)]
        ).value

    unseen, own = value(plan(tests), is_test), value(plan(trains), ~is_test)
    if not np.isfinite([unseen, own]).all():
        raise InputError(f"There is no {metric.label}: {metric.undefined}.")
    return unseen, own


def _method(sample: Sample, largest: int) -> CrossValidation | Forward:
    if own_lags(sample):
        return one_step(sample, _ORIGINS, 0.75)
    if sample.times is not None:
        return Forward(0.75, ceil((int(sample.times.max()) + 1) / 4 / _FOLDS))
    needed = ceil(len(sample) / max(len(sample) - largest, 1)) + 1 if largest < len(sample) else 0
    return CrossValidation(min(max(_FOLDS, needed), sample.units, 100))


def _in_order_of_use(sample: Sample, train: Ints, split: int) -> Ints:
    """The latest rows first; or whole groups at random; or rows at random, evenly from each
    class."""
    if sample.times is not None:
        return train[::-1]
    ranks = sample.settings.random(f"sizes {split}").permutation(sample.units)
    if sample.groups is not None:
        return train[stable_order(ranks[sample.groups[train]])]
    by_rank = np.full(len(sample), -1)
    by_rank[ranks[train]] = train
    shuffled, places = by_rank[by_rank >= 0], np.empty(len(sample))
    for code in range(len(sample.response.classes)):
        members = shuffled[sample.y[shuffled] == code]
        places[members] = np.arange(len(members)) / len(members)
    return train[np.argsort(places[train], kind="stable")] if sample.response.classes else shuffled


def _default_counts(engine: Engine, most: int) -> list[int]:
    least = max(most // 10, 10, engine.least_rows)
    counts = np.linspace(min(least, ceil(0.75 * most)), most, _POINTS)
    return np.unique(counts.round().astype(int)).tolist()


def _counts(given: list[float], most: int) -> list[int]:
    counts = [
        ceil(size * most) if isinstance(size, float) and 0 < size <= 1 else size for size in given
    ]
    if not counts:
        raise InputError("sizes is empty.")
    for count in counts:
        require_count("A size", count, least=2)
    if max(counts) > most:
        raise InputError(
            f"A size of {max(counts):,} leaves no rows to test on. The most is {most:,}."
        )
    return sorted({int(count) for count in counts})
