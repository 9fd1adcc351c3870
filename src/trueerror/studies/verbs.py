"""The verbs that give one thing: an estimate, the criteria, the fitted model."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from trueerror.checks.losses import loss_cautions
from trueerror.data.settings import Options
from trueerror.methods.criteria import criteria_of
from trueerror.methods.method import Method
from trueerror.metrics.choice import MetricLike, metrics_for
from trueerror.results.criteria import Criteria
from trueerror.results.estimate import Estimate
from trueerror.studies.conformal import Conformal
from trueerror.studies.road import SingleEvaluation, checked
from trueerror.studies.setup import (
    data_cautions,
    distinct,
    engine_for,
    estimate_of,
    require_method,
    source_of,
    with_predictions,
)
from trueerror.studies.summaries import Summariser


def estimate(
    model: Any,
    data: Any,
    target: Any = None,
    *,
    method: Method | None = None,
    metric: MetricLike | None = None,
    **options: Unpack[Options],
) -> Estimate:
    """One estimate, at the cost of that method alone. With no method, the headline of `assess`."""
    wanted = [] if metric is None else [metric]
    source = source_of(data, target, options, wanted)
    if method is None:
        road = checked(partial(SingleEvaluation, model, wanted), source)
        engine, chosen, outcome = road.leading.engine, road.leading.metric, road.leading.outcome
        checks = road.cautions
    else:
        engine, checks = engine_for(model, source), ()
        chosen = metrics_for(engine.sample, wanted)[0]
        outcome = require_method(method).run(engine, [chosen])
    cautions = (*checks, *data_cautions(engine), *loss_cautions(engine.sample, chosen, outcome))
    return with_predictions(estimate_of(engine, outcome, chosen, *cautions), outcome.held_out)


def criteria(model: Any, data: Any, target: Any = None, **options: Unpack[Options]) -> Criteria:
    """R², adjusted R², the F test, AIC, AICc, BIC and GCV of the fit to all rows."""
    engine = engine_for(model, source_of(data, target, options))
    found = criteria_of(engine)
    return replace(found, cautions=distinct([*data_cautions(engine), *found.cautions]))


def fit(model: Any, data: Any, target: Any = None, **options: Unpack[Options]) -> Any:
    """The model fitted to all rows. It has `predict` and, for a quantity, `predict_interval`; a
    linear one has `terms`, `coefficients` and `summary`."""
    engine = engine_for(model, source_of(data, target, options))
    engine.fitted.conformal = Conformal(engine)
    engine.fitted.summariser = Summariser(engine)
    return engine.fitted
