"""The built-in models, which take any table and need no settings."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trueerror.data.columns import Columns, Factor, as_column, missing, refuse_mistyped
from trueerror.data.formulas.predictors import Predictors, idle_columns
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample, Source
from trueerror.data.settings import require_choice
from trueerror.data.table import Table
from trueerror.errors import InputError
from trueerror.models.base import Engine, FitLog, Fitted, Model
from trueerror.models.formula import linear
from trueerror.models.lasso.model import Lasso
from trueerror.models.lasso.tuning import Tuning
from trueerror.models.presets.encoding import Encoding
from trueerror.models.presets.lasso import EncodedLasso
from trueerror.models.supervised import Header, read_sample

if TYPE_CHECKING:
    from trueerror.models.sklearn.estimator import Estimator

NAMES = ("linear", "ridge", "lasso", "tree", "forest", "boosting", "knn")


def preset(name: str, family: str | None = None) -> Model:
    """A built-in model: "linear", "ridge", "lasso", "tree", "forest", "boosting" or "knn".

    It takes text, dates and gaps, and tunes itself within each fit. A target of text, or of two
    whole numbers, gets a classifier; `family="gaussian"` makes the latter a quantity.
    """
    require_choice("model", name, NAMES)
    return Preset(name, family)


def count_classes(name: str, values: Any, positive: Any, family: str | None) -> int:
    """Of a target; 0 if it is a quantity."""
    y = as_column(values)
    if isinstance(y, Factor):
        refuse_mistyped(name, y)
        return len(y.levels)
    found = np.unique(y[~missing(y)])
    are_labels = positive is not None or (found == found.round()).all()
    return 2 if len(found) == 2 and are_labels and family in (None, "binomial") else 0


class _Encodable(Predictors):
    """Columns that wait for an `Encoding`, and not for a formula's terms."""


@dataclass(frozen=True, repr=False)
class Preset(Model):
    name: str
    family: str | None = None
    changes: dict[str, Any] = field(default_factory=dict, hash=False)

    def __repr__(self) -> str:
        return self.name

    def varied(self, name: str, value: Any) -> "Preset":
        return replace(self, changes={**self.changes, name: value})

    def prepare(self, source: Source) -> Sample:
        classes = count_classes(*source.target_values(), source.settings.positive, self.family)
        if self.family not in (None, {0: "gaussian", 2: "binomial"}.get(classes)):
            raise InputError(f"{self!r} cannot honour the family {self.family} on this target.")
        names = source.predictors()
        columns = Columns.read(source.table, names)
        for name, factor in columns.factors.items():
            refuse_mistyped(name, factor)
        gaps = columns.gaps()
        idle = idle_columns(columns, gaps, ())
        used = source.predictors(*(name for caution in idle for name in caution.columns))
        if not used:
            reasons = " ".join(caution.message for caution in idle)
            raise InputError(f"There are no predictors. {reasons}".strip())
        if self.name == "linear" and classes <= 2 and not gaps.keys() & used:
            return self._linear(bool(classes)).prepare(source)
        sample = read_sample(source, source.table.select(names), classifies=bool(classes))
        columns = Columns.read(source.table, used) if idle else columns
        return replace(
            sample,
            x=_Encodable(columns.take(sample.ids), False, (), ()),
            output="probability" if classes else "number",
            cautions=(*sample.cautions, *idle),
        )

    def fit(self, sample: Sample) -> Fitted:
        classifies = bool(sample.response.classes)
        if isinstance(sample.x, _Encodable):
            return PresetFit(self._learner(sample), sample)
        return self._linear(classifies).fit(sample)

    def engine(self, sample: Sample) -> Engine:
        classifies = bool(sample.response.classes)
        if not isinstance(sample.x, _Encodable):
            return self._linear(classifies).engine(sample)
        self._learner(sample)  # refuses an unknown setting now, and not as a failed fit
        return Engine(self, sample)

    def _linear(self, classifies: bool) -> Model:
        model = linear(family="binomial" if classifies else "gaussian")
        for name, value in self.changes.items():
            model = model.varied(name, value)
        return model

    def _learner(self, sample: Sample) -> "Estimator | EncodedLasso":
        classifies = bool(sample.response.classes)
        if self.name == "lasso" and not sample.response.multiclass:
            model = Lasso(linear(family="binomial" if classifies else "gaussian"), Tuning())
            for name, value in self.changes.items():
                model = model.varied(name, value)
            return EncodedLasso(model)
        from trueerror.models.presets.catalogue import learner  # scikit-learn is slow to import

        return learner(self.name, classifies, self.changes)


class PresetFit(Fitted):
    """`estimator` is the learner, which was fitted to the encoded columns."""

    def __init__(self, learner: "Estimator | EncodedLasso", sample: Sample) -> None:
        columns = sample.x.columns
        self._header, self._kinds = Header.of(sample.source), columns.take(sample.ids[:0])
        self._encoding = Encoding(columns)
        self._fit = learner.plain_fit(replace(sample, x=self._encoding.apply(columns)))
        self.estimator, self.events = self._fit.estimator, self._fit.events

    def __repr__(self) -> str:
        return repr(self._fit)

    def predict(self, new_rows: Any) -> Any:
        table, trained = Table(new_rows), self._header.predictors
        if (names := self._header.predictors_in(table)) != trained:
            table = Table(pd.DataFrame(table.select(names)).set_axis(trained, axis="columns"))
        columns = Columns.read(table, self._kinds.all_names).typed_like(self._kinds)
        columns.gaps()  # refuses infinities
        return self._fit.predict_from(self._encoding.apply(columns))

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        encoded = replace(sample, x=self._encoding.apply(sample.x.columns))
        return self._fit.predict_sample(encoded, log)
