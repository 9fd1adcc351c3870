"""Reads a censored target, in each of the forms that it is given."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.censored import Censored, Horizon, require_time
from trueerror.data.columns import Column, Columns, Factor, as_column, missing, require_finite
from trueerror.data.dates import holds_dates
from trueerror.data.formulas.expression import column
from trueerror.data.formulas.surv import Surv, parse_surv
from trueerror.data.response import Response, encode_classes, names_event, says_event, spelling
from trueerror.data.table import Table, is_name
from trueerror.errors import InputError, listing

_FOLLOW_UP = re.compile(
    r"follow|surv|tenure|duration|time_?to|(days|weeks|months|years)_?to|^tte|^(fu|len)_?(t|fol|d)"
    r"|^(os|pfs|dfs|rfs|efs)($|[_.]|time)"
)
_A_LENGTH = re.compile(r"time$|days|weeks|months|years")
_A_STATUS = re.compile(r"event|stat(us)?$|death|dead|died|cens|relapse|recur")


def censored(time: Any, event: Any) -> Any:
    """A right-censored target, from two columns' names or two arrays: how long each row was
    followed, and whether the event then happened."""
    if is_name(time) and is_name(event):
        return f"Surv({column(str(time)).written}, {column(str(event)).written})"
    return FollowUp(time, event)


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each part is a column's name or an array, unless the whole is `written` as in a formula."""

    time: Any = None
    event: Any = None
    written: Surv | None = None

    @classmethod
    def of(cls, target: Any) -> "FollowUp | None":
        """None for any other kind of target."""
        if isinstance(target, FollowUp):
            return target
        if isinstance(target, str):
            return None if (written := parse_surv(target)) is None else cls(written=written)
        fields: Any = getattr(getattr(target, "dtype", None), "names", None) or ()
        if len(fields) != 2 or target.dtype[0].kind != "b":
            return None
        return cls(target[fields[1]], target[fields[0]])

    @property
    def name(self) -> str:
        if self.written is not None:
            return self.written.label
        given = {"time": self.time, "event": self.event}
        names = (v if is_name(v) else getattr(v, "name", None) or k for k, v in given.items())
        return "Surv({}, {})".format(*names)

    @property
    def columns(self) -> tuple[str, ...]:
        if self.written is not None:
            return self.written.columns
        return tuple(str(part) for part in (self.time, self.event) if is_name(part))

    def vectors(self, table: Table) -> tuple[Any, Any]:
        """Of a target that is not written."""
        return table.vector(self.time, "follow-up time"), table.vector(self.event, "event")

    def as_arrays(self, table: Table) -> "FollowUp":
        """A written target, apart from its table."""
        assert self.written is not None
        columns = Columns.read(table, self.columns)
        parts = (
            (part, part.evaluate(columns, {})) for part in (self.written.time, self.written.event)
        )
        return FollowUp(
            *(pd.Series(v.labels() if isinstance(v, Factor) else v, name=p.label) for p, v in parts)
        )

    def gaps(self, table: Table) -> dict[str, Bools]:
        if self.written is not None:
            return Columns.read(table, self.columns).gaps()
        time, event = (missing(as_column(each)) for each in self.vectors(table))
        return {self.name: time | event}

    def _values(self, table: Table, ids: Ints) -> tuple[Column, Column]:
        if (written := self.written) is None:
            time, event = self.vectors(table)
            is_date, found = holds_dates(time), (as_column(time)[ids], as_column(event)[ids])
        else:
            columns = Columns.read(table, self.columns).take(ids)
            is_date = written.time.tree is None and written.time.label in table.dates
            found = written.time.evaluate(columns, {}), written.event.evaluate(columns, {})
        if is_date:
            raise InputError(
                f"The time in {self.name} is a date. It must be a length of follow-up, such as "
                "Surv(last_seen - entered, event)."
            )
        return found

    def read(self, table: Table, ids: Ints, positive: Any) -> Censored:
        """The rows `ids`, which have no gaps."""
        times, events = self._values(table, ids)
        if isinstance(times, Factor) or times.ndim != 1:
            raise InputError(f"The time in {self.name} must be one number a row. It comes first.")
        require_finite(times, f"The time in {self.name}", ids)
        if (times < 0).any():
            row = np.argmax(times < 0)
            raise InputError(
                f"A follow-up time cannot be negative, but in {self.name} it is {times[row]:g} in "
                f"data row {ids[row] + 1:,}."
            )
        if not times.any():
            raise InputError(f"Every time in {self.name} is 0, so no row was followed.")
        values, label = _events(self.name, events, positive, bool(np.isin(times, (0, 1, 2)).all()))
        if not values.any():
            raise InputError(f"There are no events in {self.name}: every usable row is censored.")
        return Censored(
            self.name, values, times=times + 0.0, at=np.nan, columns=self.columns, event_label=label
        )


def _events(name: str, events: Column, positive: Any, is_swapped: bool) -> tuple[Floats, Any]:
    values = events.labels() if isinstance(events, Factor) else events
    found = sorted(pd.unique(values).tolist(), key=str)
    shown = listing([spelling(each) for each in found])
    if len(found) > 2 and is_swapped:
        raise InputError(f"In {name}, the time must come first and the event second.")
    if len(found) > 2:
        raise InputError(
            f"The event in {name} has the values {shown}. Competing risks are not "
            "supported. Counting the other causes as censored, as in Surv(time, status == 2), "
            "models one cause's hazard, but overstates its risk."
        )
    if len(found) == 1:
        said = says_event(found[0]) or found[0] == 2
        is_event = said if positive is None else spelling(positive) == spelling(found[0])
        return np.full(len(values), float(is_event)), found[0]
    target = encode_classes(name, values, positive)
    if positive is None and not names_event(target.classes) and found != [1, 2]:
        raise InputError(
            f"Which of {shown} is the event in {name}? Name it with positive (--positive)."
        )
    return target.values, target.event


def usual_time(y: Censored) -> float:
    """A round number by which there are some events, and half of the rows are still followed."""
    ended = y.times[(y.values == 1) & (y.times > 0)]
    middle = float(np.median(y.times))
    if len(ended) and (ended <= middle).mean() < 0.25:
        middle = float(np.median(ended))
    if not middle > 0:
        return float(y.times.max())
    unit = 10 ** np.floor(np.log10(middle))
    rounded = float(f"{np.floor(middle / unit) * unit:.1g}")
    return rounded if (ended <= rounded).any() else middle


def timed(y: Censored, known: Censored, at: float | None, asked: tuple[Horizon, ...]) -> Censored:
    """With the times at which risks are to be predicted. Any default comes from `known`."""
    named = [each for each in (at, *(horizon.at for horizon in asked)) if each is not None]
    for time in named:
        require_time(time, y.times.max())
    at = float(named[0]) if named else usual_time(known)
    times = (time for horizon in (Horizon(), *asked) for time in horizon.times(at))
    return replace(y, at=at, horizons=tuple(dict.fromkeys(times)))


def refuse_time(table: Table, time: Any, target: Response, ids: Ints) -> None:
    """`time` orders the rows, which a length of follow-up does not: it is part of the outcome."""
    if time is None or len(vectors := table.vectors(time, "time")) > 1:
        return
    name = "".join(table.names_in(time))
    is_own = name == target.name
    if isinstance(target, Censored):
        values = as_column(vectors[0])
        is_own = not isinstance(values, Factor) and np.array_equal(values[ids], target.times)
    if is_own:
        raise InputError(
            "time names the target, or its follow-up. It is for a date that orders the "
            "rows. A length of follow-up belongs in the target alone: Surv(time, event) ~ …"
        )
    if name and is_follow_up(table, name, target):
        raise InputError(
            f"time names {name!r}, which looks like the follow-up of {target.name!r}. For a "
            f"censored outcome write {censored(name, target.name)} ~ … and no time. If it does "
            "order the rows, as a date would, rename it."
        )


def is_follow_up(table: Table, name: str, target: Response) -> bool:
    """Whether a column looks like the follow-up of a target that was given without it."""
    folded = name.casefold().replace("survey", "")
    as_pair = _A_LENGTH.search(folded) and _A_STATUS.search(target.name.casefold())
    if target.censored or name not in table or not (as_pair or _FOLLOW_UP.search(folded)):
        return False
    return bool(np.isin(target.values, (0, 1, 2)).all()) and _is_length(table, name)


def _is_length(table: Table, name: str) -> bool:
    """A clock's column is dates, or rises down the file, or counts from far above zero."""
    if name in table.dates or isinstance(values := as_column(table.column(name)), Factor):
        return False
    steps = np.diff(values)
    is_counter = (steps >= 0).all() and len(np.unique(steps[steps > 0])) <= 1
    return not is_counter and bool(0 <= np.nanmin(values) < np.nanmax(values) / 2)
