"""Per-row losses. Predictions may have leading axes, one set of predictions each."""

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.response import Target
from trueerror.models.families import FAMILIES, LEAST_PROBABILITY, cross_entropy


def squared(target: Target, y: Floats, predicted: Floats) -> Floats:
    errors = target.indicators(y) - target.scores(predicted)
    errors *= errors
    return errors.sum(axis=-1) if target.multiclass else errors


def squared_if_unrelated(y: Floats, predicted: Floats, shares: Floats) -> float:
    mean, mean_predicted = shares @ y, shares @ predicted
    spread = shares @ (y - mean) ** 2 + shares @ (predicted - mean_predicted) ** 2
    return float(spread + (mean - mean_predicted) ** 2)


def absolute(target: Target, y: Floats, predicted: Floats) -> Floats:
    return np.abs(y - target.scores(predicted))


def logarithmic(target: Target, y: Floats, predicted: Floats) -> Floats:
    if not target.multiclass:
        return cross_entropy(y, target.scores(predicted))
    chances = np.clip(target.scores(predicted), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return -(target.indicators(y) * np.log(chances)).sum(axis=-1)


def misclassified(target: Target, y: Floats, predicted: Floats) -> Floats:
    labels = target.labels(predicted)
    return np.not_equal(y, labels).astype(float) if target.multiclass else np.abs(y - labels)


def deviance(target: Target, y: Floats, predicted: Floats) -> Floats:
    if target.classes:
        return 2 * logarithmic(target, y, predicted)
    family = "binomial" if target.output == "probability" else target.family
    return FAMILIES[family].deviances(y, predicted)
