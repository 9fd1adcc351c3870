"""What is predicted: a type for each kind of target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats, Ints, Rows
from trueerror.data.columns import Factor, as_column, refuse_mistyped
from trueerror.data.predictions import Output, Predictions
from trueerror.errors import InputError, listing, unknown

_EVENT_WORDS = ("1", "1.0", "true", "yes", "y", "t")


class Distribution(Protocol):
    def deviances(self, y: Floats, means: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Response:
    """A target's value in each row. As it stands, a quantity; its `distribution` is None where
    the squared error is its deviance."""

    name: str
    values: Floats
    classes: tuple[Any, ...] = ()
    distribution: Distribution | None = None

    multiclass = False
    censored = False

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    def without_rows(self) -> Self:
        """What a fit needs to remember."""
        return replace(self, values=np.empty(0))

    def strata(self) -> Ints | None:
        """What a split should keep in proportion."""
        return self.values.astype(np.intp) if self.classes else None

    @property
    def keys(self) -> Floats:
        """Equal in two rows only if their targets are."""
        return self.values

    def beside(self, others: Sequence["Response"]) -> Self:
        """As it is to be scored among rival models' readings of the same target."""
        return self

    def scored_like(self, other: "Response") -> Self:
        """With whatever its metrics took from another sample of the target."""
        return self

    @property
    def event(self) -> Any:
        return None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row's scores."""
        return ()

    @property
    def indicators(self) -> Floats:
        """The scores of a perfect prediction."""
        return self.values

    def named(self, codes: Floats) -> Any:
        """Values as the user wrote them."""
        return np.asarray(self.classes)[codes.astype(int)] if self.classes else codes

    def predictions(
        self, kind: Output, scores: Floats, labels: Floats | None = None
    ) -> Predictions:
        """The label is the likeliest, unless given."""
        return Predictions(kind, scores, labels)

    def from_labels(self, codes: Floats) -> Predictions:
        return Predictions("label", replace(self, values=codes).indicators, codes)


class Binary(Response):
    """Two classes, of which the event is the last and has the value 1."""

    @property
    def event(self) -> Any:
        return self.classes[1]


class Multiclass(Response):
    """Each value is the position of a class."""

    multiclass = True

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.classes),)

    @property
    def indicators(self) -> Floats:
        return np.eye(len(self.classes))[self.values.astype(int)]

    def predictions(
        self, kind: Output, scores: Floats, labels: Floats | None = None
    ) -> Predictions:
        labels = scores.argmax(axis=-1).astype(float) if labels is None else labels
        return Predictions(kind, scores, labels)


def classified(name: str, codes: Floats, classes: tuple[Any, ...]) -> Response:
    return (Binary if len(classes) == 2 else Multiclass)(name, codes, classes)


def says_event(label: Any) -> bool:
    return str(label).casefold() in _EVENT_WORDS


def spelling(label: Any) -> str:
    """The same for 1, 1.0, "1" and True, since each file and language has its own."""
    text = str(label)
    return {"true": "1", "false": "0"}.get(text.casefold(), text.removesuffix(".0"))


def names_event(classes: tuple[Any, ...]) -> bool:
    """Beside 2, the label 1 says nothing: R and SPSS number the event 2."""
    other, event = classes
    number = spelling(other).replace(".", "", 1).isdecimal() and spelling(other) != "0"
    return says_event(event) and not says_event(other) and not number


def encode_classes(name: str, values: Any, positive: Any) -> Response:
    """The event is `positive`, or else the label that says yes, or else the last in order."""
    factor = Factor.of(values)
    classes = list(factor.levels)
    if len(classes) != 2:
        if positive is not None and len(classes) > 2:
            raise InputError(
                f"positive needs a target with two classes, but {name!r} has {listing(classes)}."
            )
        return Multiclass(name, factor.codes.astype(float), tuple(classes))
    if positive is None:
        # Of 1 and 2, the event is 2, as in R and scikit-learn.
        worded = says_event(classes[0]) and str(classes[0]).isalpha()
        event = 0 if worded and not says_event(classes[1]) else 1
    else:
        matches = [_same_label(label, positive) for label in classes]
        if not any(matches):
            raise unknown(f"label in {name!r} called", positive, classes)
        event = matches.index(True)
    return Binary(name, (factor.codes == event).astype(float), (classes[1 - event], classes[event]))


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
