"""What a metric declares, and the two forms that most take: a mean loss, or a formula of means."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isclose
from typing import Any, Literal, Self

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, blocks, dot
from trueerror.data.censored import Horizon
from trueerror.data.predictions import Output, Predictions
from trueerror.data.response import Response
from trueerror.display.numbers import counted
from trueerror.errors import InputError

Loss = Callable[[Response, Predictions], Floats]

_SUPPLIED_BY: dict[Output, tuple[Output, ...]] = {
    "number": ("number", "probability"),
    "probability": ("probability",),
    "score": ("probability", "score", "risk"),
    "risk": ("risk",),
    "label": ("probability", "score", "label"),
}
_PAIRS_SCORED = 20_000_000
_STEP = 1e-6  # relative, for the slopes of a formula


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    """Turns predictions into a number. Predictions and weights may have leading axes, one set of
    rows each, and the value is NaN where the metric is `undefined`.

    Intervals and comparisons work on its *loss*: how far the value is from the best of its
    `bounds`. With no `direction` it has an ideal value, as a calibration slope has, and ranks
    nothing. `chance` is its value for unrelated predictions, where that is a constant.
    """

    name: str
    label: str
    needs: Output | None  # None takes whatever the model gives
    direction: Literal["min", "max"] | None = "min"
    bounds: tuple[float, float] = (-np.inf, np.inf)
    short_label: str = ""
    chance: float | None = None
    undefined: str = "it is not finite"
    multiclass: bool = True
    relative: bool = False  # whether it reads the baseline's predictions too
    scaled: bool = False  # whether each row is in units of its series' usual change
    needs_classes: bool = False  # proportions and quantities will not do
    needs_event: bool = False  # whether it depends on which class is the event
    threshold: float | None = None  # if labels are cut from probabilities, and not the model's own

    risk_threshold: float | None = None  # at which a net benefit treats

    pairwise = False  # whether it compares one row's prediction with another's

    @abstractmethod
    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats: ...

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats | None:
        """Each row's first-order part of the loss's sampling error. None leaves it to a
        jackknife."""
        return None

    def among(
        self, y: Response, p: Predictions, weights: Floats, together: Ints, apart: Ints
    ) -> float:
        """If `pairwise`, the value over pairs of rows that are alike in one code and not in the
        other."""
        raise NotImplementedError

    def pooling_bias(
        self,
        pooled: Callable[[], tuple[Response, Predictions, Floats]],
        training: Callable[[], Predictions],
        groups: Ints | None,
    ) -> float:
        """By how much the value of several fits' pooled predictions misses the final fit's."""
        return 0.0

    @property
    def has_no_information(self) -> bool:
        return self.chance is not None

    def no_information(self, y: Response, p: Predictions, weights: Floats) -> float:
        """The loss if the predictions were unrelated to the targets, where it `has` one."""
        return np.nan if self.chance is None else self.loss_of(self.chance)

    def as_mean(self) -> "MeanLoss | None":
        """Itself, if its loss is a mean over rows."""
        return None

    def trials(self, y: Response, p: Predictions, weights: Floats) -> float:
        """For a bounded loss that rests on few of the rows, how many it is worth at most."""
        return np.inf

    def own_interval(
        self, y: Response, p: Predictions, weights: Floats, design_effect: float, level: float
    ) -> tuple[float, float] | None:
        """For the loss, where its error is far from normal. `design_effect` is how many times the
        variance of independent rows there is."""
        return None

    def decided(self, p: Predictions) -> Predictions:
        """With the labels that it reads."""
        if self.threshold is None:
            return p
        return Predictions(p.kind, p.scores, 1.0 * (p.scores >= self.threshold))

    def at_threshold(self, threshold: float) -> Self:
        if self.needs != "label":
            raise InputError(f"The {self.label} reads no labels, so it takes no threshold.")
        label, heading = (f"{text} at {threshold:g}" for text in (self.label, self.heading))
        return replace(
            self,
            label=label,
            short_label=heading,
            threshold=threshold,
            needs="probability",
            needs_event=True,
            multiclass=False,
        )

    @property
    def horizon(self) -> Horizon | None:
        """The times at which it reads a censored target."""
        return None

    def accepts(self, output: Output) -> bool:
        return self.needs is None or output in _SUPPLIED_BY[self.needs]

    def for_target(self, y: Response, output: Output) -> Self:
        """As it is for this target and kind of prediction, if it suits them."""
        if y.multiclass and not self.multiclass:
            raise InputError(
                f"The {self.label} is not defined for more than two classes. Try 'log_loss', or "
                "'f1' with no threshold."
            )
        if self.needs_classes and not y.classes:
            raise InputError(f"The {self.label} needs classes. For proportions, try 'brier'.")
        return self

    @property
    def heading(self) -> str:
        return self.short_label or self.label

    @property
    def sign(self) -> int:
        """1 if the value rises with the loss, else −1."""
        return -1 if self.direction == "max" else 1

    @property
    def _best(self) -> float:
        end = self.bounds[self.direction == "max"]
        return end if self.direction and np.isfinite(end) else 0.0

    @property
    def loss_bounds(self) -> tuple[float, float]:
        low, high = sorted(map(self.loss_of, self.bounds))
        return low, high

    def loss(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        return self.loss_of(self.value(y, p, weights))

    def optimism(self, true: float, training: float) -> float | None:
        """By how much the training figure is the better."""
        if self.direction is None:
            return None
        return 0.0 if isclose(true, training, rel_tol=1e-12) else self.sign * (true - training)

    def loss_of(self, value: Any) -> Any:
        return self.sign * (value - self._best)

    def value_of(self, loss: Floats | float) -> Floats:
        """The nearest value that is possible."""
        return np.clip(self._best + self.sign * loss, *self.bounds)


@dataclass(frozen=True, kw_only=True)
class MeanLoss(Metric):
    """The mean of `losses`; if `relative`, over the baseline's. It may be shown as its `root`."""

    losses: Loss
    bounds: tuple[float, float] = (0.0, np.inf)
    root: bool = False
    is_squared_error: bool = False
    is_deviance: bool = False  # about χ² a row, as the squared error of a normal target is
    is_share: bool = False  # whether each row's loss is 0 or 1
    allows: tuple[Callable[[Floats], Bools], str] | None = None  # which targets, and the remedy

    def as_mean(self) -> "MeanLoss":
        return self

    def for_target(self, y: Response, output: Output) -> Self:
        if self.allows is not None and (refused := ~self.allows[0](y.values)).any():
            raise InputError(
                f"The {self.label} is undefined where {y.name!r} is {y.values[refused][0]:g}, as "
                f"in {counted(refused.sum(), 'row')}. {self.allows[1]}"
            )
        metric, (least, most) = super().for_target(y, output), self.bounds
        if self.threshold is not None:
            metric = replace(metric, losses=partial(_of_decided, metric))
        summed = y.multiclass and self.is_squared_error and not self.relative  # over the classes
        return replace(metric, bounds=(least, 2 * most)) if summed else metric

    def scale(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        """What the weighted sum of losses is divided by."""
        total = np.sum(self._weighted_norms(y, p, weights), axis=-1)
        return np.where(total > 0, total, np.nan)

    def _weighted_norms(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        if not self.relative:
            return weights
        assert p.baseline is not None
        return weights * self.losses(y, p.baseline)

    def loss(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        return dot(self.losses(y, p), weights) / self.scale(y, p, weights)

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        return self.value_of(self.loss(y, p, weights))

    def value_of(self, loss: Floats | float) -> Floats:
        value = super().value_of(loss)
        return np.sqrt(value) if self.root else value

    def loss_of(self, value: Any) -> Any:
        return super().loss_of(value**2 if self.root else value)

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        above, below = weights * self.losses(y, p), self._weighted_norms(y, p, weights)
        scale = below.sum()
        above -= below * (above.sum() / scale)
        above /= scale
        return above

    def no_information(self, y: Response, p: Predictions, weights: Floats) -> float:
        """The mean loss over all pairs of one row's target and another's prediction."""
        shares = weights / weights.sum()
        if self.is_squared_error and not y.classes:  # only the cross term depends on the pairing
            covariance = shares @ ((y.values - shares @ y.values) * (p.scores - shares @ p.scores))
            return float(shares @ self.losses(y, p) + 2 * covariance)
        values, codes = np.unique(y.values, return_inverse=True)
        masses = np.bincount(codes, shares)
        most = max(_PAIRS_SCORED // len(y), 100)
        if len(values) > most:  # evenly spaced quantiles stand for the targets
            values = values[np.searchsorted(np.cumsum(masses), (np.arange(most) + 0.5) / most)]
            masses = np.full(most, 1 / most)
        total = 0.0
        for block in blocks(len(values), len(y)):
            targets = replace(y, values=np.repeat(values[block, None], len(y), axis=1))
            total += masses[block] @ self.losses(targets, p) @ shares
        return total


def each_set(
    function: Callable[[Floats, Floats], float],
    values: Floats,
    weights: Floats,
    row: tuple[int, ...] = (),
) -> Floats:
    """For a metric that scores one set at a time. Each row's value has the shape `row`."""
    shape = np.broadcast_shapes(weights.shape, values.shape[: values.ndim - len(row)])
    sets = np.broadcast_to(values, shape + row).reshape(-1, shape[-1], *row)
    weightings = np.broadcast_to(weights, shape).reshape(-1, shape[-1])
    return np.reshape([function(*each) for each in zip(sets, weightings, strict=True)], shape[:-1])


def _of_decided(metric: MeanLoss, y: Response, p: Predictions) -> Floats:
    return metric.losses(y, metric.decided(p))


@dataclass(frozen=True, kw_only=True)
class OfMeans(Metric):
    """A smooth `formula` of the means of a few `terms` a row, as F1 is of hits and misses."""

    terms: Callable[[Response, Predictions], Sequence[Floats]]
    formula: Callable[..., Floats]

    def _of(self, means: Sequence[Floats]) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.formula(*means)

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            shares = weights / weights.sum(axis=-1, keepdims=True)
        return self._of([np.vecdot(term, shares) for term in self.terms(y, self.decided(p))])

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        """By the delta method."""
        terms, shares = (
            np.array(self.terms(y, self.decided(p)), dtype=float),
            weights / weights.sum(),
        )
        means, steps = terms @ shares, _STEP * (np.abs(terms) @ shares)
        up, down = (self._of(list(means[:, None] + side * np.diag(steps))) for side in (1, -1))
        slopes = np.divide(up - down, 2 * steps, out=np.zeros_like(steps), where=steps > 0)
        return self.sign * shares * (slopes @ terms - slopes @ means)
