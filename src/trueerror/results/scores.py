"""The scores of fixed predictions on rows that their model never saw."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from trueerror.display.numbers import counted, show, span
from trueerror.display.page import Cell, Page, PageTable, Span, SpanChart
from trueerror.results.estimate import Estimate
from trueerror.results.report import Report


@dataclass(frozen=True)
class Difference:
    """The metric of `first` minus that of `second`, on the same rows. `z` is that over its
    standard error. Where the rows give no evidence of a spread, the last four are None."""

    first: str
    second: str
    metric: str
    value: float
    low: float | None = None
    high: float | None = None
    z: float | None = None
    p_value: float | None = None

    @property
    def interval(self) -> str:
        return span(self.low, self.high)


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Scores(Report):
    """Each estimate's `method` names its predictions, and the first set gives the headline.

    `baselines` are by metric, and `auc_variances` (DeLong's) by name. There is a training figure
    only if the model was fitted here.
    """

    training: Estimate | None = None  # type: ignore[assignment]
    optimism: float | None = None
    baselines: Mapping[str, float]
    auc_variances: Mapping[str, float]
    differences: tuple[Difference, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            **super().to_dict(),
            "baselines": dict(self.baselines),
            "auc_variances": dict(self.auc_variances),
            "differences": [asdict(difference) for difference in self.differences],
        }

    def _own_page(self) -> Page:
        worded = self.headline.worded + f" from {self.model}" * bool(self.differences)
        return Page(
            f"{self.model}: {counted(self.provenance.rows_used, 'row')} scored",
            self._expectation(worded),
            facts=self._facts(),
            tables=[self._scores(), *[self._differences()] * bool(self.differences)],
            notes=(self.reason, *self.notes),
            cautions=self.cautions,
            charts=[self._chart()],
            methods=self._paragraph(),
        )

    def _scores(self) -> PageTable:
        several = bool(self.differences)
        rows: list[list[Cell]] = [
            [
                e.heading,
                *[e.method] * several,
                e.value,
                e.interval,
                self.baselines.get(metric),
            ]
            for metric in dict.fromkeys(e.metric for e in self.estimates)
            if metric not in self.unshown
            for e in self._of_metric(metric)
        ]
        header = (
            "Metric",
            *["Predictions"] * several,
            "Value",
            self.headline.interval_name,
            "Baseline",
        )
        return PageTable("Scores", header, rows)

    def _differences(self) -> PageTable:
        rows: list[list[Cell]] = [
            [
                self._headings[d.metric],
                f"{d.first} − {d.second}",
                d.value,
                d.interval,
                show(d.p_value),
            ]
            for d in self.differences
        ]
        header = ("Metric", "Predictions", "Difference", self.headline.interval_name, "p")
        return PageTable("Paired differences", header, rows)

    def _chart(self) -> SpanChart:
        spans = [
            Span(e.method, e.value, e.low, e.high, "plain" if place else "strong")
            for place, e in enumerate(self._of_metric(self.headline.metric))
        ]
        marks = [] if self.baseline is None else [("baseline", self.baseline)]
        return SpanChart("Scores", self.metric_label, spans, marks)

    def _paragraph(self) -> str:
        return (
            f"The predictions ({self.model}) were scored with trueerror on "
            f"{counted(self.provenance.rows_used, 'row')}. Their "
            f"{self.scope.measure(self.metric_label)} was "
            f"{self.headline.worded}. {self.reason}"
        )
