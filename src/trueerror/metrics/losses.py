"""Per-row losses. Predictions may have leading axes, one set of predictions each."""

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.target import Target
from trueerror.errors import InputError

LEAST_PROBABILITY = float(np.finfo(float).eps)  # scikit-learn's floor


def squared(target: Target, y: Floats, predicted: Floats) -> Floats:
    errors = np.square(target.indicators(y) - target.scores(predicted))
    return errors.sum(axis=-1) if target.multiclass else errors


def squared_if_unrelated(y: Floats, predicted: Floats, shares: Floats) -> float:
    mean, mean_predicted = shares @ y, shares @ predicted
    spread = shares @ (y - mean) ** 2 + shares @ (predicted - mean_predicted) ** 2
    return float(spread + (mean - mean_predicted) ** 2)


def absolute(target: Target, y: Floats, predicted: Floats) -> Floats:
    return np.abs(y - target.scores(predicted))


def logarithmic(target: Target, y: Floats, predicted: Floats) -> Floats:
    chances = np.clip(target.scores(predicted), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    if target.multiclass:
        return -(target.indicators(y) * np.log(chances)).sum(axis=-1)
    return -y * np.log(chances) - (1 - y) * np.log1p(-chances)


def misclassified(target: Target, y: Floats, predicted: Floats) -> Floats:
    labels = target.labels(predicted)
    return np.not_equal(y, labels).astype(float) if target.multiclass else np.abs(y - labels)


def y_log_y(y: Floats) -> Floats:
    return y * np.log(np.where(y > 0, y, 1))


def deviance(target: Target, y: Floats, predicted: Floats) -> Floats:
    # Rounding can take a perfect prediction's below zero.
    return np.maximum(_deviance(target, y, predicted), 0)


def _deviance(target: Target, y: Floats, predicted: Floats) -> Floats:
    if target.output == "probability":
        saturated = 0 if target.classes else y_log_y(y) + y_log_y(1 - y)
        return 2 * (logarithmic(target, y, predicted) + saturated)
    if target.family == "gaussian":
        return squared(target, y, predicted)
    if (predicted < 0).any():
        raise InputError(
            f"The {target.family} deviance is undefined because a prediction is negative. "
            "Use link='log', or another metric."
        )
    means = np.maximum(predicted, LEAST_PROBABILITY * y.mean())
    if target.family == "poisson":
        return 2 * (y_log_y(y) - y * np.log(means) - y + means)
    return 2 * (y / means - np.log(y / means) - 1)
