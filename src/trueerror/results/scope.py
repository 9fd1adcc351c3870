"""What a figure is for, in words."""

from dataclasses import dataclass
from typing import Any

from trueerror.display.numbers import show
from trueerror.results.words import indefinite, plain


@dataclass(frozen=True)
class Scope:
    """A role is its column's name, empty for an array, and None if it was not given. `as_given` is
    set where a safer split leads: what the other figure is for, that figure, and how to choose."""

    target: str = ""
    event: Any = None
    units: str | None = None
    group: str | None = None
    time: str | None = None
    horizon: int | None = None
    gap: int = 0
    series: str | None = None
    weights: str | None = None
    are_trials: bool = False
    counts: str | None = None
    is_complete: bool = False
    is_transformed: bool = False
    as_given: tuple[str, float, str] | None = None

    @property
    def rows(self) -> str:
        """Such as "new patients" or "later rows, one step ahead"."""
        rows = "complete rows" if self.is_complete else "rows"
        if self.time is None:
            if self.units is None:
                return f"new {rows}"
            return f"{rows} of new {self.units}" if self.is_complete else f"new {self.units}"
        later = f"later {rows}" + (f" of new {self.units}" if self.units else "")
        if self.series is not None and not self.units:
            later += " of these series"
        if self.horizon is None:
            return later
        ahead = "one step" if self.horizon == 1 else f"up to {self.horizon:,} steps"
        if self.gap:
            nearest = f"{self.gap + 1:,} to " * (self.horizon > 1)
            ahead = f"{nearest}{self.gap + self.horizon:,} steps"
        return f"{later}, {ahead} ahead"

    def measure(self, label: str) -> str:
        """Such as "weighted mean squared error in log(price)"."""
        if self.weights is not None and not self.are_trials:
            label = f"weighted {label}"
        return f"{label} in {self.target}" if self.is_transformed else label

    def expected(self, label: str, worded: str) -> str:
        return f"expect {indefinite(self.measure(label))} of {worded}"

    @property
    def alternative(self) -> str:
        if self.as_given is None:
            return ""
        rows, value, remedy = self.as_given
        return f"On {rows} it is {show(value)}. {remedy}"

    @property
    def facts(self) -> list[tuple[str, str]]:
        return [] if self.event is None else [("Event", str(self.event))]

    @property
    def design(self) -> str:
        """For a Methods paragraph."""

        def by(column: str) -> str:
            return f" by {column!r}" if column else ""

        said = [f"The target was {self.target}" + self._event + "."]
        if self.counts is not None:
            said.append(f"Each row was counted as often as {self.counts or 'its count'} says.")
        if self.weights is not None:
            said.append(f"Rows were weighted{by(self.weights)}.")
        if self.is_complete:
            said.append("Only rows complete in the predictors were used.")
        if self.group is not None:
            said.append(f"Rows were grouped{by(self.group)}, and no split parted a group.")
        if self.time is not None:
            said.append(f"Rows were ordered in time{by(self.time)}; no fit saw later rows.")
        if self.series is not None:
            said.append(f"Series were told apart{by(self.series)}.")
        return " ".join(said)

    @property
    def _event(self) -> str:
        return "" if self.event is None else f", with {self.event} as the event"

    def to_dict(self) -> dict[str, Any]:
        roles = (
            "target",
            "event",
            "group",
            "time",
            "series",
            "horizon",
            "gap",
            "weights",
            "counts",
        )
        return {
            "for": self.rows,
            **{role: plain(getattr(self, role)) for role in roles},
            "as_given": self.as_given and self.as_given[1],
        }
