"""Metrics of hits and misses. With several classes, the mean of each against the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response
from trueerror.metrics.metric import OfMeans

# Of the shares of rows that are, for each class: hits, truly of it, and said to be of it.
Formula = Callable[[Floats, Floats, Floats], Floats]


def _ratio(above: Floats, below: Floats) -> Floats:
    """Zero where nothing is counted, as in scikit-learn."""
    return np.where(below > 1e-15, above / below, 0.0)


def precision(hits: Floats, actual: Floats, said: Floats) -> Floats:
    return _ratio(hits, said)


def recall(hits: Floats, actual: Floats, said: Floats) -> Floats:
    return _ratio(hits, actual)


def specificity(hits: Floats, actual: Floats, said: Floats) -> Floats:
    return _ratio(1 - actual - said + hits, 1 - actual)


def npv(hits: Floats, actual: Floats, said: Floats) -> Floats:
    return _ratio(1 - actual - said + hits, 1 - said)


def f1(hits: Floats, actual: Floats, said: Floats) -> Floats:
    return _ratio(2 * hits, actual + said)


def _terms(y: Response, p: Predictions) -> list[Floats]:
    """For each class in turn, and so for the event last."""
    if not y.multiclass:
        pairs = [(1 - y.values, 1 - p.labels), (y.values, p.labels)]
    else:
        pairs = [(1.0 * (y.values == k), 1.0 * (p.labels == k)) for k in range(len(y.classes))]
    return [term for actual, said in pairs for term in (actual * said, actual, said)]


def _by_class(means: tuple[Floats, ...]) -> tuple[Floats, Floats, Floats]:
    stacked = np.array(np.broadcast_arrays(*means))
    return stacked[0::3], stacked[1::3], stacked[2::3]


@dataclass(frozen=True)
class Averaged:
    """The event's value; or the mean over the classes that occur or are said, if `macro` or if
    there are several."""

    formula: Formula
    macro: bool = False

    def __call__(self, *means: Floats) -> Floats:
        hits, actual, said = _by_class(means)
        values, present = self.formula(hits, actual, said), actual + said > 0
        if len(hits) == 2 and not self.macro:
            return np.where((actual > 0).all(axis=0), values[1], np.nan)
        return (values * present).sum(axis=0) / present.sum(axis=0)


def balanced_accuracy(*means: Floats) -> Floats:
    hits, actual, _ = _by_class(means)
    present = (actual > 0).sum(axis=0)
    return np.where(present > 1, _ratio(hits, actual).sum(axis=0) / present, np.nan)


def matthews(*means: Floats) -> Floats:
    hits, actual, said = _by_class(means)
    spreads = (1 - np.square(actual).sum(axis=0)) * (1 - np.square(said).sum(axis=0))
    covariance = hits.sum(axis=0) - (actual * said).sum(axis=0)
    return _ratio(covariance, np.sqrt(np.where(spreads > 1e-14, spreads, 0)))


@dataclass(frozen=True, kw_only=True)
class OfConfusion(OfMeans):
    needs: Output | None = "label"
    terms: Callable[[Response, Predictions], Sequence[Floats]] = field(default=_terms)
    undefined: str = "the test rows hold one class"
    needs_classes: bool = True

    def trials(self, y: Response, p: Predictions, weights: Floats) -> float:
        """As many as would give a share the variance that this has with half a row more in each
        cell. An empty cell would otherwise count as certain."""
        count = len(y.classes)
        codes = (y.values * count + self.decided(p).labels).astype(int)
        masses = np.bincount(codes, weights, count**2) * weights.sum() / (weights @ weights)
        masses += 2 / count**2
        actual, said = np.divmod(np.arange(count**2, dtype=float), count)
        cells = replace(y, values=actual), Predictions("label", said, said), masses
        plain, most = replace(self, threshold=None), self.loss_bounds[1]
        loss, variance = float(plain.loss(*cells)), np.sum(plain.influence(*cells) ** 2 / masses)
        return loss * (most - loss) / float(variance)


@dataclass(frozen=True)
class Benefit:
    """Minus a row's net benefit: a hit gains one, and a false alarm costs the threshold's odds."""

    threshold: float

    def __call__(self, y: Response, p: Predictions) -> Floats:
        odds = self.threshold / (1 - self.threshold)
        return np.where(p.scores >= self.threshold, odds * (1 - y.values) - y.values, 0)
