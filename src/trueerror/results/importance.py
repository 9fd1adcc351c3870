"""How much each term is worth on new rows."""

from dataclasses import astuple, dataclass
from typing import Any

from trueerror.display.numbers import counted, show, span
from trueerror.display.page import Page, PageTable, Span, SpanChart
from trueerror.results.estimate import Estimate
from trueerror.results.result import Result

_SHOWN = 25


@dataclass(frozen=True)
class TermWorth:
    """`value` is by how much the metric is worse without the term."""

    term: str
    value: float
    low: float | None
    high: float | None

    @property
    def is_clear(self) -> bool:
        return self.low is not None and self.low > 0


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Importance(Result):
    """`headline` is the error with every term. `terms` start with the most important."""

    model: str
    headline: Estimate
    terms: tuple[TermWorth, ...]
    metric_label: str
    notes: tuple[str, ...] = ()

    def records(self) -> PageTable:
        return PageTable("", ("term", "value", "low", "high"), list(map(astuple, self.terms)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "headline": self.headline.to_dict(),
            "terms": self.records().dicts(),
            "notes": list(self.notes),
            **self.shared_fields(),
        }

    def page(self) -> Page:
        top, shown, measure = (
            self.terms[0],
            self.terms[:_SHOWN],
            self.scope.measure(self.metric_label),
        )
        verdict = f"Without {top.term!r} it is worse by {show(top.value)}."
        if not any(term.is_clear for term in self.terms):
            verdict = "No term is clearly needed beside the others."
        hidden = len(self.terms) - len(shown)
        table = PageTable(
            "",
            ("Without", f"{self.headline.heading} worse by", self.headline.interval_name),
            [(each.term, each.value, span(each.low, each.high)) for each in shown],
            f"{counted(hidden, 'lesser term')} not shown." if hidden else "",
        )
        spans = [
            Span(t.term, t.value, t.low, t.high, "strong" if t.is_clear else "faint") for t in shown
        ]
        return Page(
            f"{self.model}: {counted(self.provenance.rows_used, 'row')}",
            self.answer(f"On {self.scope.rows}, the {measure} is {self.headline.worded}.", verdict),
            facts=self.scope.facts,
            tables=[table],
            notes=self.notes,
            cautions=self.cautions,
            charts=[SpanChart("Each term left out", f"{measure}, worse by", spans, [("", 0.0)])],
            methods=(
                f"The model ({self.model}) was refitted without each term, and scored on the same "
                f"splits, by {self.headline.method}. {self.scope.design} Each paired interval "
                "holds by itself. The estimates were made with trueerror."
            ),
        )
