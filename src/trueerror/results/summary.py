"""A fitted formula in full, so that a reader can compute a prediction by hand."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from trueerror.display.numbers import counted, show, span
from trueerror.display.page import Page, PageTable, Span, SpanChart
from trueerror.results.result import Result

_DRAWN = 40


@dataclass(frozen=True)
class Coefficient:
    """The `ratio` and its ends are the exponentials, where those mean something."""

    term: str
    coefficient: float
    standard_error: float | None
    low: float | None
    high: float | None
    p_value: float | None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Summary(Result):
    """`equation` is a name and a formula a line, each in terms of those before it. `baseline` holds
    a Cox model's survival where the linear predictor is 0: a stratum, a time and a value a row."""

    model: str
    kind: str
    rows: tuple[Coefficient, ...]
    equation: tuple[tuple[str, str], ...]
    level: float
    ratio_name: str = ""
    knots: Mapping[str, list[float]] = field(default_factory=dict)
    baseline: tuple[tuple[str, float, float], ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def coefficients(self) -> dict[str, float]:
        return {row.term: row.coefficient for row in self.rows}

    @property
    def standard_errors(self) -> dict[str, float | None]:
        return {row.term: row.standard_error for row in self.rows}

    def records(self) -> PageTable:
        header = ["term", "coefficient", "standard_error", "low", "high", "p_value"]
        if self.ratio_name:
            header += [self.ratio_name.replace(" ", "_"), "ratio_low", "ratio_high"]
        return PageTable("", header, [astuple(row)[: len(header)] for row in self.rows])

    def record(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "coefficients": self.records().dicts(),
            "knots": dict(self.knots),
            "equation": dict(self.equation),
            "baseline_survival": PageTable("", ("stratum", "time", "value"), self.baseline).dicts(),
            "notes": list(self.notes),
        }

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.model, **self.record(), **self.shared_fields()}

    def tables(self) -> list[PageTable]:
        interval = f"{100 * self.level:g}% interval"
        header = ("Term", "Coefficient", "SE", *filter(None, [self.ratio_name]), interval, "p")
        lines = [
            (r.term, r.coefficient, r.standard_error, *self._ends(r), _p(r.p_value))
            for r in self.rows
        ]
        tables = [PageTable("The final model", header, lines, " ".join(self.notes))]
        if self.knots:
            places = [(name, ", ".join(f"{k:.8g}" for k in at)) for name, at in self.knots.items()]
            tables.append(PageTable("Knots", ("Term", "At"), places))
        if self.baseline:
            rows = [
                (stratum, f"{time:g}", f"{value:.6f}") for stratum, time, value in self.baseline
            ]
            first = 0 if any(row[0] for row in rows) else 1
            names = ("Stratum", "t", "S0(t)")[first:]
            tables.append(PageTable("Baseline survival", names, [row[first:] for row in rows]))
        return tables

    def _ends(self, row: Coefficient) -> tuple[Any, ...]:
        if not self.ratio_name:
            return (span(row.low, row.high),)
        return row.ratio, span(row.ratio_low, row.ratio_high)

    def equation_table(self) -> PageTable:
        return PageTable("Its equation", ("", ""), [(k, f"= {v}") for k, v in self.equation])

    def page(self) -> Page:
        drawn = [r for r in self.rows if r.term.strip("()") != "Intercept"][:_DRAWN]
        spans = [Span(row.term, row.coefficient, row.low, row.high) for row in drawn]
        first, *others = self.tables()
        return Page(
            f"{self.model}: {counted(self.provenance.rows_used, 'row')}",
            f"{self.kind[0].upper()}{self.kind[1:]}.",
            facts=self.scope.facts,
            tables=[replace(first, title=""), *others],
            notes=[f"{name} = {formula}" for name, formula in self.equation],
            cautions=self.cautions,
            charts=[SpanChart("Coefficients", "coefficient", spans, [("", 0.0)])] if spans else [],
        )


def _p(value: float | None) -> str:
    return "< 0.0001" if value is not None and value < 1e-4 else show(value)
