"""The choice among whole models, as a model."""

from dataclasses import dataclass, replace
from typing import Any

from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample, Source
from trueerror.data.settings import require_choice
from trueerror.errors import InputError
from trueerror.methods.defaults import inner_method
from trueerror.methods.method import Method
from trueerror.methods.validation import Training, Validation
from trueerror.metrics.choice import MetricLike, find_metric, horizons_of, metrics_for
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine, FitLog, Fitted, Model
from trueerror.selection.candidates.evaluation import PairedEvaluation
from trueerror.selection.candidates.likelihoods import best_by
from trueerror.selection.candidates.shared_rows import (
    Choosing,
    engines_of,
    named_models,
    on_one_scale,
    shared_null_engine,
    shared_rows,
)
from trueerror.selection.candidates.smearing import split_like
from trueerror.selection.terms.searches import CRITERIA, criterion_label


def best_of(
    candidates: Any,
    by: Method | str | None = None,
    rule: str = "best",
    metric: MetricLike | None = None,
) -> Model:
    """Picks one of the candidates, a list or a dict by name, from its training rows alone.

    `by` is a method or a criterion's name. With `rule="one_se"` it picks the simplest candidate
    within one standard error of the best. A method scores by `metric`, or the target's usual one.
    """
    require_choice("rule", rule, ("best", "one_se"))
    if isinstance(by, str):
        require_choice("criterion", by, CRITERIA)
    elif not isinstance(by, Method | None):
        raise InputError(f"by is a criterion or a method such as te.LeaveOneOut(), not {by!r}.")
    if rule == "one_se" and (isinstance(by, Training) or not isinstance(by, Validation | None)):
        raise InputError("The one-SE rule needs held-out losses: choose by cross-validation.")
    wanted = () if metric is None else (find_metric(metric),)
    if wanted and (isinstance(by, str) or wanted[0].direction is None):
        raise InputError("metric goes with a method, and must have a better and a worse.")
    return BestOf(on_one_scale(named_models(candidates)), by, rule, wanted)


@dataclass(frozen=True, repr=False, eq=False)
class BestOf(Choosing):
    models: dict[str, Model]
    by: Method | str | None
    rule: str
    wanted: tuple[Metric, ...] = ()

    def __repr__(self) -> str:
        how = f" by {criterion_label(self.by)}" if isinstance(self.by, str) else ""
        how += "".join(f" by {metric.label}" for metric in self.wanted)
        rule = ", by the one-SE rule" if self.rule == "one_se" else ""
        return f"the best of {len(self.models)} models{how}{rule}"

    def prepare(self, source: Source) -> Sample:
        horizons = (*source.horizons, *horizons_of(self.wanted))
        return shared_rows(self.models, replace(source, needs_labels=True, horizons=horizons))

    def fit(self, sample: Sample) -> Fitted:
        engines, metric = engines_of(self.models, sample), metrics_for(sample, self.wanted)[0]
        if isinstance(self.by, str):
            name = best_by(self.by, engines)
        else:
            name = self._by_method(sample, engines, metric)
        return _Picked(name, list(engines).index(name), engines[name].model, engines[name].fitted)

    def null_engine(self, sample: Sample) -> Engine | None:
        return shared_null_engine(self.models, sample)

    def choices(self, sample: Sample) -> list[str]:
        return [str(name) for name in self.models]

    def varied(self, name: str, value: Any) -> Model:
        raise InputError("curve cannot vary the candidates of best_of. Use compare.")

    def _by_method(self, sample: Sample, engines: dict[str, Engine], metric: Metric) -> str:
        method = (
            self.by if isinstance(self.by, Method) else inner_method(list(engines.values()), metric)
        )
        if isinstance(method, Validation) and not isinstance(method, Training):
            paired = PairedEvaluation(sample, engines, metric, method, intervals=False)
            return paired.best if self.rule == "best" else paired.simplest
        return min(engines, key=lambda name: metric.loss_of(method.value(engines[name], metric)))


class _Picked(Fitted):
    """`name` is the candidate's; anything else that its own fit has is passed through."""

    def __init__(self, name: str, position: int, model: Model, fitted: Fitted) -> None:
        self.name, self._position, self._model, self._fitted = name, position, model, fitted
        self.kept, self.events = [str(name)], self._fitted.events

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(self._fitted, attribute)

    def __repr__(self) -> str:
        return f"<picked {self.name}>"

    def predict(self, new_rows: Any, **keywords: Any) -> Any:
        return self._fitted.predict(new_rows, **keywords)

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return replace(
            self._fitted.predict_sample(sample.x[self._position], log), kind=sample.output
        )

    def as_engine(self, sample: Sample) -> Engine:
        own = split_like(sample.x[self._position], sample)
        return self._fitted.as_engine(own) or self._model.engine(own)
