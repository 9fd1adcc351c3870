"""A part of a report that only some studies have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from trueerror.display.page import Chart, Page, PageTable, SpanChart


@dataclass(frozen=True, kw_only=True)
class Section:
    """Each field joins the page's own. `lead` follows the first sentence, and the terminal leaves
    out `more_tables`. `record` joins the report's JSON, and so do `frames`, which are at full
    precision."""

    lead: str = ""
    facts: Sequence[tuple[str, str]] = ()
    tables: Sequence[PageTable] = ()
    more_tables: Sequence[PageTable] = ()
    charts: Sequence[Chart | SpanChart] = ()
    notes: Sequence[str] = ()
    methods: str = ""
    record: Mapping[str, Any] = field(default_factory=dict)
    frames: Mapping[str, PageTable] = field(default_factory=dict)

    def joined_to(self, page: Page) -> Page:
        parts = ("facts", "tables", "more_tables", "charts", "notes")
        joined: dict[str, Any] = {p: (*getattr(page, p), *getattr(self, p)) for p in parts}
        return replace(page, **joined, methods=f"{page.methods} {self.methods}".rstrip())

    def to_dict(self) -> dict[str, Any]:
        return {**self.record, **{name: table.dicts() for name, table in self.frames.items()}}
