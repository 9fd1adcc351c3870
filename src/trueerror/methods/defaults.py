"""Which method gives the headline, and which stand beside it. Only the data's shape decides."""

from collections.abc import Sequence
from math import ceil

from trueerror.methods.bootstrap import LABELS, Bootstrap
from trueerror.methods.method import Method
from trueerror.methods.validation import (
    USUAL_FOLDS,
    ApproximateLeaveOneOut,
    CrossValidation,
    Forward,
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
_REPEATS = {"quick": 1, "standard": 5, "thorough": 20}
# The numbers that all fits together may work on: rows for a GLM, else a Gram matrix each.
_CELLS = {"quick": 1e6, "standard": 1e7, "thorough": 4e8}
_LINEAR_REFITS = {"quick": 10, "standard": 1_000, "thorough": 20_000}
_FEW_ROWS = 5_000  # up to these, more shuffles cost a fast engine little
_MANY_ROWS = 50_000  # beyond these, one more shuffle or a bootstrap tells nothing new
_BOOTSTRAP_WORK = 3e8  # rows times squared columns


def headline_method(engine: Engine, metric: Metric) -> tuple[Method, str]:
    """The method, and the reason for it."""
    sample, effort = engine.sample, engine.sample.settings.effort
    pooled = not metric.pairwise
    if sample.times is not None:
        tested = ceil((int(sample.times.max()) + 1) / 2)
        stepwise = sample.groups is None and _is_cheap(engine, Forward().plans(sample)[0])
        windows = USUAL_FOLDS * (_REPEATS[effort] if sample.groups is None else 1)
        forward = Forward(horizon=1 if stepwise else ceil(tested / windows))
        return forward, "the rows are in time order, and it never looks ahead"
    if metric.as_mean() or metric.direction is None:
        if engine.is_parametric and _is_cheap(engine, each_unit(sample)):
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
        return CrossValidation(folds, repeats), "its repeats show how far the fits move each other"
    return CrossValidation(folds, repeats), "the model must be refitted for each split"


def shared_method(engines: Sequence[Engine], metric: Metric) -> Method:
    """For comparing models: the headline method of the one that can afford the fewest fits."""

    def thrift(method: Method) -> tuple[bool, bool, int]:
        exact = type(method) is LeaveOneOut
        return isinstance(method, CrossValidation), not exact, getattr(method, "horizon", 0)

    return max((headline_method(engine, metric)[0] for engine in engines), key=thrift)


def inner_method(engines: Sequence[Engine]) -> Method:
    """For a choice that is itself made within every fit."""
    sample = engines[0].sample
    if sample.times is not None:
        return Forward(horizon=ceil((int(sample.times.max()) + 1) / 2 / _INNER_FOLDS))
    if all(engine.fast and engine.uses_leverages for engine in engines):
        return LeaveOneOut()
    return CrossValidation(min(_INNER_FOLDS, sample.units))


def _is_cheap(engine: Engine, plan: Plan) -> bool:
    cost, effort = engine.cost(plan), engine.sample.settings.effort
    most_refits = _LINEAR_REFITS[effort] if plan.length <= _MANY_ROWS else 0
    return cost.cells <= _CELLS[effort] and cost.refits <= most_refits


def _affords_bootstrap(engine: Engine) -> bool:
    rows, width = len(engine.sample), engine.width
    if width is None or rows > _MANY_ROWS or rows * width * min(width, rows) > _BOOTSTRAP_WORK:
        return False
    return engine.fast or _is_cheap(engine, each_unit(engine.sample))


def side_methods(engine: Engine, headline: Method) -> Sequence[Method]:
    sample, effort = engine.sample, engine.sample.settings.effort
    if sample.times is not None:
        return Training(), Holdout(), headline
    methods: list[Method] = [
        Training(),
        Holdout(),
        CrossValidation(min(USUAL_FOLDS, sample.units)),
        headline,
    ]
    if effort == "thorough" or (effort == "standard" and _affords_bootstrap(engine)):
        methods += [Bootstrap(kind) for kind in LABELS]
    return methods
