"""A seal's ledger, and the report of one look."""

from dataclasses import asdict, astuple, dataclass, fields, replace
from typing import Any

from trueerror.display.numbers import counted
from trueerror.display.page import Cell, Page, PageTable, Span, SpanChart
from trueerror.errors import InputError
from trueerror.results.estimate import Estimate
from trueerror.results.result import Result
from trueerror.results.scores import Scores


@dataclass(frozen=True)
class Look:
    """What was shown, when (in UTC) and to whom. A `withheld` look repeats the Ladder's leader."""

    number: int
    time: str
    login: str
    model: str
    fingerprint: str
    metric: str
    value: float
    low: float | None
    high: float | None
    level: float
    contaminated: bool
    withheld: bool

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high, self.metric, self.model, level=self.level)


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Ledger(Result):
    """`rows` counts each side. `refits` names the models that were then fitted to all rows."""

    name: str
    created: str
    split: str
    target: str | None
    rows: dict[str, int]
    budget: int
    left: int
    ladder: bool
    looks: tuple[Look, ...]
    refits: tuple[str, ...]

    def records(self) -> PageTable:
        return PageTable("Looks", [each.name for each in fields(Look)], [*map(astuple, self.looks)])

    def to_dict(self) -> dict[str, Any]:
        plain = ("created", "split", "target", "budget", "left", "ladder")
        return {
            **self.shared_fields(),
            **{name: getattr(self, name) for name in plain},
            "sides": self.rows,
            "looks": [asdict(look) for look in self.looks],
            "refits": list(self.refits),
        }

    def page(self) -> Page:
        rows: list[list[Cell]] = [
            [
                look.number,
                look.time[:16].replace("T", " "),
                look.login,
                look.model,
                f"{look.metric} {'not clearly better' if look.withheld else look.estimate.worded}"
                + ", contaminated" * look.contaminated,
            ]
            for look in self.looks
        ]
        facts = [(f"{side.capitalize()} rows", f"{n:,}") for side, n in self.rows.items() if n]
        facts += [("Target", self.target or "not yet fixed")]
        facts += [("Split", self.split), ("Created", self.created)]
        facts += [("Refitted to all rows", model) for model in self.refits]
        first = [look for look in self.looks if look.metric == self.looks[0].metric]
        spans = [Span(f"{k.number}. {k.model}", k.value, k.low, k.high) for k in first]
        return Page(
            f"Seal {self.name}",
            f"{counted(len(self.looks), 'look')} taken of {self.budget:,}, and {self.left:,} left.",
            facts=facts,
            tables=[PageTable("Looks", ("", "UTC", "Login", "Model", "Result"), rows)] * bool(rows),
            notes=["Only clear improvements are revealed (Ladder)."] * self.ladder,
            cautions=self.cautions,
            charts=[SpanChart("Looks", first[0].metric, spans)] if first else [],
        )


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class SealedScores(Scores):
    """`look` is the ledger's entry. After a refit, `fitted` is the model fitted to all rows."""

    look: Look
    contaminated: bool
    fitted: Any = None

    def predict(self, new_rows: Any) -> Any:
        if self.fitted is None:
            raise InputError("Only the result of Seal.refit holds a model to predict with.")
        return self.fitted.predict(new_rows)

    @property
    def _coefficients(self) -> dict[str, float]:
        return getattr(self.fitted, "coefficients", {})

    def to_dict(self) -> dict[str, Any]:
        own = {"look": asdict(self.look), "contaminated": self.contaminated}
        refit = None if self.fitted is None else {"coefficients": self._coefficients}
        return {**super().to_dict(), **own, "refit": refit}

    def page(self) -> Page:
        page = super().page()
        if self.look.withheld:
            best = f"{self.headline.method}, with {self.headline.worded}"
            page = replace(page, answer=f"No clear improvement. The best is still {best}.")
        if self.contaminated:
            page = replace(page, answer=f"Contaminated: {page.answer}")
        if self._coefficients:
            table = PageTable("Coefficients on all rows", (), list(self._coefficients.items()))
            page = replace(page, tables=[*page.tables, table])
        return page
