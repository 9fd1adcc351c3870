"""Turns whatever asks for a look into predictions for the sealed rows. Nothing here scores them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.arrays import Ints
from trueerror.data.columns import Columns, Factor
from trueerror.data.copies import with_copies_together
from trueerror.data.formulas.expression import parse_expression
from trueerror.data.predictions import Output
from trueerror.data.response import Response
from trueerror.data.sample import Sample, Source
from trueerror.data.settings import Options
from trueerror.data.table import Table, is_name
from trueerror.errors import Caution, FitError, InputError, listing
from trueerror.methods.criteria import criteria_of
from trueerror.methods.validation import Training
from trueerror.metrics.metric import Metric
from trueerror.models.adapt import as_model
from trueerror.models.base import Engine, FitLog, Fitted, attempt
from trueerror.models.function import Function
from trueerror.results.scores import Scores
from trueerror.sealing import keys
from trueerror.sealing.contents import Contents
from trueerror.splits.plans import Listed
from trueerror.studies.predictions import Given, are_shares, named_columns, read_predictions
from trueerror.studies.score import Scoring
from trueerror.studies.setup import data_cautions, estimate_of, fit_cautions

_UNCHECKED = Caution(
    "unchecked_training",
    "The model was fitted elsewhere, on rows that could not be checked against the sealed ones.",
    "Pass its training table, with the key if there is one, as trained_on (--trained-on).",
)


@dataclass(frozen=True, eq=False)
class Submission:
    """`leak` says which sealed rows the model trained on. `engine` fitted it, if that was here."""

    scoring: Scoring
    cautions: tuple[Caution, ...]
    leak: str = ""
    engine: Engine | None = None

    def report(self, scoring: Scoring, reason: str, *more: Caution) -> Scores:
        report, first = scoring.report(reason, *more, *self.cautions), scoring.metrics[0]
        if self.engine is None:
            return report
        report = replace(report, criteria=criteria_of(self.engine))
        outcome = Training().run(self.engine, [first])
        if first.name not in outcome.findings:
            return report
        training = estimate_of(self.engine, outcome, first)
        optimism = first.sign * (report.headline.value - training.value)
        return replace(report, training=training, optimism=optimism)


def is_fitted(model: Any) -> bool:
    if isinstance(model, type) or not hasattr(model, "predict"):
        return False
    if isinstance(model, Fitted) or not hasattr(model, "fit"):
        return True
    if hasattr(model, "__sklearn_is_fitted__"):
        return bool(model.__sklearn_is_fitted__())
    # scikit-learn's convention, which its own check applies only to its own subclasses.
    return any(name.endswith("_") and name[0] != "_" for name in getattr(model, "__dict__", ()))


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments that every kind of look shares."""

    contents: Contents
    target: Any
    metrics: Sequence[Metric]
    options: Options
    name: str | None = None
    drop: Sequence[str] = ()
    trained_on: Any = None

    def source(self, keep: Any, **options: Any) -> Source:
        target = self.contents.target(self.target)
        return self.contents.source(keep, target, self.options | options, self.drop)  # type: ignore[arg-type]

    def _plan(self, sample: Sample) -> tuple[Listed, Ints, Ints]:
        sealed = self.contents.sealed[self.contents.used][sample.ids]
        train, test = np.flatnonzero(~sealed), np.flatnonzero(sealed)
        if min(len(train), len(test)) < 2:
            raise InputError(
                f"Too few usable rows: {len(train):,} train, {len(test):,} are sealed."
            )
        return Listed(len(sample), [(train, test)]), train, test

    def unfitted(self, model: Any) -> Submission:
        """Fits a copy of the model to the training rows."""
        contents, adapted = self.contents, as_model(model)
        if self.trained_on is not None:
            raise InputError("trained_on goes with a model that is already fitted.")
        name = self.name or repr(adapted)
        if isinstance(adapted, Function):
            # Preparing a function may fit it, which must not happen on the sealed rows.
            own = adapted.prepare(self.source(contents.training))
            fit = attempt(lambda: as_model(model).fit(own), "the training rows")
            adapted = Function(lambda _: lambda rows: fit.raw(fit.readable(rows)))  # type: ignore[attr-defined]
        sample = adapted.prepare(self.source(contents.used))
        plan, train, test = self._plan(sample)
        engine, log = adapted.engine(with_copies_together(sample.take(train))), FitLog(fits=1)
        sample = replace(sample, output=engine.sample.output)  # it says how the fit predicts
        fitted = attempt(lambda: engine.fitted, "the training rows")
        log.events.update(fitted.events)
        predicted = attempt(
            lambda: fitted.predict_sample(sample.take(test), log), "the sealed rows"
        )
        if not np.isfinite(predicted.scores).all():
            raise FitError("The model predicted a missing or infinite value for a sealed row.")
        cautions = [*fit_cautions(log, "the holdout"), *_straddling(sample, train, test)]
        cautions += [c for c in data_cautions(engine) if c.code not in ("copied_rows", "separated")]
        scoring = Scoring(
            Given(sample, {name: predicted}), plan, self.metrics, 1, adapted.null_engine(sample)
        )
        return Submission(scoring, (*contents.cautions, *cautions), engine=engine)

    def fitted(self, model: Any) -> Submission:
        """Asks a fitted model, as it is, to predict the sealed rows."""
        if isinstance(model, Fitted) and model.origin is not None:
            return self._own_fit(model, *model.origin)
        source = replace(self.source(self.contents.used), target=self._required_target)
        names = getattr(model, "feature_names_in_", None)
        sealed = Table(self.contents.native(self.contents.sealed))
        if names is not None and source.target in list(names):
            raise InputError(f"The target {source.target!r} is among the model's predictors.")
        x = sealed.select(source.predictors() if names is None else [*map(str, names)])
        if names is None and hasattr(model, "n_features_in_") and hasattr(model, "get_params"):
            x = x.to_numpy()  # it was fitted to an array
        labels_do = bool(self.metrics) and all(m.accepts("label") for m in self.metrics)
        kind = "label" if hasattr(model, "classes_") else None
        if kind and hasattr(model, "predict_proba") and not labels_do:
            chances = attempt(lambda: np.asarray(model.predict_proba(x)), "the sealed rows")
            columns, kind = (
                dict(zip(map(str, model.classes_), chances.T, strict=True)),
                "probability",
            )
        else:
            columns = named_columns(attempt(lambda: model.predict(x), "the sealed rows"))
            kind = kind or ("number" if hasattr(model, "n_features_in_") else None)
        _require_complete(columns, len(x))
        return self._given(source, columns, _described(model), kind)

    def _own_fit(
        self, model: Fitted, trained: Source, target: Response, output: Output
    ) -> Submission:
        contents = self.contents
        from_array = trained.target is not None and not is_name(trained.target)
        name = self._required_target if from_array else target.name
        expression = None if name in contents.names else parse_expression(name)
        told = [name] if expression is None else list(expression.columns)
        if (wanted := contents.target(self.target)) not in (None, *told):
            raise InputError(f"The model predicts {name}, not {wanted!r}.")
        positive = self.options.get("positive", target.event)
        if str(positive) != str(target.event):
            raise InputError(f"The model was fitted with the event {target.event!r}.")
        source = replace(self.source(contents.used, positive=target.event), target=name)
        if expression is not None:
            found = expression.evaluate(Columns.read(source.table, told), {})
            values = found.labels() if isinstance(found, Factor) else found
            source = replace(source, target=values)
        sealed = Table(contents.native(contents.sealed))
        seen = source.predictors(*told) if not trained.table.is_frame else sealed.names
        x = sealed.select([column for column in seen if column not in told])
        predicted = attempt(lambda: model.predict(x), "the sealed rows")
        labelled = target.multiclass or output in ("label", "score")
        request = (
            self if self.trained_on is not None else replace(self, trained_on=trained.table.data)
        )
        columns, kind = (
            {"predictions": np.asarray(predicted)},
            "label" if labelled else output,
        )
        return request._given(
            source, columns, repr(model), kind, getattr(target.distribution, "name", "gaussian")
        )

    def table(
        self, data: Any, predicted: Sequence[str], kind: str | None, family: str
    ) -> Submission:
        """Joins a table of predictions to the sealed rows by key."""
        table, contents = Table(data), self.contents
        source = replace(self.source(contents.used), target=self._required_target)
        places = keys.places(contents, table)
        others = [name for name in table.names if name != contents.key]
        fresh = [name for name in others if name not in contents.names]
        columns = {name: table.column(name).take(places) for name in predicted or fresh or others}
        _require_complete(columns, len(places))
        return self._given(source, named_columns(columns), None, kind, family)

    @property
    def _required_target(self) -> str:
        return self.contents.required_target(self.target)

    def _given(
        self,
        source: Source,
        columns: dict[str, Any],
        name: str | None,
        kind: str | None,
        family: str = "gaussian",
    ) -> Submission:
        contents = self.contents
        tested = contents.sealed[contents.used]
        several = InputError(
            f"A look scores one set of predictions, and these are several: {listing(columns)}. "
            "Choose one with predicted (--predicted)."
        )
        if len(columns) > 1 and not are_shares(columns):
            raise several
        given = read_predictions(source, columns, self.metrics, kind, family, tested)
        if len(given.predictions) > 1:
            raise several
        ((own, predictions),) = given.predictions.items()
        given = replace(given, predictions={self.name or name or own: predictions})
        leak = None if self.trained_on is None else keys.leak(contents, Table(self.trained_on))
        scoring = Scoring(given, self._plan(given.sample)[0], self.metrics)
        return Submission(scoring, (*contents.cautions, *[_UNCHECKED] * (leak is None)), leak or "")


def _described(model: Any) -> str:
    text = repr(model) if hasattr(model, "get_params") else type(model).__name__
    return " ".join(text.split())


def _require_complete(columns: dict[str, Any], rows: int) -> None:
    """Leaving out the hard rows would flatter."""
    for name, values in columns.items():
        if len(values) != rows:
            raise FitError(f"The model gave {len(values):,} predictions for {rows:,} rows.")
        if count := int(pd.isna(np.asarray(values)).sum()):
            raise InputError(
                f"{name!r} has no value for {count:,} of the sealed rows. No look was spent."
            )


def _straddling(sample: Sample, train: Ints, test: Ints) -> list[Caution]:
    groups = None if sample.groups is not None else with_copies_together(sample).groups
    count = 0 if groups is None else int(np.isin(groups[test], groups[train]).sum())
    message = f"{count:,} sealed rows are copies of training rows, so the result may flatter."
    return [Caution("copied_rows", message, "Remove the copies, and seal anew.")] * bool(count)
