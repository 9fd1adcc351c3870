"""The keywords that all verbs share, and checks of plain arguments."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self, TypedDict

import numpy as np

from trueerror.errors import InputError, unknown


class Options(TypedDict, total=False):
    group: Any
    time: Any
    series: Any
    season: int | None
    weights: Any
    counts: Any
    positive: Any
    at: float | None
    seed: int
    level: float
    effort: str
    n_jobs: int | None
    progress: bool | None
    cache: str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False)
class Settings:
    group: Any = None
    time: Any = None
    series: Any = None
    season: int | None = None
    weights: Any = None
    counts: Any = None
    positive: Any = None
    at: float | None = None
    seed: int = 0
    level: float = 0.95
    effort: str = "standard"
    n_jobs: int | None = None
    progress: bool | None = None
    cache: str | os.PathLike[str] | None = None
    ungrouped: bool = False  # group=False: the rows are to be split singly
    unordered: bool = False  # time=False: and in any order

    def __post_init__(self) -> None:
        require_count("seed", self.seed, least=0)
        require_share("level", self.level)
        if self.season is not None:
            require_count("season", self.season, least=1)
        require_choice("effort", self.effort, ("quick", "standard", "thorough"))
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise InputError(f"n_jobs must be a count, or -1 for all cores, not {self.n_jobs!r}.")
        if not isinstance(self.cache, str | os.PathLike | None):
            raise InputError(f"cache is the path of a folder, not {self.cache!r}.")

    def described(self) -> dict[str, Any]:
        """For the key of a cache: without what changes no fit."""
        return vars(replace(self, level=0.95, n_jobs=None, progress=None, cache=None))

    @classmethod
    def of(cls, options: Options) -> Self:
        for name in options:
            require_choice("keyword", name, Options.__annotations__)
        denied = {role: None for role in ("group", "time") if options.get(role) is False}
        given: dict[str, Any] = {**options, **denied}
        for name in ("series", "season"):
            if given.get(name) is not None and given.get("time") is None:
                raise InputError(f"{name} goes with the order of the rows: pass time (--time).")
        return cls(**given, ungrouped="group" in denied, unordered="time" in denied)

    @property
    def roles(self) -> tuple[Any, ...]:
        """The columns, or arrays, that are neither predictors nor the target."""
        return self.group, self.time, self.series, self.weights, self.counts

    @property
    def short_seed(self) -> int:
        """The seed in the range that scikit-learn and the boosting libraries take."""
        return int(self.seed) % 2**31

    @property
    def workers(self) -> tuple[int | None, bool | None]:
        """How many to use, and whether to show their progress."""
        return self.n_jobs, self.progress

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no method's numbers depend on another's."""
        return np.random.default_rng([self.seed, *purpose.encode()])


def require_count(name: str, value: object, least: int, most: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {int(value):,}, which is past the limit of {most:,}.")


def require_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")


def require_choice(name: str, value: object, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise unknown(name, value, known)
