"""The checks that every study makes of its rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueerror.checks.dependence import Dependence, Suspicion
from trueerror.checks.leaks import leak_caution
from trueerror.data.arrays import Floats
from trueerror.data.censored import Censored
from trueerror.data.columns import Factor
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.follow_up import is_follow_up
from trueerror.data.past import own_lags
from trueerror.data.response import Binary, Response
from trueerror.data.sample import Sample
from trueerror.errors import Caution, listing
from trueerror.inference.held_out import HeldOut
from trueerror.metrics.survival.slope import martingale_residuals
from trueerror.models.base import Engine, Model
from trueerror.selection.candidates.shared_rows import formulas_of, response_of


def leak_cautions(sample: Sample, engines: Mapping[str, Engine]) -> list[Caution]:
    """Of several models, it names those that read the columns."""
    found = (leak_caution(each, own_lags(sample)) for each in _readings(sample))
    if (caution := next(filter(None, found), None)) is None:
        return []
    if len(engines) == 1:
        return [caution]
    read = {name: dict(predictor_columns(e.sample)).keys() for name, e in engines.items()}
    enough = all if "together" in caution.message else any
    leaking = [name for name in read if enough(column in read[name] for column in caution.columns)]
    if len(leaking) in (0, len(engines)):
        return [caution] if leaking else []
    return [replace(caution, message=f"In {listing(leaking)}: {caution.message}")]


def _readings(sample: Sample) -> list[Sample]:
    """A censored target can be given away by its event, or by the events' times."""
    if not isinstance(y := sample.response, Censored):
        return [sample]
    timed = replace(sample, response=Response(f"the time in {y.name}", y.times))
    events = replace(sample, response=Binary(y.name, y.values, (0, 1)))
    return [events, timed.take(np.flatnonzero(y.values))]


def suspicions(
    sample: Sample, engines: Mapping[str, Engine], held_out: HeldOut
) -> Iterator[Suspicion]:
    """Groups, and then a time, where the user has named neither. `held_out` is the best model's."""
    settings, errors = sample.settings, _errors(held_out)
    if settings.group is not None or settings.time is not None:
        return
    memorises = not all(engine.final.is_parametric for engine in engines.values())
    if not memorises and np.abs(errors).max() <= 1e-10 * sample.y.std():  # only rounding is left
        return
    # Copies are alike for a reason already known, so only the first of each is examined.
    originals = np.arange(len(sample))
    if sample.groups is not None or settings.counts is not None:
        copies = sample.ids if sample.groups is None else sample.groups
        _, first, codes = np.unique(copies, return_index=True, return_inverse=True)
        rows, originals = np.unique(first[codes], return_inverse=True)
        sample, errors = sample.take(rows), errors[rows]
    models = [engine.model for engine in engines.values()]
    response = next(filter(None, map(response_of, models)), None)
    dependence = Dependence(
        sample,
        errors,
        memorises=memorises,
        target_columns=(sample.response.name,) if response is None else response.columns,
        named={name for m in models for formula in formulas_of(m) for name in formula.columns},
    )
    groups = None if settings.ungrouped else dependence.groups()
    if groups is not None and not _has_random_intercept(groups, sample, models):
        yield replace(groups, codes=groups.codes[originals])
    # Later entrants are followed for less time, which is no drift.
    time = None if settings.unordered or sample.response.censored else dependence.time()
    if time is not None and is_follow_up(sample.source.table, time.column or "", sample.response):
        return
    if time is not None and (groups is None or time.binding or not _explains(groups, time)):
        yield replace(time, codes=time.codes[originals])


def _has_random_intercept(found: Suspicion, sample: Sample, models: Sequence[Model]) -> bool:
    """Whether these groups are a formula's `(1 | g)`, under whatever name."""
    named = {g.columns[0] for m in models for formula in formulas_of(m) for g in formula.grouping}
    columns = (column for name, column in predictor_columns(sample) if name in named)
    first = np.unique(found.codes, return_index=True)[1][found.codes]
    codes = (column.codes if isinstance(column, Factor) else column for column in columns)
    return any(
        (own == own[first]).all() and len(np.unique(own)) > found.codes.max() for own in codes
    )


def _explains(groups: Suspicion, time: Suspicion) -> bool:
    """Neighbouring rows are alike anyway where a group's rows lie together."""
    return time.column is not None or bool(np.mean(np.diff(groups.codes) == 0) > 0.25)


def _errors(held_out: HeldOut) -> Floats:
    y, p = held_out.actual, held_out.predictions
    if isinstance(y, Censored):
        return held_out.by_row(martingale_residuals(y, p))
    if p.kind in ("number", "probability") and not y.multiclass:
        return held_out.by_row(y.values - p.scores)
    return held_out.by_row((y.values != p.labels).astype(float))
