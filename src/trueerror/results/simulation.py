"""How the methods fared against a known truth."""

from dataclasses import astuple, dataclass, fields
from typing import Any

from trueerror.display.numbers import counted, show
from trueerror.display.page import Page, PageTable, Span, SpanChart
from trueerror.results.result import Result


@dataclass(frozen=True)
class Record:
    """`bias`, `spread` and `rmse` are the mean, standard deviation and root mean square of the
    estimate minus the fitted model's true error. `coverage` and `width` are of its interval."""

    method: str
    mean: float
    bias: float
    spread: float
    rmse: float
    coverage: float | None
    width: float | None


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Simulation(Result):
    model: str
    truth: float
    datasets: int
    methods: tuple[Record, ...]
    metric: str
    metric_label: str

    def records(self) -> PageTable:
        return PageTable(
            "", [field.name for field in fields(Record)], [astuple(each) for each in self.methods]
        )

    def to_dict(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in ("model", "truth", "datasets", "metric")}
        return {**named, "methods": self.records().dicts(), **self.shared_fields()}

    def summary(self, title: str = "") -> PageTable:
        rows = [
            (
                m.method,
                m.mean,
                m.bias,
                m.spread,
                m.rmse,
                None if m.coverage is None else f"{m.coverage:.1%}",
                m.width,
            )
            for m in self.methods
        ]
        return PageTable(
            title, ("Method", "mean", "bias", "spread", "typical miss", "coverage", "width"), rows
        )

    def chart(self) -> SpanChart:
        spans = [Span(m.method, m.bias, m.bias - m.spread, m.bias + m.spread) for m in self.methods]
        return SpanChart(
            "Bias, give or take one spread",
            f"estimated − true {self.metric_label}",
            spans,
            [("", 0.0)],
        )

    def page(self) -> Page:
        nearest = min(self.methods, key=lambda each: each.rmse)
        return Page(
            (
                f"{self.model}: {counted(self.datasets, 'data set')} of "
                f"{counted(self.provenance.rows_used, 'row')}"
            ),
            (
                f"The true {self.metric_label} averaged {show(self.truth)}. The method that "
                f"came nearest was {nearest.method}."
            ),
            tables=[self.summary()],
            cautions=self.cautions,
            charts=[self.chart()],
            methods=(
                f"The model ({self.model}) was fitted to {self.datasets:,} "
                "simulated data sets. Each fit's true error was measured on a large fresh sample, "
                "and each method's estimate was compared with it."
            ),
        )
