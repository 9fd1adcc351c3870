"""What every result can do, given its page, its table and its record."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from trueerror.display import terminal
from trueerror.display.page import Page, PageTable
from trueerror.display.save import AnyPath, save
from trueerror.errors import Caution
from trueerror.results.scope import Scope


class Printable(ABC):
    @abstractmethod
    def page(self) -> Page:
        """The result in words, tables and charts."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain values that make strict JSON."""

    def __repr__(self) -> str:
        return terminal.render(self.page()).rstrip()

    def _repr_html_(self) -> str:
        from trueerror.display import html

        return html.fragment(self.page())


@dataclass(frozen=True)
class Provenance:
    """Where a result came from. `fingerprint` is a hash of the rows that were used."""

    seed: int
    rows_read: int
    rows_used: int
    fingerprint: str
    source: str | None = None
    scope: Scope = field(default_factory=Scope)

    def lines(self) -> list[tuple[str, str]]:
        libraries = ("trueerror", "numpy", "scipy", "pandas", "scikit-learn")
        named = {
            "File": self.source and PurePath(self.source).name,
            "Target": self.scope.target,
            "Event": self.scope.event,
        }
        return [
            *((name, str(value)) for name, value in named.items() if value not in (None, "")),
            ("Rows", f"{self.rows_used:,} used of {self.rows_read:,} read"),
            ("Data fingerprint", self.fingerprint),
            ("Seed", str(self.seed)),
            ("Versions", ", ".join(f"{name} {version(name)}" for name in libraries)),
        ]

    def to_dict(self) -> dict[str, Any]:
        rows = {"read": self.rows_read, "used": self.rows_used}
        return {
            "rows": rows,
            "seed": self.seed,
            "fingerprint": self.fingerprint,
            "scope": self.scope.to_dict(),
        }


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Result(Printable):
    provenance: Provenance
    cautions: tuple[Caution, ...] = ()

    @property
    def scope(self) -> Scope:
        return self.provenance.scope

    def answer(self, *sentences: str) -> str:
        """A page's first lines."""
        return led(self.cautions, *sentences, self.scope.alternative)

    @abstractmethod
    def records(self) -> PageTable:
        """The main table at full precision, a record a row."""

    def table(self) -> Any:
        """The main table as a pandas frame."""
        return self.records().frame()

    def plot(self) -> Any:
        """The charts as a matplotlib figure."""
        from trueerror.display import plots

        return plots.figure(self.page().charts)

    def save(self, path: AnyPath, overwrite: bool = False) -> None:
        """Writes .html, .md, .json, .csv, .png, .svg or .pdf, whole or not at all.

        Without `overwrite`, it replaces only a result that trueerror wrote and nobody has changed.
        """
        sources = [self.provenance.source] if self.provenance.source else []
        save(path, self.full_page(), self.records(), self.to_dict(), sources, overwrite)

    def full_page(self) -> Page:
        return replace(self.page(), provenance=self.provenance.lines())

    def shared_fields(self) -> dict[str, Any]:
        return {"cautions": caution_records(self.cautions), **self.provenance.to_dict()}


def led(cautions: tuple[Caution, ...], *sentences: str) -> str:
    """The sentences, after any leak, which would make them worthless."""
    leaks = (caution.message for caution in cautions if caution.code == "target_leak")
    return " ".join(filter(None, (*leaks, *sentences)))


def caution_records(cautions: tuple[Caution, ...]) -> list[dict[str, Any]]:
    return [{**asdict(c), "columns": list(c.columns), "rows": list(c.rows)} for c in cautions]
