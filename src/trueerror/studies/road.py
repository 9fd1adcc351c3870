"""The road that every study takes: prepare, split, predict, score, check; and again under a safer
split, where a check doubts the one given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from trueerror.checks.dependence import Suspicion
from trueerror.checks.suite import leak_cautions, suspicions
from trueerror.data.sample import Sample, Source
from trueerror.errors import Caution, Error
from trueerror.methods.defaults import headline_method, run_headline
from trueerror.methods.method import Method, MethodResult
from trueerror.methods.validation import Training
from trueerror.metrics.choice import MetricLike, metrics_for
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine, FitLog
from trueerror.results.estimate import Estimate
from trueerror.results.result import Provenance
from trueerror.studies.scope import as_given_rows, scope_of
from trueerror.studies.setup import engine_for, estimate_of, provenance_of


class Evaluation(Protocol):
    """Models by name, scored on the same rows by one method."""

    @property
    def sample(self) -> Sample: ...
    @property
    def engines(self) -> Mapping[str, Engine]: ...
    @property
    def metric(self) -> Metric: ...
    @property
    def method(self) -> Method: ...
    @property
    def outcomes(self) -> Mapping[str, MethodResult]: ...
    @property
    def best(self) -> str: ...


class SingleEvaluation:
    """One model, by the `lead` method or else the default for the first of its metrics. Only that
    one is scored, unless they are wanted `in_full`."""

    best = ""

    def __init__(
        self,
        model: Any,
        wanted: Sequence[MetricLike],
        source: Source,
        lead: Method | None = None,
        in_full: bool = False,
    ) -> None:
        self.engine = engine_for(model, source)
        self.sample, self.metrics = self.engine.sample, metrics_for(self.engine.sample, wanted)
        self.metrics, self.metric = self.metrics if in_full else self.metrics[:1], self.metrics[0]
        self.method, self.reason = (
            (lead, "it was asked for") if lead else headline_method(self.engine, self.metric)
        )
        self.outcome = run_headline(self.method, self.engine, self.metrics)
        self.engines, self.outcomes = {self.best: self.engine}, {self.best: self.outcome}


E = TypeVar("E", bound=Evaluation)


@dataclass(frozen=True)
class Checked(Generic[E]):
    """`leading` gives the headline. It is `given`, unless a safer split took its place."""

    given: E
    leading: E
    cautions: tuple[Caution, ...]
    safer: tuple[Estimate, ...] = ()
    heeded: Suspicion | None = None

    @property
    def as_given(self) -> Estimate | None:
        return None if self.heeded is None else _estimate(self.given, self.leading.best)

    def provenance(self, sample: Sample | None = None, method: Method | None = None) -> Provenance:
        """Of the leading evaluation, or of a study that has its own `sample` and `method`."""
        leading, heeded = self.leading, self.heeded
        if sample is None:
            sample, method = leading.sample, leading.method
        model = leading.engines[leading.best].model
        scope = scope_of(sample, model, method, heeded.column if heeded else None)
        if heeded is not None and self.as_given is not None:
            other = as_given_rows(heeded), self.as_given.value, heeded.caution.remedy
            scope = replace(scope, as_given=other)
        return provenance_of(sample, scope)


def checked(evaluate: Callable[[Source], E], source: Source, obeyed: bool = False) -> Checked[E]:
    """`obeyed` if the user named the method, which no check may then overrule."""
    given = evaluate(source)
    cautions, safer = leak_cautions(given.sample, given.engines), []
    held_out = given.outcomes[given.best].held_out[0]
    for suspicion in suspicions(given.sample, given.engines, held_out):
        other = None if obeyed else _under(suspicion, evaluate, given, source)
        cautions.append(suspicion.caution)
        if other is None:
            continue
        safer.append(replace(_estimate(other, other.best), method=_described(suspicion)))
        if suspicion.binding and _is_flattered(given, other):
            cautions[-1] = _heeded(suspicion, safer[-1], given, other.best)
            return Checked(given, other, tuple(cautions), (safer[-1],), suspicion)
        figure = f"By {safer[-1].method}, the {given.metric.label} is {safer[-1].worded}."
        cautions[-1] = replace(cautions[-1], message=f"{cautions[-1].message} {figure}")
    return Checked(given, given, tuple(cautions), tuple(safer))


def checked_engine(
    model: Any, wanted: Sequence[MetricLike], source: Source
) -> tuple[Engine, tuple[Caution, ...], Callable[[Sample, Method | None], Provenance]]:
    """For a study with splits of its own: its engine, the cautions, and what gives its provenance.
    The fit to all rows shows whether there is any cause to take the whole road."""
    engine = engine_for(model, source)
    sample, engines, training = engine.sample, {"": engine}, Training()
    with suppress(Error):  # the study may manage with fewer rows, or else will say what is wrong
        fitted = training.held_out(engine, training.plans(sample)[0], FitLog())
        if any(suspicions(sample, engines, fitted)):
            road = checked(partial(SingleEvaluation, model, wanted), source)
            return road.leading.engine, road.cautions, road.provenance
    cautions = tuple(leak_cautions(sample, engines))
    return (
        engine,
        cautions,
        lambda own, method: provenance_of(own, scope_of(own, engine.model, method)),
    )


def _at(source: Source, effort: str) -> Source:
    return replace(source, settings=replace(source.settings, effort=effort))


def _under(
    suspicion: Suspicion, evaluate: Callable[[Source], E], given: E, source: Source
) -> E | None:
    if not suspicion.binding and not all(engine.fast for engine in given.engines.values()):
        source = _at(source, "quick")  # within the budget of fits
    for role in _roles(suspicion, given.sample):
        with suppress(Error):  # at worst the caution stands without its figure
            settings = replace(source.settings, **{suspicion.role: role})
            found = evaluate(replace(source, settings=settings))
            _estimate(found, found.best)
            return found
    return None


def _roles(suspicion: Suspicion, sample: Sample) -> Iterator[Any]:
    """The column by name, as the user would pass it. That takes it from the predictors, which a
    pipeline may not allow; then, its codes."""
    table = sample.source.table
    if suspicion.column is not None and suspicion.column in table:
        yield suspicion.column
    # Rows that the column's gaps had cost are dropped again, so their code does not matter.
    codes = np.zeros(table.length, dtype=np.intp)
    codes[sample.ids] = suspicion.codes
    yield codes


def _estimate(evaluation: Evaluation, name: str) -> Estimate:
    return estimate_of(evaluation.engines[name], evaluation.outcomes[name], evaluation.metric)


def _is_flattered(given: Evaluation, safer: Evaluation) -> bool:
    """Whether some model's error under the safer split lies beyond its interval. The allowance
    for unseen rows is left out, as both splits lack the same ones."""
    metric = given.metric
    for name, outcome in given.outcomes.items():
        own, other = outcome.finding(metric), safer.outcomes[name].finding(metric)
        if metric.direction is None:  # it has no interval to pass, so the safer split is kept
            return True
        high = own.seen_high or max(map(metric.loss_of, own.interval or [own.value]))
        if metric.loss_of(other.value) > high:
            return True
    return False


def _described(suspicion: Suspicion) -> str:
    if suspicion.role == "time":
        return "splits in time order"
    return f"splits keeping each {suspicion.column or 'group'} whole"


def _heeded(suspicion: Suspicion, safer: Estimate, given: Evaluation, best: str) -> Caution:
    message = (
        f"{suspicion.caution.message} So the result is by {safer.method}: {safer.worded}. On "
        f"{as_given_rows(suspicion)} it is {_estimate(given, best).worded}"
    )
    if given.best != best:
        message += f", and {given.best!r} scores best, with {_estimate(given, given.best).worded}"
    return replace(suspicion.caution, message=f"{message}.")
