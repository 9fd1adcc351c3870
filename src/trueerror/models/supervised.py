"""What estimators and functions share: reading their rows, and their predictions of classes."""

from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.arrays import Floats, Ints
from trueerror.data.columns import Factor, as_column, missing, refuse_mistyped
from trueerror.data.sample import Sample, Source, take_rows
from trueerror.data.target import Target, encode_classes
from trueerror.errors import FitError, InputError, listing


def read_sample(source: Source, x: Any, classifies: bool) -> Sample:
    """The predictors `x` as they are, missing values included, on the rows that have a target."""
    name, values = source.target_values()
    ids, cautions = source.usable({name: missing(as_column(values))})
    if not source.is_whole(ids):
        x, values = take_rows(x, ids), values.take(ids)
    if classifies:
        y, classes = encode_classes(name, values, source.settings.positive)
        if len(classes) > max(len(y) / 2, 20):
            raise InputError(
                f"The target {name!r} has {len(classes):,} classes in {len(y):,} rows. "
                "Use a regressor for numbers."
            )
        target = Target(name, "label", classes=classes, labelled=True)
        return source.sample(x, y, target, ids, cautions)
    numbers = as_column(values)
    if isinstance(numbers, Factor):
        refuse_mistyped(name, numbers)
        levels = listing(numbers.levels[:3])
        raise InputError(f"The target {name!r} holds text ({levels}). Use a classifier.")
    if source.settings.positive is not None:
        raise InputError("positive names the event of a target with two classes.")
    return source.sample(x, numbers, Target(name), ids, cautions)


def label_codes(target: Target, labels: Any) -> Ints:
    known = {label: code for code, label in enumerate(target.classes)}
    codes, distinct = pd.factorize(np.asarray(labels).ravel(), use_na_sentinel=False)
    if stray := [label for label in distinct.tolist() if label not in known]:
        raise FitError(f"It predicted {stray[0]!r}, which is not among {listing(target.classes)}.")
    return np.array([known[label] for label in distinct.tolist()])[codes]


def class_scores(target: Target, scores: Any, classes: Any, absent: float = 0.0) -> Floats:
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


def plain_predictions(target: Target, predictions: Floats) -> Any:
    """What `predict` returns to users: numbers, the event's probability, or else labels."""
    if not target.classes or (target.output == "probability" and not target.multiclass):
        return target.scores(predictions)
    return np.asarray(target.classes)[target.labels(predictions).astype(int)]
