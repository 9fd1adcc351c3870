"""What is fixed when a seal is made."""

from dataclasses import dataclass
from typing import Any

from trueerror.data.settings import require_count, require_share
from trueerror.errors import InputError

ROLES = ("key", "target", "group", "time", "weights")
NO_COUNTS = (
    "A seal takes no counts: it would put all the cases of one line on the same side. Write the "
    "rows out, and seal them with a key."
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
        for role in ROLES:
            if not isinstance(getattr(self, role), str | None):
                raise InputError(f"A seal's {role} is a column's name, so that it can be stored.")
        if self.target is not None and self.target in (self.key, *self.options.values()):
            raise InputError(f"Column {self.target!r} is the target, and can play no other part.")

    @property
    def options(self) -> dict[str, Any]:
        """The verbs' keywords that the seal settles."""
        return {"group": self.group, "time": self.time, "weights": self.weights}

    @property
    def split(self) -> str:
        share = f"{100 * self.test:.3g}%"
        if self.time is not None:
            return f"the latest {share} by {self.time}" + f", of new {self.group}" * bool(
                self.group
            )
        return f"{share} by a hash of {self.group or self.key or 'the content'}, seed {self.seed}"
