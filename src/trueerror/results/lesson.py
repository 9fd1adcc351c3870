"""A demonstration: one page, made from other results."""

from dataclasses import dataclass
from typing import Any

from trueerror.display.page import Page, PageTable
from trueerror.results.result import Result


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Lesson(Result):
    shown: Page
    parts: dict[str, Any]

    def page(self) -> Page:
        return self.shown

    def records(self) -> PageTable:
        return self.shown.tables[0]

    def to_dict(self) -> dict[str, Any]:
        return {**self.parts, **self.shared_fields()}
