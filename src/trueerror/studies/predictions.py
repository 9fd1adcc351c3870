"""Reads predictions made elsewhere: what kind they are, and which rows they are for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from trueerror.data.arrays import Bools, Floats
from trueerror.data.columns import Factor, as_column, missing, refuse_mistyped, require_finite
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import (
    Multiclass,
    Response,
    encode_classes,
    names_event,
    require_few_classes,
    spelling,
)
from trueerror.data.sample import Sample, Source
from trueerror.data.settings import require_choice
from trueerror.data.table import Table, as_vector
from trueerror.errors import InputError, listing
from trueerror.metrics.metric import Metric
from trueerror.models.families import FAMILIES
from trueerror.studies.censored_predictions import censored_predictions

_SUM_SLACK = 0.02  # probabilities are often rounded to two decimals


def named_columns(predicted: Any) -> dict[str, Any]:
    """The columns of a vector, a mapping or a table."""
    if isinstance(predicted, Mapping):
        columns = {str(name): values for name, values in predicted.items()}
    elif hasattr(predicted, "columns") or _is_wide(predicted):
        table = Table(predicted)
        columns = {name: table.column(name) for name in table.names}
    else:
        name = getattr(predicted, "name", None)
        columns = {"predictions" if name in (None, "") else str(name): predicted}
    if not columns:
        raise InputError("There are no predictions to score.")
    return {name: as_series(values, f"column {name!r}") for name, values in columns.items()}


def as_series(values: Any, role: str) -> Any:
    """A Series keeps its labels, so that a different order can be refused."""
    if isinstance(values, pd.Series):
        return values
    try:
        return as_vector(values, role)
    except ValueError as error:
        raise InputError(f"The {role} must hold one value a row.") from error


def _is_wide(predicted: Any) -> bool:
    try:
        return np.ndim(predicted) == 2 and np.shape(predicted)[1] > 1
    except ValueError as error:
        raise InputError("The rows of the predictions differ in length.") from error


@dataclass(frozen=True, eq=False)
class Given:
    """Sets of predictions by name."""

    sample: Sample
    predictions: dict[str, Predictions]
    notes: tuple[str, ...] = ()


def read_predictions(
    source: Source,
    columns: Mapping[str, Any],
    metrics: Sequence[Metric],
    kind: str | None = None,
    family: str = "gaussian",
    tested: Bools | None = None,
) -> Given:
    """`columns` hold a value for each `tested` row of the source, or for all of them."""
    require_choice("family", family, FAMILIES)
    if kind is not None:
        require_choice("kind of prediction", kind, get_args(Output))
    if source.follow_up is None:
        name, actual = source.target_values()
        gaps = {name: missing(as_column(actual))}
    else:
        actual, gaps = np.arange(source.table.length), source.follow_up.gaps(source.table)
    tested = np.ones(len(actual), dtype=bool) if tested is None else tested
    for label, values in columns.items():
        gaps[label] = gaps.get(label, np.zeros(len(actual), dtype=bool))
        gaps[label][tested] |= pd.isna(np.asarray(values))
    ids, cautions = source.usable(gaps)
    rows = np.flatnonzero(tested[ids])
    if len(rows) < 2:
        raise InputError(f"Too few rows: {len(rows)} can be scored.")
    if not source.is_whole(ids):
        places = (np.cumsum(tested) - 1)[ids[rows]]
        actual, columns = actual.take(ids), {k: v.take(places) for k, v in columns.items()}
    for label, values in columns.items():
        if values.dtype.kind in "fO" and not isinstance(numbers := as_column(values), Factor):
            require_finite(numbers, f"The prediction {label!r}", ids[rows])
    if source.follow_up is not None:
        floats = {label: _floats(label, values) for label, values in columns.items()}
        return Given(*censored_predictions(source, floats, kind, ids, cautions))
    if kind == "risk":
        raise InputError("A risk is of a censored target: te.score(te.censored(time, event), …).")
    reader = _Reader(name, actual, source.settings.positive)
    target, output, predictions = reader.read(columns, kind, family, metrics)
    sample = source.sample(np.empty((len(ids), 0)), target, output, ids, cautions)
    return Given(sample, predictions, tuple(reader.notes))


class _Reader:
    """Decides between numbers and classes, and notes what it took for granted."""

    def __init__(self, name: str, actual: Any, positive: Any) -> None:
        self.name, self.actual, self.positive = name, actual, positive
        self.values = as_column(actual)
        self.notes: list[str] = []

    def read(
        self,
        columns: Mapping[str, Any],
        kind: str | None,
        family: str,
        metrics: Sequence[Metric],
    ) -> tuple[Response, Output, dict[str, Predictions]]:
        if not self._has_classes(columns, kind, family, metrics):
            if kind is None and all(v.dtype.kind in "iu" for v in (self.actual, *columns.values())):
                self.notes.append("If these whole numbers are classes, pass kind='label' (--kind).")
            return self._numbers(columns, "binomial" if kind == "probability" else family)
        target = encode_classes(self.name, self.actual, self.positive)
        classes = target.classes
        require_few_classes(self.name, self.actual, len(classes))
        if len(classes) < 2:
            raise InputError(f"{self.name!r} is constant ({classes[0]}), so it can score nothing.")
        if kind in (None, "probability") and are_shares(columns):
            target, scores = self._by_class(columns, target)
            return target, "probability", {"predictions": target.predictions("probability", scores)}
        kinds = {k: kind or _kind_of(v, classes, metrics) for k, v in columns.items()}
        if len(classes) > 2 and set(kinds.values()) == {"label"}:
            target = replace(target, classes=classes + self._unseen(columns, classes))
        output = self._output(classes, set(kinds.values()))
        return target, output, {k: self._read(k, v, kinds[k], target) for k, v in columns.items()}

    def _has_classes(
        self, columns: Mapping[str, Any], kind: str | None, family: str, metrics: Sequence[Metric]
    ) -> bool:
        y = self.values
        if kind == "number" or family not in ("gaussian", "binomial"):
            return False
        if isinstance(y, Factor) or self.positive is not None or kind in ("label", "score"):
            return True
        if any(metric.needs == "label" for metric in metrics):
            return True
        low, high = y.min(), y.max()
        if not ((y == low) | (y == high)).all():
            return are_shares(columns) and (len(np.unique(y)) <= len(columns) or not (y % 1).any())
        chances = all(_are_chances(values) for values in columns.values())
        if metrics and not chances and all(metric.accepts("number") for metric in metrics):
            return False
        coded = high == 1 and low in (0, -1)
        return chances or coded or any(not metric.accepts("number") for metric in metrics)

    def _numbers(
        self, columns: Mapping[str, Any], family: str
    ) -> tuple[Response, Output, dict[str, Predictions]]:
        y, allowed = _floats(self.name, self.actual), FAMILIES[family]
        if (np.isfinite(y) & ~allowed.allows(y)).any():
            raise InputError(f"The {family} family needs {allowed.domain} in {self.name!r}.")
        kind: Output = "probability" if family == "binomial" else "number"
        target = allowed.response(self.name, y)
        if self.positive is not None:
            raise InputError("positive names the event of a target with two classes.")
        return target, kind, {k: self._read(k, v, kind, target) for k, v in columns.items()}

    def _by_class(self, columns: Mapping[str, Any], target: Response) -> tuple[Response, Floats]:
        """The target with any classes that only the columns have, and their probabilities."""
        classes = target.classes
        is_array = list(columns) == [f"x{place}" for place in range(len(columns))]
        named = not is_array or set(columns) >= set(classes)
        labels = list(columns) if named else self._in_order(classes, len(columns))
        chances = {
            spelling(k): _floats(c, columns[c]) for k, c in zip(labels, columns, strict=True)
        }
        known = set(map(spelling, classes))
        absent = tuple(label for label in labels if spelling(label) not in known)
        lacking = [label for label in classes if spelling(label) not in chances]
        if (absent and lacking) or len(chances) < len(columns):
            raise InputError(
                f"The columns {listing(columns)} add up to 1, as the probabilities of classes do. "
                f"Name them for the classes, {listing(classes)}"
                + (", or pass the event's column alone." if len(columns) == 2 else ".")
            )
        if absent:
            if self.positive is not None:
                raise InputError(f"positive needs two classes, but there are {listing(labels)}.")
            target = Multiclass(self.name, target.values, classes + absent)
            self.notes.append(f"No row is of the class {listing(absent)}.")
        if lacking:
            self.notes.append(f"With no column, {listing(lacking)} has a probability of 0.")
        never = np.zeros_like(next(iter(chances.values())))
        matrix = np.column_stack([chances.get(spelling(c), never) for c in target.classes])
        return target, matrix if target.multiclass else matrix[:, 1]

    def _in_order(self, classes: tuple[Any, ...], count: int) -> list[Any]:
        """Whose an array's columns are: the classes that occur, or are declared, or else a run of
        whole numbers from 0 or 1, if only one such run holds them all."""
        declared = getattr(self.actual.dtype, "categories", ())
        runs = [range(first, first + count) for first in (0, 1)]
        runs = [run for run in runs if set(map(spelling, classes)) <= set(map(str, run))]
        labels = next((each for each in (classes, declared) if len(each) == count), None)
        if labels is None and len(runs) != 1:
            raise InputError(
                f"There are {count:,} columns of probabilities, but {self.name!r} has the "
                f"{len(classes):,} classes {listing(classes)}, so which is whose is not known. "
                "Pass a table whose columns are named for their classes."
            )
        order = sorted(runs[0] if labels is None else labels, key=lambda c: (isinstance(c, str), c))
        self.notes.append(f"The columns were read as the probabilities of {listing(order)}.")
        return order

    def _unseen(self, columns: Mapping[str, Any], classes: tuple[Any, ...]) -> tuple[Any, ...]:
        """Rare classes that were predicted and did not occur. Many would be another spelling."""
        known = set(map(spelling, classes))
        predicted = {spelling(label) for v in columns.values() for label in Factor.of(v).levels}
        unseen = sorted(predicted - known)
        if not 0 < len(unseen) < len(predicted & known):
            return ()
        self.notes.append(f"Predictions of {listing(unseen)}, which never occurred, are errors.")
        return tuple(unseen)

    def _output(self, classes: tuple[Any, ...], kinds: set[str]) -> Output:
        if kinds != {"label"}:
            if len(classes) > 2:
                raise InputError(
                    f"{self.name!r} has the classes {listing(classes)}, so the predictions must be "
                    "labels, or a column of probabilities for each class, which add up to 1."
                )
            if self.positive is None and not names_event(classes):
                numeric = ", or kind='number'" * (not isinstance(self.values, Factor))
                raise InputError(
                    f"Which of {listing(classes)} do the predictions stand for? Name it with "
                    f"positive (--positive){numeric}."
                )
        if kinds >= {"label", "score"}:
            raise InputError("Labels and scores share no metric. Score them one at a time.")
        return "label" if "label" in kinds else "score" if "score" in kinds else "probability"

    def _read(self, name: str, values: Any, kind: Any, target: Response) -> Predictions:
        if kind == "label":
            return target.from_labels(_label_codes(name, values, target.classes))
        numbers = _floats(name, values)
        if max(numbers.max(), -numbers.min()) > 1e70:
            raise InputError(f"{name!r} holds numbers too large to square.")
        if kind == "probability" and not _are_chances(numbers):
            raise InputError(f"{name!r} holds values outside 0 to 1, so not probabilities.")
        if kind == "score":
            self.notes.append(
                f"{name!r} runs from {numbers.min():.4g} to {numbers.max():.4g}, so it is no "
                "probability. Only its order is scored, with high values standing for the event."
            )
        return target.predictions(kind, numbers)


def _floats(name: str, values: Any) -> Floats:
    column = as_column(values)
    if isinstance(column, Factor):
        refuse_mistyped(name, column)
        raise InputError(f"{name!r} holds text ({listing(column.levels[:3])}), not numbers.")
    return column


def _are_chances(values: Any) -> bool:
    column = as_column(values)
    return not isinstance(column, Factor) and bool(column.min() >= 0 and column.max() <= 1)


def are_shares(columns: Mapping[str, Any]) -> bool:
    """Whether the columns add up to 1, as the probabilities of classes do."""
    if len(columns) < 2 or not all(_are_chances(values) for values in columns.values()):
        return False
    total = sum(_floats(name, values) for name, values in columns.items())
    return bool(np.abs(total - 1).max() <= _SUM_SLACK)


def _kind_of(values: Any, classes: tuple[Any, ...], metrics: Sequence[Metric]) -> str:
    column = as_column(values)
    if isinstance(column, Factor):
        return "label"
    numbers = pd.to_numeric(pd.Series(map(spelling, classes)), errors="coerce").to_numpy()
    chances = _are_chances(column)
    if np.isin(column[0], numbers) and np.isin(column, numbers).all():
        for_labels = all(metric.accepts("label") for metric in metrics)
        sure = chances and len(classes) == 2 and values.dtype.kind == "f"
        if len(classes) > 2 or (for_labels and not sure):
            return "label"
    return "probability" if chances else "score"


def _label_codes(name: str, values: Any, classes: tuple[Any, ...]) -> Floats:
    factor, known = Factor.of(values), {spelling(c): code for code, c in enumerate(classes)}
    if stray := [label for label in factor.levels if spelling(label) not in known]:
        raise InputError(
            f"{name!r} holds {listing(stray)}, but the classes are {listing(classes)}."
        )
    return np.array([known[spelling(label)] for label in factor.levels], dtype=float)[factor.codes]
