"""Error against the number of training rows."""

from collections.abc import Iterable
from math import ceil
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from trueerror.data.arrays import Ints
from trueerror.data.sample import Sample
from trueerror.data.settings import Options, require_count
from trueerror.errors import InputError
from trueerror.methods.method import HeldOut
from trueerror.methods.scoring import score_held_out
from trueerror.methods.validation import CrossValidation, Forward
from trueerror.metrics.catalogue import MetricLike, metrics_for
from trueerror.models.protocol import Facts
from trueerror.results.curves import LearningCurve
from trueerror.splits.plans import Listed
from trueerror.studies.setup import (
    data_cautions,
    distinct,
    engine_for,
    fit_cautions,
    provenance_of,
    source_of,
)

_POINTS = 6
_FOLDS = 10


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
    engine = engine_for(model, source_of(data, target, options, wanted))
    sample, facts = engine.sample, Facts()
    chosen = metrics_for(sample.target, wanted)[0]
    given = None if sizes is None else list(sizes)
    largest = max((size for size in given or () if isinstance(size, Integral)), default=0)
    method = _method(sample, int(largest))
    plan = method.plans(sample)[0]
    tests = [plan.rows[plan.entries(split)] for split in range(plan.size)]
    trains = [_in_order_of_use(sample, plan.train(split), split) for split in range(plan.size)]
    width = (
        engine.problem.centred.width
        if hasattr(engine, "problem") and not engine.problem.objective.ridge
        else 0
    )
    counts, values = _counts(given, min(map(len, trains)), width), []
    for count in counts:
        used = [np.sort(train[:count]) for train in trains]
        # One fit a split predicts its test rows and then its own.
        both = Listed(
            len(sample),
            [(own, np.concatenate([test, own])) for own, test in zip(used, tests, strict=True)],
        )
        predictions = engine.held_out(both, facts)
        is_test = np.concatenate([np.arange(len(test) + count) < len(test) for test in tests])
        parts = ((tests, is_test), (used, ~is_test))
        held = [
            HeldOut(Listed(len(sample), list(zip(used, rows, strict=True))), predictions[which])
            for rows, which in parts
        ]
        values.append([score_held_out(chosen, sample, [each]).value for each in held])
    if not np.isfinite(values).all():
        raise InputError(
            f"There is no {chosen.label} at some size: "
            f"{getattr(chosen, 'undefined', 'it is not finite')}."
        )
    return LearningCurve(
        model=repr(engine.model),
        sizes=tuple(counts),
        values=tuple(unseen for unseen, _ in values),
        training=tuple(own for _, own in values),
        metric=chosen.name,
        metric_label=chosen.label,
        method=method.label(sample),
        cautions=distinct([*data_cautions(engine), *fit_cautions(facts, "the learning curve")]),
        provenance=provenance_of(sample),
    )


def _method(sample: Sample, largest: int) -> CrossValidation | Forward:
    if sample.times is not None:
        return Forward(0.75, ceil((int(sample.times.max()) + 1) / 4 / _FOLDS))
    needed = ceil(len(sample) / max(len(sample) - largest, 1)) + 1 if largest < len(sample) else 0
    return CrossValidation(min(max(_FOLDS, needed), sample.units, 100))


def _in_order_of_use(sample: Sample, train: Ints, split: int) -> Ints:
    """The latest rows first; or whole groups at random; or rows at random, evenly from each
    class."""
    if sample.times is not None:
        return train[::-1]
    places = sample.settings.random(f"sizes {split}").permutation(sample.units).astype(float)
    if sample.groups is not None:
        return train[np.argsort(places[sample.groups[train]], kind="stable")]
    for code in range(len(sample.target.classes)):
        members = train[sample.y[train] == code]
        places[members] = np.argsort(np.argsort(places[members])) / len(members)
    return train[np.argsort(places[train], kind="stable")]


def _counts(given: list[float] | None, most: int, width: int) -> list[int]:
    if given is None:
        least = min(max(most // 10, 2 * width + 2, 10), most)
        return np.unique(np.linspace(least, most, _POINTS).round().astype(int)).tolist()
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
