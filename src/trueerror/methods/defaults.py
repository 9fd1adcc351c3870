"""Which method gives the headline, and which stand beside it. Only the data's shape decides."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil, inf

from trueerror.data.past import own_lags
from trueerror.methods.bootstrap import LABELS, Bootstrap
from trueerror.methods.forward import Forward, ThinnedForward, one_step
from trueerror.methods.method import Method, MethodResult
from trueerror.methods.validation import (
    USUAL_FOLDS,
    ApproximateLeaveOneOut,
    CrossValidation,
    Holdout,
    LeaveOneOut,
    Training,
    most_folds,
    needs_pairs,
)
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine
from trueerror.splits.draws import each_unit
from trueerror.splits.plans import Plan

_INNER_FOLDS = 5
_INNER_ORIGINS = 20
_REPEATS = {"quick": 1, "standard": 5, "thorough": 20}
# The numbers that all fits together may work on: rows for a GLM, else a Gram matrix each.
_CELLS = {"quick": 1e6, "standard": 1e7, "thorough": 4e8}
_LINEAR_REFITS = {"quick": 10, "standard": 1_000, "thorough": 20_000}
_ORIGINS = {"quick": 10, "standard": 50, "thorough": 500}
_CROSSED_FITS = {"quick": 9, "standard": 25, "thorough": 100}
_BY_ALGEBRA = 20  # times as many
_MANY_TIMES = 1_000
_FEW_ROWS = 5_000  # up to these, more shuffles cost a fast engine little
_MANY_ROWS = 50_000  # beyond these, one more shuffle or a bootstrap tells nothing new
_CLINICAL_WORK = 3e7
_BOOTSTRAP_WORK = 3e8  # rows times squared columns


def headline_method(engine: Engine, metric: Metric) -> tuple[Method, str]:
    """The method, and the reason for it."""
    sample, effort = engine.sample, engine.sample.settings.effort
    pooled = not metric.pairwise
    if sample.times is not None:
        return _forward(engine), "the rows are in time order, and it never looks ahead"
    if sample.crossed is not None:
        return _crossed(engine), "a tested row must share no group with the training rows"
    if metric.as_mean() or metric.direction is None:
        if engine.is_parametric and is_cheap(engine, each_unit(sample)):
            return LeaveOneOut(), "each of its fits is nearly the final one"
        if engine.approximates_loo and sample.groups is None:
            return ApproximateLeaveOneOut(), "with this many rows it is all but exact"
    folds, repeats = most_folds(sample, metric, USUAL_FOLDS), _REPEATS[effort]
    if engine.fast and len(sample) <= _FEW_ROWS:
        repeats *= 4
    elif len(sample) > _MANY_ROWS and effort != "thorough":
        repeats = min(repeats, 2)
    repeats = max(repeats, 1 + engine.fast)
    repeats = 1 if folds == sample.units else repeats
    if not pooled and needs_pairs(sample, folds):
        return CrossValidation(folds), "leaving out two folds at a time pairs rows of unseen groups"
    if not pooled:
        return CrossValidation(folds, repeats), f"the {metric.label} needs test sets of many rows"
    if engine.model.selects:
        return CrossValidation(folds, repeats), "it repeats the choice within every training set"
    if not metric.as_mean():
        return CrossValidation(folds, repeats), f"the {metric.label} is of whole sets of rows"
    return CrossValidation(folds, repeats), "the model must be refitted for each split"


def _crossed(engine: Engine) -> CrossValidation:
    """Every fold of one grouping meets every fold of the others, so the fits soon multiply."""
    sample = engine.sample
    assert sample.crossed is not None
    folds = round(_CROSSED_FITS[sample.settings.effort] ** (1 / sample.crossed.shape[1]))
    return CrossValidation(max(min(max(folds, 3), sample.units), 2))


def _forward(engine: Engine) -> Forward:
    """The data decide the horizon. Effort decides only from how many origins it is tested."""
    sample, effort = engine.sample, engine.sample.settings.effort
    assert sample.times is not None
    times = int(sample.times.max()) + 1
    tested = ceil(times / 2)
    reads_past = bool(own_lags(sample))
    if sample.groups is not None:
        blocks = Forward(horizon=ceil(tested / USUAL_FOLDS))
        return one_step(sample, _ORIGINS[effort]) if reads_past else blocks
    by_algebra = engine.is_parametric and engine.fast
    # One row of classes says too little for a step at a time to be worth a refit.
    stepwise = by_algebra or reads_past or (times <= _MANY_TIMES and not sample.response.classes)
    every = Forward(horizon=1 if stepwise else ceil(tested / _ORIGINS["standard"]))
    origins = _ORIGINS[effort] * (_BY_ALGEBRA if by_algebra else 1)
    if ceil(tested / every.horizon) <= origins or is_cheap(engine, every.plans(sample)[0]):
        return every
    return ThinnedForward(horizon=every.horizon, origins=origins)


def run_headline(method: Method, engine: Engine, metrics: Sequence[Metric]) -> MethodResult:
    """A method that the user names is the textbook's. The default also mends what pooling the
    predictions of several fits does to a metric."""
    outcome, sample = method.run(engine, metrics), engine.sample
    for metric in metrics:
        if sample.times is None and (found := outcome.findings.get(metric.name)) is not None:
            pooled = partial(outcome.held_out[0].given, metric)
            bias = metric.pooling_bias(pooled, lambda: engine.training, sample.groups)
            ends = found.interval and (found.interval[0] - bias, found.interval[1] - bias)
            outcome.record(metric, replace(found, value=found.value - bias, interval=ends))
    return outcome


def shared_method(engines: Sequence[Engine], metric: Metric) -> Method:
    """For comparing models: the headline method of the one that can afford the fewest fits."""

    def thrift(method: Method) -> tuple[bool, bool, int, float]:
        exact = type(method) is LeaveOneOut
        horizon, origins = getattr(method, "horizon", 0), getattr(method, "origins", None) or inf
        return isinstance(method, CrossValidation), not exact, horizon, -origins

    methods = [headline_method(engine, metric)[0] for engine in engines]
    if any(own_lags(engine.sample) for engine in engines):  # one step ahead, for all
        fewest = (_ORIGINS[engines[0].sample.settings.effort] for m in methods if thrift(m)[2] > 1)
        methods = [m for m in methods if thrift(m)[2] == 1]
        methods += [one_step(engines[0].sample, origins) for origins in fewest]
    return max(methods, key=thrift)


def inner_method(engines: Sequence[Engine], metric: Metric) -> Method:
    """For a choice that is itself made within every fit."""
    sample = engines[0].sample
    if own_lags(sample):
        fast = all(engine.fast for engine in engines)
        return one_step(sample, _INNER_ORIGINS * (_BY_ALGEBRA if fast else 1))
    if sample.times is not None:
        return Forward(horizon=ceil((int(sample.times.max()) + 1) / 2 / _INNER_FOLDS))
    if sample.crossed is not None:
        return CrossValidation(min(3, sample.units))
    if not metric.pairwise and all(engine.fast and engine.uses_leverages for engine in engines):
        return LeaveOneOut()
    return CrossValidation(min(_INNER_FOLDS, sample.units))


def is_cheap(engine: Engine, plan: Plan) -> bool:
    cost, effort = engine.cost(plan), engine.sample.settings.effort
    most_refits = _LINEAR_REFITS[effort] if plan.length <= _MANY_ROWS else 0
    return cost.cells <= _CELLS[effort] and cost.refits <= most_refits


def affords_bootstrap(engine: Engine) -> bool:
    rows, width = len(engine.sample), engine.width
    if engine.sample.times is not None or engine.sample.settings.effort == "quick":
        return False
    if engine.sample.crossed is not None:
        return False
    if width is None or rows > _MANY_ROWS or rows * width * min(width, rows) > _BOOTSTRAP_WORK:
        return False
    y, fits = engine.sample.response, width if engine.model.selects else 1
    if (y.censored or len(y.classes) == 2) and rows * width**2 * fits <= _CLINICAL_WORK:
        return True  # journals ask for it, so it is worth some refits
    return engine.fast or is_cheap(engine, each_unit(engine.sample))


def side_methods(engine: Engine, headline: Method) -> Sequence[Method]:
    sample, effort = engine.sample, engine.sample.settings.effort
    if own_lags(sample):  # a holdout would be one long forecast, which answers another question
        return Training(), headline
    if sample.times is not None or sample.crossed is not None:
        return Training(), Holdout(), headline
    methods: list[Method] = [
        Training(),
        Holdout(),
        CrossValidation(min(USUAL_FOLDS, sample.units)),
        headline,
    ]
    if effort == "thorough" or affords_bootstrap(engine):
        methods += [Bootstrap(kind) for kind in LABELS]
    return methods
