"""Error against a model's complexity, and against the number of its training rows."""

from dataclasses import astuple, dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from trueerror.display.numbers import counted, show
from trueerror.display.page import Cell, Chart, Page, Series, Table
from trueerror.results.criteria import cell
from trueerror.results.estimate import Estimate
from trueerror.results.report import heading, indefinite
from trueerror.results.result import Result

_HIGHER_IS_BETTER = ("r2", "auc", "accuracy")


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

    def records(self) -> Table:
        names = [field.name for field in fields(CurvePoint)[1:]]
        header = ["setting" if self.parameter in names else self.parameter, *names]
        return Table("Curve", header, [(plain(p.setting), *astuple(p)[1:]) for p in self.points])

    def to_dict(self) -> dict[str, Any]:
        return {
            **{
                name: plain(getattr(self, name))
                for name in ("model", "parameter", "best", "simplest", "method")
            },
            "headline": self.headline.to_dict(),
            "points": self.record_dicts(),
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
        return Page(
            f"{self.model}: {counted(self.provenance.rows_used, 'row')}",
            f"{best} scored best{also}. Having picked the best, expect "
            f"{indefinite(self.metric_label)} "
            f"of {self.headline.worded} on new rows.",
            tables=[self._table()],
            cautions=self.cautions,
            charts=self.charts(),
            methods=(
                f"The model ({self.model}) was scored at {len(self.points)} "
                f"values of {self.parameter} on "
                f"the same rows and splits, by {self.method}. The best one's "
                f"{self.metric_label} was "
                "corrected for its selection by bootstrapping the held-out losses, to "
                f"{self.headline.worded}. The estimates were made with trueerror."
            ),
        )

    def _table(self) -> Table:
        criteria = ["AIC", "BIC"] * any(point.aic is not None for point in self.points)
        rows: list[list[Cell]] = []
        for p in self.points:
            mark = " *" * (p.setting is self.best) + " 1SE" * (p.setting is self.simplest)
            span = "" if p.low is None else f"{show(p.low)} to {show(p.high)}"
            more = [
                value and cell(label, value)
                for label, value in zip(criteria, (p.aic, p.bic), strict=False)
            ]
            rows.append([_named(p.setting) + mark, p.value, span, p.training, p.optimism, *more])
        header = [
            self.parameter,
            heading(self.headline.metric),
            f"{100 * self.headline.level:g}% interval",
        ]
        return Table(
            "",
            [*header, "training", "optimism", *criteria],
            rows,
            f"* Scored best. By {self.method}.",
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
            Series("on new rows", x, _column(points, "value"), "line", *band),
            line("on the training rows", "training"),
        ]
        if self.headline.metric not in _HIGHER_IS_BETTER:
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
        if self.headline.metric == "r2":
            floor = min(values[-1], 0) - 1
            return (floor, 1.0) if min(drawn) < floor else None
        tame = max(values[0], *(point.training for point in self.points))
        typical = min(values[(len(values) - 1) // 2], tame)
        if self.headline.metric in _HIGHER_IS_BETTER or typical <= 0 or max(drawn) <= 3 * typical:
            return None
        return min(0.0, *drawn), 3 * typical


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class LearningCurve(Result):
    """For each of `sizes`, the error on unseen rows and on the training rows."""

    model: str
    sizes: tuple[int, ...]
    values: tuple[float, ...]
    training: tuple[float, ...]
    metric: str
    metric_label: str
    method: str

    def records(self) -> Table:
        return Table(
            "",
            ("rows", "value", "training"),
            list(zip(self.sizes, self.values, self.training, strict=True)),
        )

    def to_dict(self) -> dict[str, Any]:
        named = {"model": self.model, "metric": self.metric, "method": self.method}
        return {**named, "points": self.record_dicts(), **self.shared_fields()}

    def page(self) -> Page:
        series = [
            Series("on new rows", self.sizes, self.values),
            Series("on the training rows", self.sizes, self.training),
        ]
        later = f", and {show(self.values[-1])} after {self.sizes[-1]:,}"
        return Page(
            f"{self.model}: learning curve",
            f"The {self.metric_label} on new rows is {show(self.values[0])} after training on "
            f"{counted(self.sizes[0], 'row')}{later if len(self.sizes) > 1 else ''}.",
            tables=[
                Table("", ("Training rows", heading(self.metric), "training"), self.records().rows)
            ],
            cautions=self.cautions,
            charts=[
                Chart("Error against training rows", "training rows", self.metric_label, series)
            ],
            methods=(
                f"Each training set of {self.method} was cut to "
                f"{len(self.sizes)} nested sizes, and "
                "each fit was scored on the same test rows. The estimates were made with trueerror."
            ),
        )


def _column(points: Any, name: str) -> list[float]:
    return [float("nan") if getattr(p, name) is None else getattr(p, name) for p in points]


def _named(setting: Any) -> str:
    return f"{setting:.4g}" if isinstance(setting, float) else str(setting)


def plain(given: Any) -> Any:
    """A setting or a model's name, which may be any object, as JSON can hold it."""
    value = given.item() if isinstance(given, np.generic) else given
    finite = not isinstance(value, float) or np.isfinite(value)
    return value if isinstance(value, int | float | None) and finite else str(value)
