"""What a result hands to the renderers: words, tables and series, with no statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from trueerror.errors import Caution

Cell = str | int | float | None


@dataclass(frozen=True)
class PageTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def dicts(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.header))


@dataclass(frozen=True)
class Series:
    """`bars` is a histogram: `x` holds the bins' centres. `guide` is a faint dashed line."""

    label: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]
    style: Literal["line", "points", "bars", "guide"] = "line"
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None


@dataclass(frozen=True)
class Chart:
    """Series on shared axes. Each mark is a labelled vertical line."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    marks: Sequence[tuple[str, float | str]] = ()
    y_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Span:
    label: str
    value: float
    low: float | None = None
    high: float | None = None
    tone: Literal["strong", "plain", "faint"] = "plain"


@dataclass(frozen=True)
class SpanChart:
    """One labelled point a row, each with its interval if it has one."""

    title: str
    x_label: str
    spans: Sequence[Span]
    marks: Sequence[tuple[str, float]] = ()


@dataclass(frozen=True)
class Page:
    """A whole result. The terminal leaves out the charts and all that follows them."""

    title: str
    answer: str
    facts: Sequence[tuple[str, str]] = ()
    tables: Sequence[PageTable] = ()
    notes: Sequence[str] = ()
    cautions: Sequence[Caution] = ()
    charts: Sequence[Chart | SpanChart] = ()
    more_tables: Sequence[PageTable] = ()
    methods: str = ""
    provenance: Sequence[tuple[str, str]] = ()

    def __post_init__(self) -> None:
        if facts := [caution.message for caution in self.cautions if caution.quiet]:
            object.__setattr__(self, "notes", (*self.notes, " ".join(["Note:", *facts])))
            object.__setattr__(self, "cautions", [c for c in self.cautions if not c.quiet])
