"""A right-censored target: how long each row was followed, and whether that ended in the event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from trueerror.data.arrays import Floats, Ints, Rows
from trueerror.data.response import Response
from trueerror.errors import InputError


@dataclass(frozen=True)
class Horizon:
    """The risks that a metric reads: at `points` even steps up to `at`. None is the study's."""

    at: float | None = None
    points: int = 1

    def times(self, default: float) -> list[float]:
        end = default if self.at is None else self.at
        return [*(end * k / self.points for k in range(1, self.points)), end]


@dataclass(frozen=True, eq=False, kw_only=True)
class Censored(Response):
    """`values` are 1 for an event and 0 for a censored row, so that whatever reads one number a row
    never takes the follow-up for a quantity.

    A row's scores are a number that rises with its risk, and then its risk by each of `horizons`.
    If `proportional`, the first is a log relative hazard. It compares only within `blocks`, which
    are a Cox model's strata. `at` is the time for metrics that name none. `prior` are the rows'
    weights, by which a metric can tell a resample's copies.
    """

    times: Floats
    at: float
    horizons: tuple[float, ...] = ()
    proportional: bool = True
    blocks: Ints | None = None
    prior: Floats | None = None
    columns: tuple[str, ...] = ()
    event_label: Any = 1

    censored = True

    def take(self, rows: Rows) -> Self:
        own = {name: getattr(self, name) for name in ("values", "times", "blocks", "prior")}
        return replace(self, **{k: v[rows] for k, v in own.items() if v is not None})

    def without_rows(self) -> Self:
        return self.take(np.arange(0))

    def strata(self) -> Ints | None:
        return None if self.values.all() else self.values.astype(np.intp)

    @cached_property
    def keys(self) -> Floats:
        return np.where(self.values == 1, self.times, -1 - self.times)

    @property
    def shape(self) -> tuple[int, ...]:
        return (1 + len(self.horizons),)

    def named(self, codes: Floats) -> Any:
        """scikit-survival's array."""
        both = np.empty(len(codes), dtype=[("event", bool), ("time", float)])
        both["event"], both["time"] = codes == 1, self.times
        return both

    def beside(self, others: Sequence[Response]) -> Self:
        """Rivals are scored on the same pairs of rows, those that share a stratum in every one,
        and at the same time."""
        codes = [y.blocks for y in others if isinstance(y, Censored) and y.blocks is not None]
        blocks = np.unique(codes, axis=1, return_inverse=True)[1].ravel() if codes else None
        first = next(y for y in others if isinstance(y, Censored))
        horizons = tuple(dict.fromkeys([first.at, *self.horizons])) if self.horizons else ()
        return replace(self, blocks=blocks, at=first.at, horizons=horizons)

    def scored_like(self, other: Response) -> Self:
        assert isinstance(other, Censored)
        return replace(self, at=other.at, horizons=other.horizons)

    def risks(self, scores: Floats, time: float) -> Floats:
        return scores[..., 1 + self.horizons.index(time)]

    @cached_property
    def distinct_times(self) -> tuple[Floats, Ints]:
        """In order, and each row's place among them."""
        return np.unique(self.times, return_inverse=True)


def require_time(at: object, last: float = np.inf) -> None:
    if isinstance(at, bool) or not isinstance(at, int | float | np.number) or not 0 < at < np.inf:
        raise InputError(f"at must be a time above zero, in the follow-up's units, not {at!r}.")
    if at > last:
        raise InputError(
            f"The time {at:g} is beyond the last follow-up, {last:g}, so nothing is known of the "
            "risk by then. Choose an earlier one, in the follow-up's units."
        )
