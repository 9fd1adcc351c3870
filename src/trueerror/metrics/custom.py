"""A user's function as a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response
from trueerror.errors import InputError
from trueerror.metrics.metric import MeanLoss, Metric


def of_function(
    function: Callable[..., Any], needs: Output | None, greater_is_better: bool, per_row: bool
) -> Metric:
    named = getattr(function, "func", function)  # through a partial
    name = getattr(named, "__name__", "loss").strip("<>")
    name = name.replace("lambda", "score" if greater_is_better else "loss")
    shared: dict[str, Any] = {
        "name": name,
        "label": name,
        "short_label": name.replace("_", " "),
        "needs": needs,
        "direction": "max" if greater_is_better else "min",
        "bounds": (-np.inf, np.inf),
    }
    call = _Call(function, name, needs)
    if not per_row:
        return _OfSet(call=call, **shared)
    return MeanLoss(losses=call.gains_negated if greater_is_better else call.losses, **shared)


@dataclass(frozen=True)
class _Call:
    """`function(actual, predicted)`. Classes come as their codes, the event's being 1."""

    function: Callable[..., Any]
    name: str
    needs: Output | None

    def handed(self, y: Response, p: Predictions) -> tuple[Floats, tuple[int, ...]]:
        """The part of the predictions that it reads, and the shape of one row's."""
        labelled = self.needs == "label" or (self.needs is None and p.kind in ("score", "label"))
        return (p.labels, ()) if labelled else (p.scores, y.shape)

    def losses(self, y: Response, p: Predictions) -> Floats:
        predicted, row = self.handed(y, p)
        shape = np.broadcast_shapes(y.values.shape, predicted.shape[: predicted.ndim - len(row)])
        actual = np.broadcast_to(y.values, shape).flatten()
        predicted = np.broadcast_to(predicted, shape + row).reshape(-1, *row).copy()
        found = np.asarray(self.function(actual, predicted), dtype=float)
        if found.shape != actual.shape or not np.isfinite(found).all():
            raise InputError(
                f"The metric {self.name!r} must return one finite loss for each row. For one "
                "number in all, use te.metric(…, per_row=False)."
            )
        return found.reshape(shape)

    def gains_negated(self, y: Response, p: Predictions) -> Floats:
        return -self.losses(y, p)

    def of_set(self, actual: Floats, predicted: Floats, weights: Floats) -> float:
        rows, keywords = np.flatnonzero(weights), {}
        if not len(rows):
            return np.nan
        if np.ptp(weights[rows]) and "sample_weight" in signature(self.function).parameters:
            keywords["sample_weight"] = weights[rows]
        elif np.ptp(weights[rows]):
            if (weights % 1).any() or weights.mean() > 100:
                raise InputError(f"With weights, {self.name!r} must take sample_weight.")
            rows = np.repeat(rows, weights[rows].astype(int))
        found = np.asarray(self.function(actual[rows], predicted[rows], **keywords), dtype=float)
        if found.ndim:
            raise InputError(f"With per_row=False, {self.name!r} must return one number.")
        return float(found)


@dataclass(frozen=True, kw_only=True)
class _OfSet(Metric):
    call: _Call

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        predicted, row = self.call.handed(y, p)
        shape = np.broadcast_shapes(weights.shape, predicted.shape[: predicted.ndim - len(row)])
        sets = np.broadcast_to(predicted, shape + row).reshape(-1, len(y), *row)
        weightings = np.broadcast_to(weights, shape).reshape(-1, len(y))
        found = [self.call.of_set(y.values, *each) for each in zip(sets, weightings, strict=True)]
        return np.reshape(found, shape[:-1])
