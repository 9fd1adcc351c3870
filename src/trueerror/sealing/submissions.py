"""Turns whatever asks for a look into predictions for the sealed rows. Nothing here scores them."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.arrays import Bools, Ints
from trueerror.data.censored import Censored
from trueerror.data.columns import as_column, missing
from trueerror.data.copies import with_copies_together
from trueerror.data.formulas.expression import parse_expression
from trueerror.data.history import histories
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.data.settings import Options
from trueerror.data.table import Table
from trueerror.errors import Caution, Error, FitError, InputError, listing
from trueerror.methods.criteria import criteria_of
from trueerror.methods.validation import Training
from trueerror.metrics.choice import horizons_of
from trueerror.metrics.metric import Metric
from trueerror.models.adapt import as_model
from trueerror.models.base import Engine, FitLog, Fitted, Model, Origin, attempt
from trueerror.models.supervised import label_codes
from trueerror.results.looks import Look
from trueerror.results.scores import Scores
from trueerror.sealing import keys
from trueerror.sealing.contents import Contents, SealedSource
from trueerror.sealing.refusals import discreetly, masked_contents, masked_scoring
from trueerror.splits.plans import Listed
from trueerror.splits.reach import refuse_own_lags
from trueerror.studies.predictions import Given, are_shares, named_columns, read_predictions
from trueerror.studies.score import Scoring
from trueerror.studies.setup import data_cautions, engine_for, estimate_of, fit_cautions

_UNCHECKED = Caution(
    "unchecked_training",
    "The model was fitted elsewhere, on rows that could not be checked against the sealed ones.",
    "Pass its training table, with the key if there is one, as trained_on (--trained-on).",
)
_REFITTED = (
    "The estimator came fitted, so a copy was refitted to the training rows. To score it as it "
    "is, pass the table that it learned from as trained_on."
)
_UNPROVEN = (
    "This fit may have seen sealed rows: the seal's training rows do not reproduce it. Pass the "
    "model unfitted, or the table that it learned from as trained_on."
)


@dataclass(frozen=True, eq=False)
class Submission:
    """`leak` says why the model may know sealed rows. `engine` fitted it, if that was here.
    `alias` is the fingerprint of the same predictions by another road."""

    scoring: Scoring
    cautions: tuple[Caution, ...]
    procedure: str = ""
    leak: str = ""
    engine: Engine | None = None
    alias: str = ""

    @property
    def predictions(self) -> Predictions:
        return next(iter(self.scoring.given.predictions.values()))

    @cached_property
    def _fingerprints(self) -> set[str]:
        """Labels that only follow from the probabilities may be in a fingerprint or not."""
        scoring, own = self.scoring, self.predictions
        labelled = replace(scoring.given, predictions={"": replace(own, own_labels=own.labels)})
        return {scoring.fingerprint, replace(scoring, given=labelled).fingerprint, self.alias}

    def repeats(self, look: Look) -> bool:
        """Whether that look was of these predictions. Another machine or release may round them
        otherwise, so the same model with the same loss to ten digits counts too."""
        if look.fingerprint in self._fingerprints:
            return True
        if look.model == self.procedure and not look.withheld:
            with suppress(Error):
                metric = self.scoring.metrics[0]
                if metric.name == look.metric and metric.needs != "label" and not metric.pairwise:
                    value = self.scoring.outcomes[0].finding(metric).value
                    return math.isclose(value, look.value, rel_tol=1e-10)
        return False

    def report(self, scoring: Scoring, reason: str, *more: Caution) -> Scores:
        report = discreetly(
            lambda each: each.report(reason, *more, *self.cautions), scoring, masked_scoring
        )
        if self.engine is None:
            return report
        report, first = replace(report, criteria=criteria_of(self.engine)), scoring.metrics[0]
        outcome = Training().run(self.engine, [first])
        if first.name not in outcome.findings:
            return report
        training = estimate_of(self.engine, outcome, first)
        optimism = first.optimism(report.headline.value, training.value)
        return replace(report, training=training, optimism=optimism)


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments that every kind of look shares. `fix_target` is called before a model is shown
    the other columns of the sealed rows. `columns` are the predictors, if the model knows them."""

    contents: Contents
    fix_target: Callable[[str], None]
    metrics: Sequence[Metric]
    options: Options
    name: str | None = None
    drop: Sequence[str] = ()
    trained_on: Any = None
    columns: Sequence[str] | None = None

    def source(self, keep: Bools) -> SealedSource:
        contents = self.contents
        dropped = map(contents.require_column, self.drop)
        idle = {contents.key, *contents.terms.options.values(), *dropped}
        offered = self.columns or [name for name in contents.names if name not in idle]
        source = contents.source(keep, self.options, offered)
        return replace(source, horizons=horizons_of(self.metrics))

    def suited_to(self, model: Any) -> "Request":
        """With the target, event and predictors that the model already has."""
        request, names = self, self.contents.names
        if isinstance(model, Fitted) and (origin := model.origin):
            if str(self.options.get("positive", origin.event)) != str(origin.event):
                raise InputError(f"The model was fitted with the event {origin.event!r}.")
            options: Options = {**self.options, "positive": origin.event}
            contents, columns = self.contents.aimed_at(origin.target), origin.predictors
            request = replace(self, contents=contents, options=options, columns=columns)
            model = origin.model
        elif set(names).intersection(known := [*map(str, getattr(model, "feature_names_in_", ()))]):
            if set(self.contents.hidden).intersection(known):
                raise InputError(
                    f"The target {self.contents.target!r} is among the model's predictors."
                )
            request = replace(self, columns=[*map(self.contents.require_column, known)])
        return request._aimed_by(as_model(model)) if isinstance(model, str | Model) else request

    def _aimed_by(self, model: Model) -> "Request":
        """A formula names its own target."""
        contents = self.contents
        try:
            response = model.prepare(replace(self.source(contents.training), target=None)).response
        except InputError:
            if contents.terms.target is None:
                raise
            return self
        name = response.name
        if response.censored:
            return replace(self, contents=contents.aimed_at(name))
        told = [name] if name in contents.names else parse_expression(name).columns
        if contents.terms.target is None and len(told) > 1:
            raise InputError(f"Name the target (--target): one of {listing(told)}.")
        target = contents.terms.target if contents.terms.target in told else told[0]
        return replace(self, contents=contents.aimed_at(target))

    def model(self, model: Any) -> Submission:
        return self._discreetly(lambda request: request._road(model))

    def table(
        self, data: Any, predicted: Sequence[str], kind: str | None, family: str
    ) -> Submission:
        """Joins a table of predictions to the sealed rows by key."""
        table, contents = Table(data), self.contents
        places = keys.places(contents, table)
        others = [name for name in table.names if name != contents.key]
        fresh = [name for name in others if name not in contents.names]
        columns = {name: table.column(name).take(places) for name in predicted or fresh or others}
        return self._discreetly(lambda each: each._given(columns, None, kind, family))

    def _discreetly(self, work: Callable[["Request"], Submission]) -> Submission:
        return discreetly(
            work, self, lambda real: replace(real, contents=masked_contents(real.contents))
        )

    def _road(self, model: Any) -> Submission:
        if isinstance(model, Fitted) and model.origin is not None:
            return self._own_fit(model, model.origin)
        if not _is_fitted(model):
            if self.trained_on is not None:
                raise InputError("trained_on goes with a model that is already fitted.")
            return self._fitted_here(as_model(model))
        if self.trained_on is not None or not _can_refit(model):
            return self._as_it_is(model)
        refit = self._fitted_here(as_model(model), _REFITTED)
        with suppress(Error):
            own = self._as_it_is(model)
            if _agree(own.predictions.scores, refit.predictions.scores):
                return replace(refit, alias=own.scoring.fingerprint)
        if hasattr(model, "get_params"):
            return refit
        return replace(refit, cautions=(*refit.cautions, _UNCHECKED))  # its copy may remember

    def _fitted_here(self, model: Model, *notes: str) -> Submission:
        sample = _without_lags(model.prepare(self.source(self.contents.used)))
        plan, train, test = self._plan(sample)
        engine, log = model.engine(with_copies_together(sample.take(train))), FitLog(fits=1)
        sample = replace(sample, output=engine.sample.output)  # it says how the fit predicts
        fitted = attempt(lambda: engine.fitted, "the training rows")
        log.events.update(fitted.events)
        predicted = self._asked(lambda: fitted.predict_sample(sample.take(test), log))
        cautions = [*fit_cautions(log, "the holdout"), *_straddling(sample, train, test)]
        cautions += [c for c in data_cautions(engine) if c.code not in ("copied_rows", "separated")]
        scoring = self._scoring(model, sample, plan, predicted, notes)
        return Submission(scoring, (*self.contents.cautions, *cautions), repr(model), engine=engine)

    def _own_fit(self, fit: Fitted, origin: Origin) -> Submission:
        """A fit holds no rows to check. The training rows vouch for it if they give it again."""
        contents, model = self.contents, origin.model
        sample = _without_lags(model.prepare(self.source(contents.used)))
        plan, _, test = self._plan(sample)
        sealed = Table(contents.native(contents.sealed))
        others = [name for name in sealed.names if name not in contents.hidden]
        x = sealed.select(others if origin.predictors else sample.source.predictors())
        places = (np.cumsum(contents.sealed[contents.used]) - 1)[sample.ids[test]]
        values, response = np.asarray(self._asked(lambda: fit.predict(x)))[places], sample.response
        if isinstance(response, Censored):
            timed: Any = fit
            risks = [
                self._asked(partial(timed.predict, x, at=at))[places] for at in response.horizons
            ]
            predicted = sample.predictions(np.column_stack([values, *risks]))
        elif response.multiclass or sample.output in ("label", "score"):
            predicted = response.from_labels(label_codes(response, values).astype(float))
        else:
            predicted = sample.predictions(values.astype(float))
        scoring = self._scoring(model, replace(sample, output=predicted.kind), plan, predicted)
        if self.trained_on is not None and Table(self.trained_on).length == origin.length:
            return replace(self._checked(scoring), procedure=repr(model))
        leak = _UNPROVEN
        with suppress(Error):
            source = replace(self.source(contents.training), settings=origin.settings)
            again = attempt(lambda: engine_for(model, source).fitted.predict(x))
            leak = "" if _agree(values, np.asarray(again)[places]) else leak
        return Submission(scoring, contents.cautions, repr(model), leak)

    def _as_it_is(self, model: Any) -> Submission:
        source = self.source(self.contents.sealed)
        x = source.table.select(self.columns or source.predictors())
        if not self.columns and hasattr(model, "n_features_in_") and hasattr(model, "get_params"):
            x = x.to_numpy()  # it was fitted to an array
        labels_do = bool(self.metrics) and all(m.accepts("label") for m in self.metrics)
        kind = "label" if hasattr(model, "classes_") else None
        if kind and hasattr(model, "predict_proba") and not labels_do:
            chances = self._asked(lambda: np.asarray(model.predict_proba(x)))
            columns = dict(zip(map(str, model.classes_), chances.T, strict=True))
            return self._given(columns, _described(model), "probability")
        columns = named_columns(self._asked(lambda: model.predict(x)))
        kind = kind or ("number" if hasattr(model, "n_features_in_") else None)
        return self._given(
            columns, _described(model), kind if source.follow_up is None else "score"
        )

    def _asked(self, predict: Callable[[], Any]) -> Any:
        self.fix_target(self.contents.target)
        return attempt(predict, "the sealed rows")

    def _plan(self, sample: Sample) -> tuple[Listed, Ints, Ints]:
        """Refused if the sample lacks a sealed row that counts: the hard ones may be left out."""
        contents, table = self.contents, sample.source.table
        sealed = contents.sealed[contents.used]
        gapped = [missing(as_column(table.column(name))) for name in contents.hidden]
        lost = sealed & ~np.any(gapped, axis=0)
        if contents.terms.weights is not None:
            lost &= as_column(table.column(contents.terms.weights)) != 0
        lost[sample.ids] = False
        if lost.any():
            named = dict.fromkeys(name for caution in sample.cautions for name in caution.columns)
            gaps = [n for n in named if missing(as_column(table.column(n)))[lost].any()]
            raise InputError(
                f"The model cannot predict the sealed rows that have no value of {listing(gaps)}, "
                "and a score of the others may flatter. Use te.linear(..., missing='impute') "
                "(--missing impute), or a model that does without. No look was spent."
            )
        train, test = np.flatnonzero(~sealed[sample.ids]), np.flatnonzero(sealed[sample.ids])
        if min(len(train), len(test)) < 2:
            raise InputError(
                f"Too few usable rows: {len(train):,} for training, and {len(test):,} sealed."
            )
        return Listed(len(sample), [(train, test)]), train, test

    def _scoring(
        self,
        model: Model,
        sample: Sample,
        plan: Listed,
        predicted: Predictions,
        notes: tuple[str, ...] = (),
    ) -> Scoring:
        if not np.isfinite(predicted.scores).all():
            raise FitError("The model predicted a missing or infinite value for a sealed row.")
        given = Given(sample, {self.name or repr(model): predicted}, notes)
        return Scoring(given, plan, self.metrics, baseline=model.null_engine(sample))

    def _given(
        self, columns: dict[str, Any], name: str | None, kind: str | None, family: str = "gaussian"
    ) -> Submission:
        contents, columns = self.contents, named_columns(columns)
        tested = contents.sealed[contents.used]
        _require_complete(columns, int(tested.sum()))
        if len(columns) > 1 and not (kind in (None, "probability") and are_shares(columns)):
            raise _several(columns)
        source = replace(self.source(contents.used), target=contents.target)
        given = read_predictions(source, columns, self.metrics, kind, family, tested)
        if len(given.predictions) > 1:
            raise _several(columns)
        ((own, predictions),) = given.predictions.items()
        given = replace(given, predictions={self.name or name or own: predictions})
        return self._checked(Scoring(given, self._plan(given.sample)[0], self.metrics))

    def _checked(self, scoring: Scoring) -> Submission:
        contents = self.contents
        leak = None if self.trained_on is None else keys.leak(contents, Table(self.trained_on))
        cautions = (*contents.cautions, *[_UNCHECKED] * (leak is None))
        return Submission(scoring, cautions, leak=leak or "")


def _without_lags(sample: Sample) -> Sample:
    if histories(sample):
        raise InputError("A seal cannot score a model with lag() or te.lagged. Use te.Forward.")
    if sample.times is not None and isinstance(sample.source, SealedSource):
        span = len(np.unique(sample.steps[sample.source.sealed[sample.ids]]))
        refuse_own_lags(sample, "In a seal, those would carry the sealed targets.", span)
    return sample


def _is_fitted(model: Any) -> bool:
    if isinstance(model, type) or not hasattr(model, "predict"):
        return False
    if not hasattr(model, "fit"):
        return True
    if hasattr(model, "__sklearn_is_fitted__"):
        return bool(model.__sklearn_is_fitted__())
    # scikit-learn's convention, which its own check applies only to its own subclasses.
    return any(name.endswith("_") and name[0] != "_" for name in getattr(model, "__dict__", ()))


def _can_refit(model: Any) -> bool:
    from trueerror.models.sklearn.introspection import is_frozen  # scikit-learn is slow to import

    return hasattr(model, "fit") and not is_frozen(model)


def _agree(first: Any, second: Any) -> bool:
    """Whether two sets of predictions differ by rounding at most."""
    if first.shape != second.shape or first.dtype.kind != "f":
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=1e-12, atol=1e-9 * np.ptp(first))


def _described(model: Any) -> str:
    text = repr(model) if hasattr(model, "get_params") else type(model).__name__
    return " ".join(text.split())


def _several(columns: dict[str, Any]) -> InputError:
    return InputError(
        f"A look scores one set of predictions, and these are several: {listing(columns)}. "
        "Choose one with predicted (--predicted)."
    )


def _require_complete(columns: dict[str, Any], rows: int) -> None:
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
    message = f"Training has copies of {count:,} of the sealed rows, so the result may flatter."
    return [Caution("copied_rows", message, "Remove the copies, and seal anew.")] * bool(count)
