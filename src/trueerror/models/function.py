"""A function `fit(train) -> predict` as a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.columns import Factor, as_column, missing
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response, says_event
from trueerror.data.sample import Sample, Source
from trueerror.data.table import Table, is_name
from trueerror.errors import FitError, InputError, listing
from trueerror.metrics.survival.base import as_censored
from trueerror.models.base import FitLog, Fitted, Model, attempt
from trueerror.models.supervised import (
    class_scores,
    label_codes,
    one_a_row,
    plain_predictions,
    probabilities,
    read_sample,
)
from trueerror.models.survival import CensoredFit, read_censored


@dataclass(frozen=True, repr=False)
class Function(Model):
    """`train` is a table with every column, the target too; `predict` gets all but the target."""

    function: Callable[..., Callable[[Any], Any]]
    name: str | None = None
    keywords: dict[str, Any] = field(default_factory=dict, hash=False)

    def __repr__(self) -> str:
        return self.name or str(getattr(self.function, "__name__", type(self.function).__name__))

    def prepare(self, source: Source) -> Sample:
        if source.follow_up is not None:
            return self._censored(source, source.follow_up.columns)
        name, values = source.target_values()
        if not is_name(source.target) and name in source.table:
            raise InputError(
                f"The data already have a column {name!r}. Pass the target by its name."
            )
        counts = source.settings.counts  # spent in writing the rows out
        x = _frame(source.table, name, *([str(counts)] if is_name(counts) else []))
        weights = source.settings.weights
        if weights is not None and not is_name(weights):
            if "weights" in x.columns:
                raise InputError(
                    "The data already have a column 'weights'. Pass the weights by name."
                )
            x = _joined(x, {"weights": np.asarray(source.table.vector(weights, "weights"))})
        y = as_column(values)
        text = isinstance(y, Factor) or source.settings.positive is not None
        if not text and not ((y == 0) | (y == 1) | missing(y)).all():
            return read_sample(source, x, classifies=False)
        sample = read_sample(source, x, classifies=True)
        # Only a fit can tell whether a function gives probabilities, labels or numbers.
        trial = source.learnable(sample)
        raw = attempt(lambda: self._fit(trial).raw(trial.x))
        output = _output(raw, sample.response, numbers_allowed=not text)
        if output == "number":
            return read_sample(source, x, classifies=False)
        told = source.settings.positive is not None or says_event(sample.response.event)
        if output == "probability" and not _is_matrix(raw) and not told:
            raise InputError(
                f"{self!r} gives one probability a row. Say with positive= which of "
                f"{listing(sample.response.classes)} it is the probability of."
            )
        return replace(sample, output=output)

    def _censored(self, source: Source, columns: tuple[str, ...]) -> Sample:
        """Only a fit can tell whether its `predict` takes a time."""
        if len(columns) < 2:
            raise InputError("A function needs its target by name: te.censored('time', 'event').")
        counts, weights = source.settings.counts, source.settings.weights
        if weights is not None and not is_name(weights):
            raise InputError("With a censored target, a function needs the weights by name.")
        x = _frame(source.table, *columns, *([str(counts)] if is_name(counts) else []))
        sample = read_censored(source, x, has_risks=False, proportional=True)
        trial = attempt(lambda: _CensoredFunctionFit(self, source.learnable(sample)))
        return read_censored(source, x, has_risks=trial.takes_time, proportional=True)

    def varied(self, name: str, value: Any) -> "Function":
        try:
            signature(self.function).bind_partial(None, **{name: value})
        except TypeError:
            raise InputError(f"The function {self!r} takes no keyword {name!r}.") from None
        return replace(self, keywords={**self.keywords, name: value})

    def fit(self, sample: Sample) -> Fitted:
        return _CensoredFunctionFit(self, sample) if sample.response.censored else self._fit(sample)

    def _fit(self, sample: Sample) -> "FunctionFit":
        return FunctionFit(self.trained(sample, {sample.response.name: sample.labels}), sample)

    def trained(self, sample: Sample, target: dict[str, Any]) -> Callable[..., Any]:
        predict = self.function(_given(sample.x, target), **self.keywords)
        if not callable(predict):
            raise FitError(
                f"{self!r} must return a function that predicts, not a {type(predict).__name__}."
            )
        return predict


class FunctionFit(Fitted):
    def __init__(self, predict: Callable[..., Any], sample: Sample) -> None:
        self._predict, self._target = predict, sample.response.without_rows()
        self._output = sample.output
        self._library = None if isinstance(sample.x, pd.DataFrame) else sample.x.implementation
        self._seen = np.unique(sample.labels) if sample.response.classes else np.empty(0)
        self.events = ("missing_class",) * (len(self._seen) < len(sample.response.classes))

    def raw(self, rows: Any, **keywords: Any) -> Any:
        given = _given(rows, {})
        index = getattr(given, "index", None)
        return _in_order(self._predict(given, **keywords), index)

    def readable(self, new_rows: Any, without: Sequence[str] = ()) -> Any:
        """The rows without the target, in the kind of table that trained the function."""
        rows = _frame(Table(new_rows), self._target.name, *without)
        if isinstance(rows, pd.DataFrame):
            if self._library is None:
                return rows
            import narwhals

            rows = narwhals.from_native(rows.reset_index(drop=True))
        if self._library is None:
            return rows.to_pandas()
        return rows if rows.implementation is self._library else rows.lazy().collect(self._library)

    def predict(self, new_rows: Any) -> Any:
        return plain_predictions(self._target, self._laid_out(self.readable(new_rows)))

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return self._laid_out(sample.x)

    def _laid_out(self, rows: Any) -> Predictions:
        target, raw = self._target, self.raw(rows)
        if self._output == "label":
            labels = label_codes(target, one_a_row(raw, len(rows))).astype(float)
            return target.from_labels(labels)
        if target.classes and _is_matrix(raw):
            named = isinstance(raw, pd.DataFrame) and set(raw.columns) <= set(target.classes)
            every = np.shape(raw)[1] == len(target.classes)
            classes = raw.columns if named else sorted(target.classes) if every else self._seen
            return target.predictions(
                "probability", class_scores(target, probabilities(raw), classes)
            )
        return target.predictions(self._output, np.asarray(one_a_row(raw, len(rows)), dtype=float))


class _CensoredFunctionFit(CensoredFit):
    """`predict(rows)` is the log relative hazard, and any `predict(rows, at=…)` the risk."""

    def __init__(self, model: Function, sample: Sample) -> None:
        super().__init__(sample)
        self._columns, table = as_censored(sample.response).columns, sample.source.table
        target = {name: np.asarray(table.column(name))[sample.ids] for name in self._columns}
        predict = model.trained(sample, target)
        self._plain, self.takes_time = (
            FunctionFit(predict, sample),
            "at" in signature(predict).parameters,
        )

    def readable(self, new_rows: Any) -> Any:
        return self._plain.readable(new_rows, self._columns)

    def order(self, x: Any) -> Any:
        return self._plain.raw(x)

    def risks(self, x: Any, times: Sequence[float]) -> list[Any]:
        return [self._plain.raw(x, at=time) for time in times]


def _output(raw: Any, target: Response, numbers_allowed: bool) -> Output:
    values = np.asarray(raw)
    if _is_matrix(raw):
        return "probability"
    if values.dtype.kind != "f" or target.multiclass:
        return "label"
    if ((values >= 0) & (values <= 1)).all():
        return "probability"
    return "number" if numbers_allowed else "label"


def _in_order(raw: Any, index: Any) -> Any:
    """Predictions that carry the rows' labels in another order, as after a sort, are put back."""
    if not isinstance(raw, pd.Series | pd.DataFrame) or not isinstance(index, pd.Index):
        return raw
    labelled = raw.index.is_unique and not raw.index.equals(pd.RangeIndex(len(raw)))
    same_rows = len(raw) == len(index) and raw.index.isin(index).all()
    return raw.reindex(index) if labelled and same_rows else raw


def _is_matrix(raw: Any) -> bool:
    return np.ndim(raw) == 2 and np.shape(raw)[1] > 1


def _frame(table: Table, *without: str) -> Any:
    """A pandas frame, or for any other kind of table, narwhals' view of it."""
    if table.is_sparse:
        raise InputError("A function needs a table or an array, not a sparse matrix.")
    if table.is_frame and not isinstance(table.data, pd.DataFrame):
        return table.data.drop([name for name in without if name in table])
    names = [name for name in table.names if name not in without]
    columns = table.select(names)
    return columns if table.is_frame else pd.DataFrame(columns, columns=names, copy=False)


def _given(rows: Any, more: dict[str, Any]) -> Any:
    """The rows and any more columns, as a table of the user's kind that is safe to change."""
    if not isinstance(rows, pd.DataFrame):
        return _joined(rows.clone(), more).to_native()
    return _joined(rows if rows.index.is_unique else rows.reset_index(drop=True), more)


def _joined(rows: Any, columns: dict[str, Any]) -> Any:
    if isinstance(rows, pd.DataFrame):
        return rows.assign(**columns)
    import narwhals

    for name, values in columns.items():
        series = narwhals.new_series(
            name, values.tolist() if values.dtype == object else values, backend=rows.implementation
        )
        rows = narwhals.concat([rows, series.to_frame()], how="horizontal")
    return rows
