"""Error against the number of training rows."""

from dataclasses import dataclass
from typing import Any

from trueerror.display.numbers import counted, show
from trueerror.display.page import Chart, Page, PageTable, Series
from trueerror.results.result import Result


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class LearningCurve(Result):
    """For each of `sizes`, the error on unseen rows and on the training rows."""

    model: str
    sizes: tuple[int, ...]
    values: tuple[float, ...]
    training: tuple[float, ...]
    metric: str
    metric_label: str
    metric_heading: str
    method: str

    def records(self) -> PageTable:
        return PageTable(
            "",
            ("rows", "value", "training"),
            list(zip(self.sizes, self.values, self.training, strict=True)),
        )

    def to_dict(self) -> dict[str, Any]:
        named = {"model": self.model, "metric": self.metric, "method": self.method}
        return {**named, "points": self.records().dicts(), **self.shared_fields()}

    def page(self) -> Page:
        series = [
            Series(f"on {self.scope.rows}", self.sizes, self.values),
            Series("on the training rows", self.sizes, self.training),
        ]
        later = f", and {show(self.values[-1])} after {self.sizes[-1]:,}"
        return Page(
            f"{self.model}: learning curve",
            self.answer(
                f"On {self.scope.rows}, the {self.scope.measure(self.metric_label)} is "
                f"{show(self.values[0])} after training on "
                f"{counted(self.sizes[0], 'row')}{later if len(self.sizes) > 1 else ''}."
            ),
            tables=[
                PageTable(
                    "", ("Training rows", self.metric_heading, "training"), self.records().rows
                )
            ],
            cautions=self.cautions,
            charts=[
                Chart("Error against training rows", "training rows", self.metric_label, series)
            ],
            methods=(
                f"Each training set of {self.method} was cut to {len(self.sizes)} nested sizes, "
                f"and each fit was scored on the same test rows. {self.scope.design} The "
                "estimates were made with trueerror."
            ),
        )
