"""What is predicted, and how to read a model's predictions of it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats
from trueerror.data.columns import Factor, as_column, refuse_mistyped
from trueerror.errors import InputError, listing, unknown

Output = Literal["number", "probability", "score", "label"]

_EVENT_WORDS = ("1", "1.0", "true", "yes", "y", "t")


@dataclass(frozen=True)
class Target:
    """With two `classes` the event comes last, and y is 1 for it. With more, y is a class's code.

    A prediction is one number, unless the model is `labelled`. Then it has a last axis: the
    event's score, or one score a class, and at the end the code of the label that the model chose.
    """

    name: str
    output: Output = "number"
    family: str = "gaussian"
    classes: tuple[Any, ...] = ()
    labelled: bool = False

    @property
    def multiclass(self) -> bool:
        return len(self.classes) > 2

    @property
    def event(self) -> Any:
        return self.classes[1] if len(self.classes) == 2 else None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row's prediction."""
        if not self.labelled:
            return ()
        return (len(self.classes) + 1 if self.multiclass else 2,)

    def scores(self, predictions: Floats) -> Floats:
        if not self.labelled:
            return predictions
        return predictions[..., :-1] if self.multiclass else predictions[..., 0]

    def labels(self, predictions: Floats) -> Floats:
        return predictions[..., -1] if self.labelled else (predictions > 0.5).astype(float)

    def indicators(self, y: Floats) -> Floats:
        """The scores of a perfect prediction."""
        return np.eye(len(self.classes))[y.astype(int)] if self.multiclass else y

    def predictions(self, scores: Floats, labels: Floats | None = None) -> Floats:
        """Scores in the layout of a prediction. The label is the likeliest, unless given."""
        if not self.labelled:
            return scores
        if labels is None:
            labels = (scores.argmax(axis=-1) if self.multiclass else scores > 0.5).astype(float)
        wide = scores if self.multiclass else scores[..., None]
        return np.concatenate([wide, labels[..., None]], axis=-1)


def says_event(label: Any) -> bool:
    return str(label).casefold() in _EVENT_WORDS


def encode_classes(name: str, values: Any, positive: Any) -> tuple[Floats, tuple[Any, ...]]:
    """Labels as codes, and the classes. The event is `positive`, or else the label that says yes,
    or else the last in sorted order."""
    factor = Factor.of(values)
    classes = list(factor.levels)
    if len(classes) != 2:
        if positive is not None and len(classes) > 2:
            raise InputError(
                f"positive needs a target with two classes, but {name!r} has {listing(classes)}."
            )
        return factor.codes.astype(float), tuple(classes)
    if positive is None:
        # Of 1 and 2, the event is 2, as in R and scikit-learn.
        worded = says_event(classes[0]) and str(classes[0]).isalpha()
        event = 0 if worded and not says_event(classes[1]) else 1
    else:
        matches = [_same_label(label, positive) for label in classes]
        if not any(matches):
            raise unknown(f"label in {name!r} called", positive, classes)
        event = matches.index(True)
    return (factor.codes == event).astype(float), (classes[1 - event], classes[event])


def numeric_target(name: str, values: Any, positive: Any, remedy: str) -> Floats:
    """A target that is a quantity. `remedy` is for one that holds text."""
    column = as_column(values)
    if isinstance(column, Factor):
        refuse_mistyped(name, column)
        raise InputError(f"The target {name!r} holds text ({listing(column.levels[:3])}). {remedy}")
    if positive is not None:
        raise InputError("positive names the event of a target with two classes.")
    return column


def require_few_classes(name: str, values: Any, classes: int) -> None:
    rows = len(values)
    if classes > max(rows / 2, 20):
        if isinstance(column := as_column(values), Factor):
            refuse_mistyped(name, column)
        raise InputError(
            f"The target {name!r} has {classes:,} classes in {rows:,} rows. "
            "Use a regressor for numbers, or score them with kind='number'."
        )
    limits.refuse_beyond(limits.LEVELS, classes, f"The number of classes of {name!r}")
    limits.refuse_beyond(limits.DESIGN_BYTES, 8 * rows * classes, "The predictions' size in bytes")


def refuse_own_target(columns: list[str]) -> None:
    """`columns` are the predictors that equal a target passed as an array."""
    if columns:
        raise InputError(f"The target is among its own predictors, as {listing(columns)}.")


def _same_label(label: Any, typed: Any) -> bool:
    """A label typed on the command line is text, whatever the column holds."""
    if isinstance(label, str) or not isinstance(typed, str):
        return bool(label == typed or label == str(typed))
    return typed.casefold() in (str(label).casefold(), str(label).removesuffix(".0"))
