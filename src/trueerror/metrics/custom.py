"""A user's function, or one of scikit-learn's scorers, as a metric."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any, Self

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response
from trueerror.errors import InputError
from trueerror.metrics.metric import MeanLoss, Metric, each_set

_PROBED = np.array([0.003, 0.02, 0.11, 0.3, 0.49, 0.51, 0.7, 0.89, 0.98, 0.997])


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
        "call": _Call(function, name, needs == "label", -1 if greater_is_better else 1),
    }
    return _OfRows(losses=shared["call"].losses, **shared) if per_row else _OfSet(**shared)


def of_scorer(scorer: Any) -> Metric:
    """From `make_scorer`, which shows its parts only in private attributes."""
    methods = str(scorer._response_method)
    needs: Output | None = None
    if methods != "predict":
        needs = "score" if "decision_function" in methods else "probability"
    function = partial(scorer._score_func, **scorer._kwargs)
    metric = of_function(function, needs, scorer._sign > 0, per_row=False)
    return replace(metric, needs_event="pos_label" in _open_parameters(function))


def _open_parameters(function: Callable[..., Any]) -> set[str]:
    bound = getattr(function, "keywords", {})
    averaged = bound.get("average", "binary") != "binary"
    return set() if averaged else set(signature(function).parameters) - set(bound)


@dataclass(frozen=True)
class _Call:
    """`function(actual, predicted)`. Classes come as their codes, the event's being 1, unless they
    are to come `as_written`."""

    function: Callable[..., Any]
    name: str
    reads_labels: bool
    sign: int
    as_written: bool = False
    is_typed: bool = False  # whether labels are integers, which can index a matrix of costs

    def handed(self, y: Response, p: Predictions) -> tuple[Floats, tuple[int, ...]]:
        """The part of the predictions that it reads, and the shape of one row's."""
        return (p.labels, ()) if self.reads_labels else (p.scores, y.shape)

    def of(self, y: Response, actual: Floats, predicted: Floats, **keywords: Any) -> Floats:
        def labels(codes: Floats) -> Any:
            if self.as_written:
                return y.named(codes)
            return codes.astype(int) if self.is_typed and y.classes else codes

        predicted = labels(predicted) if self.reads_labels else predicted
        return np.asarray(self.function(labels(actual), predicted, **keywords), dtype=float)

    def losses(self, y: Response, p: Predictions) -> Floats:
        predicted, row = self.handed(y, p)
        shape = np.broadcast_shapes(y.values.shape, predicted.shape[: predicted.ndim - len(row)])
        actual = np.broadcast_to(y.values, shape).flatten()
        found = self.of(y, actual, np.broadcast_to(predicted, shape + row).reshape(-1, *row).copy())
        if found.shape != actual.shape or not np.isfinite(found).all():
            raise InputError(
                f"The metric {self.name!r} must return one finite loss for each row. Say what it "
                "needs, or that it gives one number, with te.metric(…, needs=…, per_row=False)."
            )
        return self.sign * found.reshape(shape)

    def told_apart(self, y: Response, predicted: Floats) -> int:
        """How many values it gives for each class with each prediction; none if it ignores them."""
        codes = np.arange(len(y.classes), dtype=float)
        with (
            suppress(ArithmeticError, LookupError, TypeError, ValueError),
            np.errstate(all="ignore"),
        ):
            found = self.of(y, np.repeat(codes, len(predicted)), np.tile(predicted, len(codes)))
            table = found.reshape(len(codes), len(predicted))
            return len(np.unique(table)) if np.ptp(table, axis=1).any() else 0
        return 0


@dataclass(frozen=True, kw_only=True)
class _OfRows(MeanLoss):
    call: _Call

    def for_target(self, y: Response, output: Output) -> Self:
        call = self.call
        if self.needs is None and output in ("score", "label"):
            call = replace(call, reads_labels=True)
        elif self.needs is None and len(y.classes) == 2 and not call.told_apart(y, _PROBED):
            raise InputError(
                f"The metric {self.name!r} must return one finite loss for each row, and one that "
                "depends on the probabilities that it is handed. If it is written on labels, or "
                "gives one number, say so with te.metric(…, needs='label', per_row=…)."
            )
        elif self.needs is not None and call.reads_labels and y.classes:
            call = _in_its_own_terms(replace(call, is_typed=True), y)
        return MeanLoss.for_target(replace(self, losses=call.losses), y, output)


def _in_its_own_terms(call: _Call, y: Response) -> _Call:
    """A cost may be written on codes or on the labels' names, and tells fewer cases apart on the
    wrong ones. Where they tie, two classes come as codes and more as written."""
    codes, written = np.arange(len(y.classes), dtype=float), replace(call, as_written=True)
    choices = (written, call) if y.multiclass else (call, written)
    best = max(choices, key=lambda each: each.told_apart(y, codes))
    if not best.told_apart(y, codes):
        raise InputError(
            f"The metric {call.name!r} gives no value for each row that depends on the predicted "
            "label. If it gives one number in all, pass per_row=False to te.metric."
        )
    return best


@dataclass(frozen=True, kw_only=True)
class _OfSet(Metric):
    call: _Call

    def for_target(self, y: Response, output: Output) -> Self:
        named = {"pos_label", "labels"} & set(getattr(self.call.function, "keywords", {}))
        labelled = self.call.reads_labels or (self.needs is None and bool(y.classes))
        as_written = bool(y.classes) and (y.multiclass or bool(named))
        call = replace(self.call, reads_labels=labelled, as_written=as_written, is_typed=True)
        return replace(super().for_target(y, output), call=call)

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        predicted, row = self.call.handed(y, self.decided(p))
        return each_set(partial(self._of_set, y), predicted, weights, row)

    def _of_set(self, y: Response, predicted: Floats, weights: Floats) -> float:
        rows, keywords = np.flatnonzero(weights), {}
        if not len(rows):
            return np.nan
        if np.ptp(weights[rows]) and "sample_weight" in signature(self.call.function).parameters:
            keywords["sample_weight"] = weights[rows]
        elif np.ptp(weights[rows]):
            if (weights % 1).any() or weights.mean() > 100:
                raise InputError(f"With weights, {self.name!r} must take sample_weight.")
            rows = np.repeat(rows, weights[rows].astype(int))
        try:
            found = self.call.of(y, y.values[rows], predicted[rows], **keywords)
        except (TypeError, ValueError) as error:
            raise InputError(f"The metric {self.name!r} failed: {error}") from error
        if found.ndim:
            raise InputError(f"With per_row=False, {self.name!r} must return one number.")
        return float(found)
