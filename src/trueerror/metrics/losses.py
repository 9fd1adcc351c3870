"""Per-row losses. Predictions may have leading axes, one set of predictions each."""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import Bools, Floats
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.errors import InputError

LEAST_PROBABILITY = float(np.finfo(float).eps)  # scikit-learn's floor


def clipped(chances: Floats) -> Floats:
    return np.clip(chances, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)


def cross_entropy(y: Floats, chances: Floats) -> Floats:
    chances = clipped(chances)
    return -y * np.log(chances) - (1 - y) * np.log1p(-chances)


def squared(y: Response, p: Predictions) -> Floats:
    errors = y.indicators - p.scores
    errors *= errors
    return errors.sum(axis=-1) if y.multiclass else errors


def brier(y: Response, p: Predictions) -> Floats:
    """Of one trial. A proportion's trials also scatter about that proportion."""
    return squared(y, p) if y.classes else squared(y, p) + y.values * (1 - y.values)


def absolute(y: Response, p: Predictions) -> Floats:
    return np.abs(y.values - p.scores)


def logarithmic(y: Response, p: Predictions) -> Floats:
    if not y.multiclass:
        return cross_entropy(y.values, p.scores)
    return -(y.indicators * np.log(clipped(p.scores))).sum(axis=-1)


def misclassified(y: Response, p: Predictions) -> Floats:
    if y.multiclass:
        return np.not_equal(y.values, p.labels).astype(float)
    return np.abs(y.values - p.labels)


def deviance(y: Response, p: Predictions) -> Floats:
    if y.classes:
        return 2 * logarithmic(y, p)
    return y.distribution.deviances(y.values, p.scores) if y.distribution else squared(y, p)


def deviance_as(kind: Response, y: Response, p: Predictions) -> Floats:
    return deviance(replace(kind, values=y.values), p)


def percentage(y: Response, p: Predictions) -> Floats:
    return np.abs(1 - p.scores / y.values)


def squared_log(y: Response, p: Predictions) -> Floats:
    if (p.scores <= -1).any():
        raise InputError(
            f"The RMSLE is undefined for a prediction of {p.scores.min():.4g}. Use a log link, or "
            f"model log1p({y.name}) and score it by 'rmse'."
        )
    return np.square(np.log1p(y.values) - np.log1p(p.scores))


def pinball(quantile: float, y: Response, p: Predictions) -> Floats:
    errors = y.values - p.scores
    return np.maximum(quantile * errors, (quantile - 1) * errors)


def observed_and_expected(y: Response, p: Predictions) -> list[Floats]:
    return [y.values, p.scores]


def is_nonzero(y: Floats) -> Bools:
    return y != 0


def has_log1p(y: Floats) -> Bools:
    return y > -1
