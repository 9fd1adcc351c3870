"""What is fixed when a seal is made."""

from dataclasses import dataclass
from typing import Any

from trueerror.checks.identifiers import identifier_columns
from trueerror.data.columns import as_column, missing
from trueerror.data.formulas.surv import target_columns
from trueerror.data.response import Response
from trueerror.data.sample import Source
from trueerror.data.settings import Settings, require_count, require_share
from trueerror.data.table import Table
from trueerror.errors import InputError, listing

_ROLES = ("key", "target", "group", "time", "weights")
NO_COUNTS = (
    "A seal takes no counts: it would put all the cases of one line on the same side. Write the "
    "rows out, and seal them with group=False (--no-group)."
)


@dataclass(frozen=True)
class Terms:
    """`library` made the table. `copies` counts the rows that share a side with an earlier row
    because their content is the same. `ungrouped` and `unordered` are group=False and time=False.
    """

    test: float
    looks: int
    seed: int
    ladder: bool
    key: str | None
    target: str | None
    group: str | None
    time: str | None
    weights: str | None
    created: str
    library: str = "pandas"
    copies: int = 0
    ungrouped: bool = False
    unordered: bool = False

    def __post_init__(self) -> None:
        require_share("test", self.test)
        require_count("looks", self.looks, least=1, most=1_000_000)
        require_count("seed", self.seed, least=0)
        for role in _ROLES:
            if not isinstance(getattr(self, role), str | None):
                raise InputError(f"A seal's {role} is a column's name, so that it can be stored.")
        for name in self.hidden:
            if name in (self.key, *self.options.values()):
                raise InputError(f"Column {name!r} is the target, and can play no other part.")

    @property
    def hidden(self) -> tuple[str, ...]:
        """The target's columns: two, if it is censored."""
        return () if self.target is None else target_columns(self.target)

    def check(self, table: Table) -> None:
        """Refuses now what would spoil every look, since a seal cannot be changed."""
        named = [
            name for name in (self.key, *self.hidden, *self.options.values()) if name is not None
        ]
        for name in named:
            table.position(name)
        if self.weights is not None:
            source = Source(table, None, Settings(weights=self.weights))
            ids, _ = source.usable({n: missing(as_column(table.column(n))) for n in self.hidden})
            source.sample(None, Response("row", ids + 0.0), "number", ids, ())
        if self.group is not None or self.ungrouped:
            return
        parts = filter(None, (table, table.aside))
        if found := [name for part in parts for name in identifier_columns(part, named)]:
            raise InputError(
                f"The values of {listing(found)} repeat, so one individual could be on both sides "
                f"and flatter the score. For the error on new ones, pass group={found[0]!r} "
                "(--group); on more rows from the same ones, group=False (--no-group)."
            )

    @property
    def options(self) -> dict[str, Any]:
        """The verbs' keywords that the seal settles."""
        return {"group": self.group, "time": self.time, "weights": self.weights}

    @property
    def split(self) -> str:
        share = f"{100 * self.test:.3g}%"
        unit = self.group or self.key or "the content"
        hashed = f"{share} by a hash of {unit}, seed {self.seed}"
        if self.time is None:
            return hashed
        latest = f"the latest {share} by {self.time}"
        return latest if self.group is None else f"{latest}, within {hashed}"
