"""What the classic formulas say of one fit."""

from dataclasses import dataclass
from typing import Any

from trueerror.display.numbers import counted, show
from trueerror.display.page import Page, PageTable
from trueerror.errors import Caution
from trueerror.results.result import Printable, caution_records

LABELS = {
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "f_pvalue": "F test p",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "gcv": "GCV",
    "log_likelihood": "log-likelihood",
}


@dataclass(frozen=True, repr=False)
class Criteria(Printable):
    """None where undefined. `parameters` counts as R does: the rank, plus one for a variance."""

    n: int
    rank: int | None = None
    parameters: float | None = None
    r2: float | None = None
    adjusted_r2: float | None = None
    f_pvalue: float | None = None
    log_likelihood: float | None = None
    aic: float | None = None
    aicc: float | None = None
    bic: float | None = None
    gcv: float | None = None
    cautions: tuple[Caution, ...] = ()

    def labelled(self) -> dict[str, float]:
        values = {label: getattr(self, name) for name, label in LABELS.items()}
        return {label: value for label, value in values.items() if value is not None}

    def page(self) -> Page:
        size = "" if self.parameters is None else f", {self.parameters:.4g} parameters"
        table = PageTable(
            "", (), [(label, cell(label, value)) for label, value in self.labelled().items()]
        )
        return Page(
            "Criteria", f"{counted(self.n, 'row')}{size}.", tables=[table], cautions=self.cautions
        )

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "cautions": caution_records(self.cautions)}


def cell(label: str, value: float) -> str:
    """Information criteria are read by their differences, so they keep a decimal at any size."""
    return f"{value:,.1f}" if label in ("AIC", "AICc", "BIC") and abs(value) >= 100 else show(value)
