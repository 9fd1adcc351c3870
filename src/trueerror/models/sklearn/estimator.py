"""Any scikit-learn-compatible estimator, cloned for each fit."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, get_config, tree
from sklearn.base import clone

from trueerror.data.arrays import Bools
from trueerror.data.columns import Factor, as_column
from trueerror.data.predictions import Output, Predictions
from trueerror.data.sample import Sample, Source
from trueerror.data.table import Table
from trueerror.errors import Caution, InputError, unknown
from trueerror.execution.payload import in_worker
from trueerror.models.base import Engine, FitLog, Fitted, Model
from trueerror.models.sklearn.fast_paths import recognised_engine
from trueerror.models.sklearn.inner_splits import InnerSplits, is_frozen, parameters, parts
from trueerror.models.sklearn.introspection import (
    last_step,
    library,
    reads_documents,
    searches,
    tag,
    weight_keyword,
)
from trueerror.models.supervised import (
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
_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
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
        self.selects = searches(last_step(self.template))
        self._parts = [part for part, _ in parts(self.template)]
        # XGBoost takes only the classes 0, 1, 2… with none skipped.
        self.numbers_classes = any(library(part) == "xgboost" for part in self._parts)
        self._is_pairwise = bool(tag(self.template, "input_tags", "pairwise"))
        self._is_valid = False
        self._seeded: dict[tuple[int, bool], Any] = {}

    def __repr__(self) -> str:
        text = self.name or " ".join(repr(self.template).split())
        return type(self.template).__name__ if " object at 0x" in text else text

    def prepare(self, source: Source) -> Sample:
        names = source.predictors()
        if not names:
            raise InputError("There are no predictors: every column has another part to play.")
        if self._is_pairwise and len(names) != source.table.length:
            raise InputError(f"{self!r} takes a precomputed matrix, which needs a column a row.")
        x = self.readable(source.table, names)
        sample = read_sample(source, x, self._classifies(source))
        if any(map(is_frozen, self._parts)):
            sample = replace(sample, cautions=(*sample.cautions, _FROZEN))
        if not sample.response.classes:
            return sample
        return replace(sample, output=self._output())

    def varied(self, name: str, value: Any) -> Model:
        if not hasattr(self.template, "get_params"):
            return super().varied(name, value)
        known = self.template.get_params()
        # A pipeline's parameter may go by its short name, if only one step has it.
        paths = [name] if name in known else [path for path in known if path.endswith(f"__{name}")]
        if len(paths) != 1:
            raise unknown("setting", name, paths or known)
        if paths[0] in _searched(known):
            raise InputError(f"Its own search sets {name!r}. Vary it in the bare estimator.")
        return Estimator(clone(self.template).set_params(**{paths[0]: value}))

    def _classifies(self, source: Source) -> bool:
        kind = tag(self.template, "estimator_type") or getattr(self.template, "_estimator_type", 0)
        if kind in ("clusterer", "outlier_detector", "density_estimator"):
            raise InputError(f"{self!r} is neither a regressor nor a classifier.")
        if kind in ("classifier", "regressor"):
            return bool(kind == "classifier")
        labelled = isinstance(as_column(source.target_values()[1]), Factor)
        return labelled or source.settings.positive is not None or self._output() != "label"

    def _output(self) -> Output:
        # Until it is fitted, a stack hides that its default last step gives probabilities.
        stacked = getattr(last_step(self.template), "final_estimator", 0) is None
        if stacked or hasattr(self.template, "predict_proba"):
            return "probability"
        by_pairs = any(getattr(p, "decision_function_shape", "") == "ovo" for p in self._parts)
        return "score" if hasattr(self.template, "decision_function") and not by_pairs else "label"

    def readable(self, table: Table, names: list[str]) -> Any:
        blind = len(self._parts) == 1 and type(self.template).__module__.startswith(_BLIND_TO_NAMES)
        if blind and table.numbers is not None:
            return table.numbers[:, table.positions(names)]
        x = table.select(names)
        if not isinstance(x, pd.DataFrame):
            return x
        plain = blind and set(map(str, set(x.dtypes.tolist()))) <= {"float64", "int64"}
        return x.to_numpy(dtype=float) if plain or self._is_pairwise else x

    def given(self, x: Any, trained: Any) -> tuple[Any, dict[str, Any]]:
        """What to hand the estimator, with any keywords. It is a copy, since a step may write to
        its input. `trained` are the input rows of the fit."""
        if (narrow := self.narrowed(x)) is not None:
            return narrow, {"check_input": False}
        if self._is_pairwise:
            return x[:, trained], {}
        if x.shape[1] == 1 and reads_documents(self.template):
            return np.asarray(x).ravel().copy(), {}
        return deepcopy(x), {}

    def narrowed(self, x: Any) -> Any:
        """For a plain tree, `x` as the tree would convert it, or None unless that is all finite. A
        small tree spends most of its time on checks, of which this is the one that counts."""
        is_plain = type(self.template) in _TREES and self.template.criterion != "poisson"
        if not is_plain or not isinstance(x, np.ndarray) or x.dtype.kind not in "fi":
            return None
        with np.errstate(all="ignore"):
            narrow = np.asarray(x, np.float32)
            return narrow if np.isfinite(np.einsum("np->", narrow)) else None

    def fit(self, sample: Sample) -> Fitted:
        present = np.unique(sample.y) if sample.response.classes else None
        if present is not None and len(present) == 1:
            return EstimatorFit(self, None, sample, present)
        estimator = self._fresh(sample.settings.short_seed)
        self.inner_splits.constrain_inner_cv(estimator, sample)
        labels = sample.labels.copy()
        if present is not None and self.numbers_classes:
            labels = np.searchsorted(present, sample.y)
        x, keywords = self.given(sample.x, sample.ids)
        if sample.prior_weights is not None:
            keywords[self._weight_keyword()] = sample.prior_weights.copy()
        skip = self._is_valid or self.config["skip_parameter_validation"]
        with config_context(**{**self.config, "skip_parameter_validation": skip}):
            estimator.fit(x, labels, **keywords)
        # A search survives a bad candidate, so its success proves nothing of its parameters.
        self._is_valid = not any(map(searches, self._parts))
        return EstimatorFit(self, estimator, sample, present)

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
        if sample.prior_weights is not None:
            self._weight_keyword()
        self.inner_splits.require_constrainable(sample)
        return recognised_engine(self, self.template, sample) or _Refits(self, sample)


def _searched(parameters: Mapping[str, Any]) -> Iterator[str]:
    """The paths of the parameters that a search overrides, so that setting them does nothing."""
    for path, given in parameters.items():
        owner, joint, last = path.rpartition("__")
        if last in ("param_grid", "param_distributions"):
            for grid in given if isinstance(given, list | tuple) else [given]:
                yield from (f"{owner}{joint}estimator__{name}" for name in grid)


class _Refits(Engine):
    model: Estimator

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        if (narrow := self.model.narrowed(self.sample.x)) is None:
            return super().refitter
        return self.model.fit, replace(self.sample, x=np.ascontiguousarray(narrow))

    def resampled(self, plan: Resamples, log: FitLog) -> tuple[Predictions, Bools]:
        self.model.inner_splits.require_constrainable(self.sample, with_copies=True)
        return super().resampled(plan, log)


class EstimatorFit(Fitted):
    """`estimator` is the fitted clone, or None if training held one class: the prediction."""

    def __init__(self, model: Estimator, estimator: Any, sample: Sample, present: Any) -> None:
        self.estimator, self._model, self._present = estimator, model, present
        self._source, self._ids, self._output = sample.source, sample.ids, sample.output
        self._target = sample.response.without_rows()
        self.events = ("missing_class",) * (
            present is not None and len(present) < len(sample.response.classes)
        )
        chosen = getattr(last_step(estimator), "best_params_", {})
        self.kept = [f"{name}={value}" for name, value in chosen.items()]

    def __repr__(self) -> str:
        return f"<fit of {self._model!r}>"

    def predict(self, new_rows: Any) -> Any:
        table, trained = Table(new_rows), self._source.table
        names = self._source.predictors()
        if not (table.is_frame and trained.is_frame) and table.names != trained.names:
            if len(table.names) != len(names):
                raise InputError(f"The new rows have {len(table.names)} columns, not {len(names)}.")
            names = table.names
        x = self._model.readable(table, names)
        return plain_predictions(self._target, self._predictions(x, self._target.multiclass))

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return self._predictions(sample.x, sample.source.needs_labels)

    def _call(self, method: str, x: Any) -> Any:
        x, keywords = self._model.given(x, self._ids)
        with config_context(**self._model.config):
            return getattr(self.estimator, method)(x, **keywords)

    def _predictions(self, x: Any, with_labels: bool) -> Predictions:
        target, rows = self._target, x.shape[0]
        if not target.classes:
            return Predictions("number", one_a_row(self._call("predict", x), rows).astype(float))
        if self.estimator is None:
            return replace(target.from_labels(np.repeat(self._present, rows)), kind=self._output)
        labels = None
        if with_labels or self._output != "probability":
            predicted = self._named(one_a_row(self._call("predict", x), rows))
            labels = label_codes(target, predicted).astype(float)
            if self._output == "label":
                return target.from_labels(labels)
        if hasattr(self.estimator, "classes_"):
            classes = self._named(self.estimator.classes_)
        else:
            classes = np.sort(np.asarray(target.classes)[self._present.astype(int)])
        if self._output == "probability":
            scores = probabilities(self._call("predict_proba", x))
            return target.predictions(self._output, class_scores(target, scores, classes), labels)
        scores = np.asarray(self._call("decision_function", x))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return target.predictions(
            self._output, class_scores(target, scores, classes, _LEAST_SCORE), labels
        )

    def _named(self, labels: Any) -> Any:
        if not self._model.numbers_classes:
            return labels
        return np.asarray(self._target.classes)[self._present[labels].astype(int)]
