"""The area under the ROC curve, with weights and ties. Several classes: the mean of each against
the rest."""

from collections.abc import Iterator, Sequence

import numpy as np

from trueerror.data.arrays import Bools, Floats
from trueerror.data.response import Target


def _contests(target: Target, y: Floats, predicted: Floats) -> Iterator[tuple[Floats, Floats]]:
    scores = target.scores(predicted)
    if not target.multiclass:
        yield y, scores
        return
    for code in range(len(target.classes)):
        yield np.equal(y, code).astype(float), scores[..., code]


def _mass_below(masses: Floats, tied: Bools) -> Floats:
    """For sorted scores, the mass below each and half of the mass level with it.

    `tied` says of each score but the last whether the next equals it.
    """
    through = np.cumsum(masses, axis=-1)
    if not tied.any():
        return through - masses / 2
    before = through - masses
    before[..., 1:] *= ~tied
    np.copyto(through[..., :-1], np.inf, where=tied)
    ends = np.minimum.accumulate(through[..., ::-1], axis=-1)[..., ::-1]
    return (np.maximum.accumulate(before, axis=-1) + ends) / 2


def auc(target: Target, y: Floats, predicted: Floats, weights: Sequence[Floats]) -> Floats:
    areas = []
    for events, scores in _contests(target, y, predicted):
        order = np.argsort(scores, axis=-1)
        flat = order + np.arange(len(order))[:, None] * len(y)
        ranked, hits = scores.take(flat), events.take(order)
        tied = ranked[:, 1:] == ranked[:, :-1]
        for weighting in weights:
            masses = weighting.take(order if len(weighting) == 1 else flat)
            positive = masses * hits
            negative = masses - positive
            wins = np.einsum("bn,bn->b", positive, _mass_below(negative, tied))
            with np.errstate(invalid="ignore"):
                areas.append(wins / (positive.sum(axis=-1) * negative.sum(axis=-1)))
    stacked = np.reshape(areas, (-1, len(weights), len(predicted)))
    with np.errstate(invalid="ignore"):
        return np.nansum(stacked, axis=0) / np.isfinite(stacked).sum(axis=0)


def auc_pointwise(
    target: Target, y: Floats, predicted: Floats, weights: Floats
) -> tuple[float, Floats]:
    """The area, and each row's share of its error, from DeLong's placements."""
    areas, shares = [], np.zeros(len(y))
    for events, scores in _contests(target, y, predicted):
        order = np.argsort(scores)
        ranked, masses = scores[order], weights[order]
        positive = masses * events[order]
        negative = masses - positive
        if not positive.any() or not negative.any():
            continue
        positive, negative = positive / positive.sum(), negative / negative.sum()
        tied = ranked[1:] == ranked[:-1]
        beaten = _mass_below(negative, tied)
        area = float(positive @ beaten)
        beating = 1 - _mass_below(positive, tied)
        shares[order] += positive * (beaten - area) + negative * (beating - area)
        areas.append(area)
    return (float(np.mean(areas)), shares / len(areas)) if areas else (np.nan, shares)
