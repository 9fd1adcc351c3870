"""What estimators and functions share: reading their rows, and their predictions of classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from trueerror.data.arrays import Floats, Ints
from trueerror.data.columns import as_column, missing
from trueerror.data.predictions import Predictions
from trueerror.data.response import (
    Response,
    encode_classes,
    numeric_target,
    refuse_own_target,
    require_few_classes,
)
from trueerror.data.sample import Sample, Source, take_rows
from trueerror.data.table import Table, is_name
from trueerror.errors import FitError, InputError, listing

_TOP_ROWS = 16


@dataclass(frozen=True)
class Header:
    """All that a fit remembers of its table: enough to find its predictors among new rows."""

    names: list[str]
    predictors: list[str]
    is_frame: bool

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls(source.table.names, source.predictors(), source.table.is_frame)

    def predictors_in(self, table: Table) -> list[str]:
        """By name, or by position if either table is an array."""
        if (table.is_frame and self.is_frame) or table.names == self.names:
            return self.predictors
        if len(table.names) != len(self.predictors):
            raise InputError(
                f"The new rows have {len(table.names)} columns, not {len(self.predictors)}."
            )
        return table.names


def read_sample(source: Source, x: Any, classifies: bool) -> Sample:
    """The predictors `x` as they are, missing values included, on the rows that have a target."""
    name, values = source.target_values()
    ids, cautions = source.usable({name: missing(as_column(values))})
    if not source.is_whole(ids):
        x, values = take_rows(x, ids), values.take(ids)
    if not is_name(source.target):
        refuse_own_target(columns_holding(x, values))
    if classifies:
        target = encode_classes(name, values, source.settings.positive)
        require_few_classes(name, values, len(target.classes))
        return source.sample(x, target, "label", ids, cautions)
    numbers = numeric_target(name, values, source.settings.positive, "Use a classifier.")
    return source.sample(x, Response(name, numbers), "number", ids, cautions)


def columns_holding(x: Any, values: Any) -> list[str]:
    """The columns of `x` that equal these values. The top rows rule out nearly all."""
    table, y = Table(x), np.asarray(values)
    top = x.head(_TOP_ROWS) if table.is_frame else x[:_TOP_ROWS]
    top = top.toarray() if table.is_sparse else np.asarray(top)

    def is_target(cells: Any) -> bool:
        mine, theirs = (
            pd.Series(each, dtype=object) for each in (np.asarray(cells), y[: len(cells)])
        )
        return mine.equals(theirs)

    if top.dtype.kind in "fiub" and y.dtype.kind in "fiub":
        alike = (top == y[: len(top), None]).all(axis=0)
    else:
        alike = np.array([is_target(cells) for cells in top.T], dtype=bool)
    names = (table.names[position] for position in np.flatnonzero(alike))
    return [name for name in names if is_target(table.column(name))]


def label_codes(target: Response, labels: Any) -> Ints:
    known = {label: code for code, label in enumerate(target.classes)}
    codes, distinct = pd.factorize(np.asarray(labels).ravel(), use_na_sentinel=False)
    if stray := [label for label in distinct.tolist() if label not in known]:
        raise FitError(f"It predicted {stray[0]!r}, which is not among {listing(target.classes)}.")
    return np.array([known[label] for label in distinct.tolist()])[codes]


def class_scores(target: Response, scores: Any, classes: Any, absent: float = 0.0) -> Floats:
    """From a column for each of `classes`, the scores as the target lays them out."""
    if scores.shape[1:] != (len(classes),):
        raise FitError(f"It gave scores of the shape {scores.shape} for {len(classes)} classes.")
    spread = np.full((len(scores), len(target.classes)), absent)
    spread[:, label_codes(target, classes)] = scores
    return spread if target.multiclass else spread[:, 1]


def probabilities(predicted: Any) -> Floats:
    """A column a class, refused unless they are probabilities."""
    values = np.asarray(predicted, dtype=float)
    if values.ndim == 1:
        values = np.column_stack([1 - values, values])
    if values.min() < -1e-6 or np.abs(values.sum(axis=1) - 1).max() > 1e-3:
        raise FitError("Its probabilities are negative, or do not add up to one in each row.")
    return values


def one_a_row(predicted: Any, rows: int) -> Any:
    values = np.asarray(predicted)
    if values.shape not in ((rows,), (rows, 1)):
        raise FitError(f"It gave predictions of the shape {values.shape} for {rows:,} rows.")
    return values.reshape(rows)


def plain_predictions(target: Response, predictions: Predictions) -> Any:
    """What `predict` returns to users: numbers, the event's probability, or else labels."""
    if not target.classes or (predictions.kind == "probability" and not target.multiclass):
        return predictions.scores
    return target.named(predictions.labels)
