"""Any scikit-learn-compatible estimator, cloned for each fit."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pickle import PicklingError
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.base import clone

from trueerror.data.arrays import Bools, Ints
from trueerror.data.columns import Factor, as_column
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample, Source
from trueerror.data.table import Table
from trueerror.errors import Caution, InputError, unknown
from trueerror.execution.payload import in_worker
from trueerror.models.base import Engine, FitLog, Fitted, Model
from trueerror.models.sklearn import early_stopping
from trueerror.models.sklearn.fast_paths import recognised_engine
from trueerror.models.sklearn.inner_splits import InnerSplits
from trueerror.models.sklearn.introspection import (
    deciders,
    grids,
    is_frozen,
    last_step,
    library,
    output_of,
    parameters,
    parts,
    reads_documents,
    tag,
    weight_keyword,
)
from trueerror.models.sklearn.survival import SurvivalFit, survival_sample
from trueerror.models.supervised import (
    Header,
    class_scores,
    label_codes,
    one_a_row,
    plain_predictions,
    probabilities,
    read_sample,
)
from trueerror.splits.plans import Resamples

# These read no column's name, and check an array far faster than a frame.
_BLIND_TO_NAMES = tuple(
    f"sklearn.{name}." for name in ("tree", "neighbors", "linear_model", "svm", "ensemble._forest")
)
_LEAST_SCORE = -1e300
_FROZEN = Caution(
    "frozen",
    "A frozen estimator is not refitted. If it has seen these rows, the estimate flatters it.",
    "Unfreeze it, or use only rows that it has not seen.",
)


class Estimator(Model):
    def __init__(self, estimator: Any, name: str | None = None) -> None:
        InnerSplits(estimator)  # names a generator of splits, which cloning would only trip on
        try:
            # Only the clone is kept: a fitted original would travel to every worker.
            self.template = deepcopy(clone(estimator, safe=False))
        except Exception as error:
            raise InputError(f"{type(estimator).__name__} cannot be cloned: {error}") from error
        self.name, self.inner_splits = name, InnerSplits(self.template)
        self.config = get_config()  # workers do not inherit it
        self.selects = bool(grids(last_step(self.template)))
        self._parts = [part for part, _ in parts(self.template)]
        # XGBoost takes only the classes 0, 1, 2… with none skipped.
        self.numbers_classes = any(library(part) == "xgboost" for part in self._parts)
        self._is_pairwise = bool(tag(self.template, "input_tags", "pairwise"))
        self._is_valid = False
        self._seeded: dict[tuple[int, bool], Any] = {}

    def __repr__(self) -> str:
        text = self.name or " ".join(repr(self.template).split())
        return type(self.template).__name__ if " object at 0x" in text else text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Estimator) and self._digest() == other._digest()

    def __hash__(self) -> int:
        return hash(self._digest())

    def described(self) -> Any:
        """For the key of a cache."""
        return self.template, self.config

    def _digest(self) -> object:
        try:
            return joblib.hash((self.template, self.name, self.config))
        except PicklingError:  # it holds a lambda, and equals only itself
            return id(self)

    def prepare(self, source: Source) -> Sample:
        names = source.predictors()
        if not names:
            raise InputError("There are no predictors: every column has another part to play.")
        if self._is_pairwise and len(names) != source.table.length:
            raise InputError(f"{self!r} takes a precomputed matrix, which needs a column a row.")
        x = self.readable(source.table, names)
        if source.follow_up is None:
            sample = read_sample(source, x, self._classifies(source))
        else:
            sample = survival_sample(self.template, source, x)
        if any(map(is_frozen, self._parts)):
            sample = replace(sample, cautions=(*sample.cautions, _FROZEN))
        if not sample.response.classes:
            return sample
        return replace(sample, output=output_of(self.template))

    def inputs(self, sample: Sample, new_rows: Any) -> Any:
        table = Table(new_rows)
        x = self.readable(table, Header.of(sample.source).predictors_in(table))
        return pd.DataFrame(np.asarray(x), columns=Table(sample.x).names)

    def varied(self, name: str, value: Any) -> "Estimator":
        if not hasattr(self.template, "get_params"):
            raise InputError(f"{self!r} has no get_params, so its settings cannot be varied.")
        known = self.template.get_params()
        # A pipeline's parameter may go by its short name, if only one step has it.
        paths = [name] if name in known else [path for path in known if path.endswith(f"__{name}")]
        if len(paths) != 1:
            raise unknown("setting", name, paths or known)
        if paths[0] in _searched({"": self.template, **known}):
            raise InputError(f"Its own search sets {name!r}. Vary it in the bare estimator.")
        return Estimator(clone(self.template).set_params(**{paths[0]: value}), self.name)

    def _classifies(self, source: Source) -> bool:
        last = next(deciders(self.template))
        kind = tag(last, "estimator_type") or getattr(last, "_estimator_type", None)
        if kind in ("clusterer", "outlier_detector", "density_estimator"):
            raise InputError(f"{self!r} is neither a regressor nor a classifier.")
        if kind in ("classifier", "regressor"):
            return bool(kind == "classifier")
        labelled = isinstance(as_column(source.target_values()[1]), Factor)
        told = labelled or source.settings.positive is not None
        return told or output_of(self.template) != "label"

    def readable(self, table: Table, names: list[str]) -> Any:
        blind = len(self._parts) == 1 and type(self.template).__module__.startswith(_BLIND_TO_NAMES)
        if blind and table.numbers is not None:
            return table.numbers[:, table.positions(names)]
        x = table.select(names)
        if not isinstance(x, pd.DataFrame):
            return x
        plain = blind and set(map(str, set(x.dtypes.tolist()))) <= {"float64", "int64"}
        return x.to_numpy(dtype=float) if plain or self._is_pairwise else x

    def given(self, x: Any, trained: Ints | None) -> Any:
        """What to hand the estimator. It is a copy, since a step may write to its input. `trained`
        are the columns of a precomputed matrix that stand for the fit's rows."""
        if trained is not None:
            return x[:, trained]
        if x.shape[1] == 1 and reads_documents(self.template):
            return np.asarray(x).ravel().copy()
        return deepcopy(x)

    def fit(self, sample: Sample) -> Fitted:
        fit = self.plain_fit(sample)
        if not sample.response.censored:
            return fit
        timed = SurvivalFit(fit.estimator, fit.call, fit.readable, sample)
        timed.kept = fit.kept
        return timed

    def plain_fit(self, sample: Sample) -> "EstimatorFit":
        sample, validation = early_stopping.parted(self.template, sample)
        labels, present = sample.labels.copy(), None
        trained = sample.ids if self._is_pairwise else None
        if sample.response.classes:
            present = np.sort(sample.response.named(np.unique(sample.y)))
            if len(present) == 1:
                return EstimatorFit(self, None, sample, present, trained)
            labels = np.searchsorted(present, labels) if self.numbers_classes else labels
        estimator, keywords = self._fresh(sample.settings.short_seed), {}
        if sample.prior_weights is not None:
            keywords[self._weight_keyword()] = sample.prior_weights.copy()
        skip = self._is_valid or self.config["skip_parameter_validation"]
        with (
            config_context(**{**self.config, "skip_parameter_validation": skip}),
            self.inner_splits.constrained(estimator, sample),
        ):
            x = self.given(sample.x, trained)
            if validation is None:
                estimator.fit(x, labels, **keywords)
            else:
                rows = self._validation_rows(validation, present)
                early_stopping.fit_with_validation(
                    estimator, (x, labels, sample.prior_weights), rows
                )
        # A search survives a bad candidate, so its success proves nothing of its parameters.
        self._is_valid = not any(map(grids, self._parts))
        return EstimatorFit(self, estimator, sample, present, trained)

    def _validation_rows(self, sample: Sample, present: Any) -> tuple[Any, Any, Any]:
        """Those of the classes that the fit has seen."""
        if present is not None:
            sample = sample.take(np.flatnonzero(np.isin(sample.labels, present)))
        numbered = present is not None and self.numbers_classes
        labels = np.searchsorted(present, sample.labels) if numbered else sample.labels
        return self.given(sample.x, None), labels, sample.prior_weights

    def _fresh(self, seed: int) -> Any:
        """A copy to fit. Unseeded parts get a seed each, or two forests in a vote would be one."""
        key = seed, in_worker.get()
        if key not in self._seeded:
            estimator, unseeded = deepcopy(self.template), 0
            for part in [part for part, _ in parts(estimator) if not is_frozen(part)]:
                own = parameters(part)
                if own.get("random_state", 0) is None:
                    part.random_state, unseeded = (seed + unseeded) % 2**31, unseeded + 1
                if in_worker.get() and library(part) in ("lightgbm", "xgboost"):
                    part.n_jobs = 1  # their threads answer to neither joblib nor its limits
            self._seeded[key] = estimator
        return deepcopy(self._seeded[key])

    def _weight_keyword(self) -> str:
        routed = self.config["enable_metadata_routing"] and library(self.template) == "sklearn"
        return "sample_weight" if routed else weight_keyword(self.template)

    def engine(self, sample: Sample) -> Engine:
        self.inner_splits.require_constrainable(sample)
        if sample.prior_weights is not None:
            self._weight_keyword()
            if self.config["enable_metadata_routing"]:  # any step may take or decline them
                return _Refits(self, sample)
        if sample.response.censored:
            return _Refits(self, sample)
        return recognised_engine(self, self.template, sample) or _Refits(self, sample)


def _searched(known: dict[str, Any]) -> Iterator[str]:
    """The paths of the parameters that a search overrides, so that setting them does nothing."""
    for path, part in known.items():
        for grid in grids(part):
            yield from (f"{path}__estimator__{name}".removeprefix("__") for name in grid)


class _Refits(Engine):
    model: Estimator

    def resampled(self, plan: Resamples, log: FitLog) -> tuple[Predictions, Bools]:
        self.model.inner_splits.require_constrainable(self.sample, with_copies=True)
        return super().resampled(plan, log)


class EstimatorFit(Fitted):
    """`estimator` is the fitted clone, or None if training held one class: the prediction.
    `present` are the classes that it held, sorted."""

    def __init__(
        self, model: Estimator, estimator: Any, sample: Sample, present: Any, trained: Ints | None
    ) -> None:
        self.estimator, self._model, self._present = estimator, model, present
        self._trained, self._output = trained, sample.output
        self._header = Header.of(sample.source)
        self._target = sample.response.without_rows()
        self.events = ("missing_class",) * (
            present is not None and len(present) < len(sample.response.classes)
        )
        chosen = getattr(last_step(estimator), "best_params_", {})
        self.kept = [f"{name}={value}" for name, value in chosen.items()]

    def __repr__(self) -> str:
        return f"<fit of {self._model!r}>"

    def predict(self, new_rows: Any) -> Any:
        return self.predict_from(self.readable(new_rows))

    def readable(self, new_rows: Any) -> Any:
        table = Table(new_rows)
        return self._model.readable(table, self._header.predictors_in(table))

    def predict_from(self, x: Any) -> Any:
        return plain_predictions(self._target, self._predictions(x, self._target.multiclass))

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return self._predictions(sample.x, sample.source.needs_labels)

    def call(self, method: str, x: Any) -> Any:
        with config_context(**self._model.config):
            return getattr(self.estimator, method)(self._model.given(x, self._trained))

    def _predictions(self, x: Any, with_labels: bool) -> Predictions:
        target, rows = self._target, x.shape[0]
        if not target.classes:
            return Predictions("number", one_a_row(self.call("predict", x), rows).astype(float))
        if self.estimator is None:
            only = label_codes(target, self._present).astype(float)
            return replace(target.from_labels(np.repeat(only, rows)), kind=self._output)
        labels = None
        if with_labels or self._output != "probability":
            predicted = self._named(one_a_row(self.call("predict", x), rows))
            labels = label_codes(target, predicted).astype(float)
            if self._output == "label":
                return target.from_labels(labels)
        named = hasattr(self.estimator, "classes_")
        classes = self._named(self.estimator.classes_) if named else self._present
        if self._output == "probability" or not hasattr(self.estimator, "decision_function"):
            scores = probabilities(self.call("predict_proba", x))
            return target.predictions(self._output, class_scores(target, scores, classes), labels)
        scores = np.asarray(self.call("decision_function", x))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return target.predictions(
            self._output, class_scores(target, scores, classes, _LEAST_SCORE), labels
        )

    def _named(self, labels: Any) -> Any:
        return self._present[labels] if self._model.numbers_classes else labels
