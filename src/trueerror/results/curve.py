"""Error against a model's complexity."""

from dataclasses import astuple, dataclass, fields
from numbers import Real
from typing import Any

from trueerror.display.numbers import counted, span
from trueerror.display.page import Cell, Chart, Page, PageTable, Series
from trueerror.results.criteria import cell
from trueerror.results.estimate import Estimate
from trueerror.results.result import Result
from trueerror.results.words import plain


@dataclass(frozen=True)
class CurvePoint:
    setting: Any
    value: float
    low: float | None
    high: float | None
    training: float
    optimism: float
    adjusted_r2: float | None = None
    aic: float | None = None
    aicc: float | None = None
    bic: float | None = None


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Curve(Result):
    """`best` and `simplest` (the one-SE choice) are values of `parameter`. `headline` is the best
    one's error, corrected for its having been picked."""

    model: str
    parameter: str
    best: Any
    simplest: Any
    headline: Estimate
    points: tuple[CurvePoint, ...]
    method: str
    metric_label: str
    lower_is_better: bool = True

    def records(self) -> PageTable:
        names = [field.name for field in fields(CurvePoint)[1:]]
        header = ["setting" if self.parameter in names else self.parameter, *names]
        return PageTable(
            "Curve", header, [(plain(p.setting), *astuple(p)[1:]) for p in self.points]
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            **{
                name: plain(getattr(self, name))
                for name in ("model", "parameter", "best", "simplest", "method")
            },
            "headline": self.headline.to_dict(),
            "points": self.records().dicts(),
            **self.shared_fields(),
        }

    def page(self) -> Page:
        best, simplest = (
            f"{self.parameter} = {_named(value)}" for value in (self.best, self.simplest)
        )
        also = (
            ""
            if best == simplest
            else f", and {simplest} is the simplest within one standard error"
        )
        expected = self.scope.expected(self.metric_label, self.headline.worded)
        return Page(
            f"{self.model}: {counted(self.provenance.rows_used, 'row')}",
            self.answer(
                f"{best} scored best{also}.",
                f"Having picked the best, {expected} on {self.scope.rows}.",
            ),
            facts=self.scope.facts,
            tables=[self._table()],
            cautions=self.cautions,
            charts=self.charts(),
            methods=(
                f"The model ({self.model}) was scored at {len(self.points)} values of "
                f"{self.parameter} on the same rows and splits, by {self.method}. "
                f"{self.scope.design} The best one's "
                f"{self.metric_label} was corrected for its selection by bootstrapping the "
                f"held-out losses, to {self.headline.worded}. The estimates were made with "
                "trueerror."
            ),
        )

    def _table(self) -> PageTable:
        criteria = ["AIC", "BIC"] * any(point.aic is not None for point in self.points)
        rows: list[list[Cell]] = []
        for p in self.points:
            mark = " *" * (p.setting is self.best) + " 1SE" * (p.setting is self.simplest)
            interval = span(p.low, p.high)
            more = [
                value and cell(label, value)
                for label, value in zip(criteria, (p.aic, p.bic), strict=False)
            ]
            rows.append(
                [_named(p.setting) + mark, p.value, interval, p.training, p.optimism, *more]
            )
        better = "lower" if self.lower_is_better else "higher"
        header = [self.parameter, self.headline.heading, self.headline.interval_name]
        return PageTable(
            "",
            [*header, "training", "optimism", *criteria],
            rows,
            f"* Scored best: {better} is better. By {self.method}.",
        )

    def charts(self) -> list[Chart]:
        numeric = all(isinstance(point.setting, Real) for point in self.points)
        place: Any = float if numeric else _named
        points = sorted(self.points, key=lambda point: point.setting) if numeric else self.points
        x = [place(point.setting) for point in points]

        def line(label: str, name: str) -> Series:
            return Series(label, x, _column(points, name))

        band = (_column(points, "low"), _column(points, "high"))
        series = [
            Series(f"on {self.scope.rows}", x, _column(points, "value"), "line", *band),
            line("on the training rows", "training"),
        ]
        if self.lower_is_better:
            series.append(line("optimism", "optimism"))
        marks = [("best", place(self.best))]
        if self.simplest is not self.best:
            marks.append(("simplest within one SE", place(self.simplest)))
        title, y_range = f"Error against {self.parameter}", self._y_range(series)
        charts = [Chart(title, self.parameter, self.metric_label, series, marks, y_range)]
        if any(point.aic is not None for point in points):
            criteria = [line("AIC", "aic"), line("AICc", "aicc"), line("BIC", "bic")]
            charts.append(
                Chart("Information criteria", self.parameter, "lower is better", criteria)
            )
        return charts

    def _y_range(self, series: list[Series]) -> tuple[float, float] | None:
        """One wild fit, or its band, must not flatten all the others."""
        values = sorted(point.value for point in self.points)
        ends = [end for p in self.points for end in (p.low, p.high) if end is not None]
        drawn = [value for each in series for value in each.y] + ends
        if not self.lower_is_better and values[-1] <= 1:  # such as R², which has no floor
            floor = min(values[-1], 0) - 1
            return (floor, 1.0) if min(drawn) < floor else None
        tame = max(values[0], *(point.training for point in self.points))
        typical = min(values[(len(values) - 1) // 2], tame)
        if not self.lower_is_better or typical <= 0 or max(drawn) <= 3 * typical:
            return None
        return min(0.0, *drawn), 3 * typical


def _column(points: Any, name: str) -> list[float]:
    return [float("nan") if getattr(p, name) is None else getattr(p, name) for p in points]


def _named(setting: Any) -> str:
    return f"{setting:.4g}" if isinstance(setting, float) else str(setting)
