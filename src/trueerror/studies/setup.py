"""What every verb does first and last: an engine from its arguments, estimates from findings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.data.censored import Censored
from trueerror.data.copies import with_copies_together
from trueerror.data.fingerprint import fingerprint
from trueerror.data.sample import Sample, Source, some_rows
from trueerror.data.settings import Options, Settings
from trueerror.data.table import Table
from trueerror.display.numbers import counted
from trueerror.errors import Caution, InputError
from trueerror.inference.held_out import HeldOut
from trueerror.methods.method import Method, MethodResult
from trueerror.metrics.choice import MetricLike, horizons_of, reads_labels, refuse_idle_time
from trueerror.metrics.metric import Metric
from trueerror.models.adapt import as_model
from trueerror.models.base import Engine, FitLog
from trueerror.results.estimate import Estimate
from trueerror.results.predictions import PredictionTable, Repeat
from trueerror.results.result import Provenance
from trueerror.results.scope import Scope
from trueerror.splits.reach import steps_ahead

_FEW = 0.2
_EVENTS = {
    "separation": (
        "The predictors separate the outcomes in {}, so some coefficients are infinite and some "
        "predictions are as sure as can be.",
        "Use ridge, or fewer terms.",
    ),
    "missing_class": ("A class was absent from the training rows in {}.", "Merge rare classes."),
    "unfitted": ("The model could not be fitted in {}, which were left out.", ""),
}


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def source_of(
    data: Any, target: Any, options: Options, metrics: Sequence[MetricLike] = ()
) -> Source:
    table = data if isinstance(data, Table) else Table(data)
    settings = Settings.of(options)
    labelled = reads_labels(metrics) or settings.cache is not None  # for the next metric's sake
    return Source(table, target, settings, labelled, horizons_of(metrics))


def engine_for(model: Any, source: Source) -> Engine:
    adapted = as_model(model)
    sample = adapted.prepare(source)
    refuse_idle_time(sample)
    return adapted.engine(with_copies_together(sample))


def require_method(method: Any) -> Method:
    if not isinstance(method, Method):
        raise InputError(f"A method is an object such as te.CrossValidation(), not {method!r}.")
    return method


def estimate_of(engine: Engine, outcome: MethodResult, metric: Metric, *more: Caution) -> Estimate:
    finding = outcome.finding(metric)
    low, high = finding.interval or (None, None)
    of_fits = fit_cautions(outcome.log, outcome.label, len(engine.sample))
    cautions = distinct([*more, *of_fits, *finding.cautions])
    level = engine.sample.settings.level
    return Estimate(
        float(finding.value), low, high, metric.name, outcome.label, cautions, level, metric.heading
    )


def with_predictions(estimate: Estimate, repeats: Sequence[HeldOut]) -> Estimate:
    if not repeats:
        return estimate
    sample = repeats[0].sample
    parts = [
        Repeat(
            h.plan.rows,
            h.plan.split,
            h.predictions.scores,
            h.predictions.own_labels,
            steps_ahead(sample, h.plan),
        )
        for h in repeats
    ]
    table = PredictionTable(
        sample.ids, sample.y, sample.response.classes, sample.output == "label", parts
    )
    if isinstance(y := sample.response, Censored):
        table = replace(table, follow_up=y.times, risk_times=y.horizons)
    return replace(estimate, held_out=table)


def distinct(cautions: Iterable[Caution]) -> tuple[Caution, ...]:
    """The first caution of each code."""
    first: dict[str, Caution] = {}
    for caution in cautions:
        first.setdefault(caution.code, caution)
    return tuple(first.values())


def fit_cautions(log: FitLog, label: str, length: float = np.inf) -> list[Caution]:
    """Quiet where they touch few of the fits, or of the `length` rows."""
    cautions = []
    for code, (message, remedy) in _EVENTS.items():
        if count := log.events[code]:
            some = f"{count:,} of the {log.fits:,} fits" if log.fits > 1 else "the fit"
            where = f"{some} of {label}"
            cause = f" {log.failure}" * (code == "unfitted")
            quiet = count <= _FEW * log.fits
            cautions.append(Caution(code, message.format(where) + cause, remedy, quiet=quiet))
    if log.unseen:
        message = (
            f"In {label}, {counted(len(log.unseen), 'row')} had a level that the training rows "
            "lacked, and got the average effect."
        )
        rows = some_rows(np.array(sorted(log.unseen)))
        quiet = len(log.unseen) <= _FEW * length
        cautions.append(Caution("unseen_level", message, "Merge rare levels.", (), rows, quiet))
    return cautions


def data_cautions(engine: Engine) -> list[Caution]:
    """What was dropped, and what the fit on all rows met."""
    return [*engine.sample.cautions, *engine.cautions(), *engine.uncached]


def provenance_of(sample: Sample, scope: Scope) -> Provenance:
    source = sample.source
    return Provenance(
        sample.settings.seed,
        source.length,
        len(sample),
        fingerprint(sample),
        source.table.source,
        scope,
    )
