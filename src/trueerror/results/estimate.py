"""One method's answer for one metric."""

from dataclasses import dataclass, field
from typing import Any

from trueerror.display.numbers import show, span
from trueerror.display.page import Page
from trueerror.errors import Caution, InputError
from trueerror.results.predictions import PredictionTable
from trueerror.results.result import Printable, caution_records, led


@dataclass(frozen=True, repr=False)
class Estimate(Printable):
    """`low` and `high` are None unless the method has an interval that is known to cover."""

    value: float
    low: float | None
    high: float | None
    metric: str
    method: str
    cautions: tuple[Caution, ...] = ()
    level: float = 0.95
    heading: str = ""  # the metric's, in a table
    held_out: PredictionTable | None = field(default=None, compare=False)

    def __float__(self) -> float:
        return self.value

    @property
    def predictions(self) -> Any:
        """The held-out predictions behind the figure, as a pandas frame."""
        if self.held_out is None:
            raise InputError(
                f"The predictions of {self.method} are not kept. A report's headline has them, and "
                "so has te.estimate by cross-validation, a holdout or forward validation."
            )
        return self.held_out.frame()

    @property
    def interval(self) -> str:
        return span(self.low, self.high)

    @property
    def interval_name(self) -> str:
        return f"{100 * self.level:g}% interval"

    @property
    def worded(self) -> str:
        interval = f" ({self.interval_name} {self.interval})" if self.interval else ""
        return show(self.value) + interval

    def page(self) -> Page:
        return Page(
            f"{self.metric} by {self.method}",
            led(self.cautions, self.worded),
            cautions=self.cautions,
        )

    def to_dict(self) -> dict[str, Any]:
        plain = ("value", "low", "high", "metric", "method", "level")
        return {
            **{name: getattr(self, name) for name in plain},
            "cautions": caution_records(self.cautions),
        }
