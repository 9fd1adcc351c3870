"""Several models on the same rows, and a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from trueerror.display.numbers import counted, span
from trueerror.display.page import Cell, Page, PageTable, Span, SpanChart
from trueerror.errors import listing
from trueerror.results.criteria import cell
from trueerror.results.estimate import Estimate
from trueerror.results.result import Result
from trueerror.results.words import plain


@dataclass(frozen=True)
class Candidate:
    """`difference` is this model's value minus the best one's. Criteria are for y's own scale.
    `others` are its further metrics, by name."""

    model: Any
    value: float
    low: float | None
    high: float | None
    training: float
    difference: float
    difference_low: float | None
    difference_high: float | None
    tied: bool
    aic: float | None = None
    aicc: float | None = None
    bic: float | None = None
    akaike_weight: float | None = None
    others: Mapping[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Comparison(Result):
    """`tied` are the models not shown to be worse than `best`, which is among them. `headline` is
    the best one's error, corrected for its having been picked."""

    best: Any
    headline: Estimate
    candidates: tuple[Candidate, ...]
    method: str
    metric_label: str
    lower_is_better: bool = True
    headings: Mapping[str, str] = field(default_factory=dict)  # of the further metrics
    notes: tuple[str, ...] = ()

    @property
    def tied(self) -> list[Any]:
        return [candidate.model for candidate in self.candidates if candidate.tied]

    @property
    def verdict(self) -> str:
        if len(self.tied) == 1:
            return f"{str(self.best)!r} is the clear winner."
        others = [name for name in self.tied if name != self.best]
        return (
            f"No clear winner: {str(self.best)!r} scored best, but "
            f"{listing(others)} may be as good."
        )

    def records(self) -> PageTable:
        header = [each.name for each in fields(Candidate)[:-1]]
        ends = {"value": "", "low": "_low", "high": "_high"}
        further = [(name, end) for name in self.headings for end in ends]
        rows = [
            [plain(c.model), *(getattr(c, name) for name in header[1:])]
            + [getattr(c.others.get(name), end, None) for name, end in further]
            for c in self.candidates
        ]
        return PageTable("Models", header + [name + ends[end] for name, end in further], rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "best": plain(self.best),
            "tied": [plain(name) for name in self.tied],
            "verdict": self.verdict,
            "headline": self.headline.to_dict(),
            "method": self.method,
            "lower_is_better": self.lower_is_better,
            "models": self.records().dicts(),
            **self.shared_fields(),
        }

    def page(self) -> Page:
        spans = [
            Span(str(c.model), c.difference, c.difference_low, c.difference_high,
                 "strong" if c.model == self.best else "plain" if c.tied else "faint")
            for c in self.candidates
        ]  # fmt: skip
        return Page(
            (
                f"{len(self.candidates)} models of {self.scope.target}, on the same "
                f"{counted(self.provenance.rows_used, 'row')}"
            ),
            self.answer(self.verdict, self.expectation),
            facts=self.scope.facts,
            tables=[self._table()],
            notes=self.notes,
            cautions=self.cautions,
            charts=[
                SpanChart(
                    "Each model against the best",
                    f"difference in {self.metric_label}",
                    spans,
                    [("", 0.0)],
                )
            ],
            methods=(
                f"{len(self.candidates)} models were scored on the same rows and splits, by "
                f"{self.method}. {self.scope.design} "
                f"Paired differences have {self.headline.interval_name}s that allow "
                "for shared training rows and, by Bonferroni's correction, for the number of "
                f"models. The best model's {self.metric_label} was corrected for its selection by "
                f"bootstrapping the held-out losses, to {self.headline.worded}. The estimates were "
                "made with trueerror."
            ),
        )

    @property
    def expectation(self) -> str:
        expected = self.scope.expected(self.metric_label, self.headline.worded)
        return f"Having picked it, {expected} on {self.scope.rows}."

    def _table(self) -> PageTable:
        weighed = any(c.aicc is not None for c in self.candidates)
        rows: list[list[Cell]] = []
        for c in self.candidates:
            interval = span(c.difference_low, c.difference_high)
            mark = " *" if c.model == self.best else " =" if c.tied else ""
            criteria = [
                None if c.aicc is None else cell("AICc", c.aicc),
                None if c.akaike_weight is None else f"{c.akaike_weight:.3f}",
            ]
            rows.append(
                [
                    f"{c.model}{mark}",
                    c.value,
                    c.training,
                    c.difference,
                    interval,
                    *(getattr(c.others.get(name), "value", None) for name in self.headings),
                    *criteria * weighed,
                ]
            )
        header = [
            "Model",
            self.headline.heading,
            "training",
            "vs best",
            self.headline.interval_name,
            *self.headings.values(),
        ]
        better = "lower" if self.lower_is_better else "higher"
        note = f"* Scored best: {better} is better. = Not shown to be worse. By {self.method}."
        return PageTable("", header + ["AICc", "weight"] * weighed, rows, note)
