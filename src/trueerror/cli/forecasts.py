"""The options that say how forecasts are tested."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import trueerror as te
from trueerror.cli.options import option
from trueerror.errors import InputError

_LAGS = re.compile(r"(\d{1,4})(?:\.\.(\d{1,4}))?")


@dataclass(frozen=True)
class Origins:
    horizon: Annotated[int | None, option("Forecasts", "How many steps ahead to test.")] = None
    start: Annotated[
        float | None, option("Forecasts", "The times, or their share, before the first origin.")
    ] = None
    step: Annotated[int | None, option("Forecasts", "How far the origin moves.")] = None
    window: Annotated[int | None, option("Forecasts", "The most times that a fit trains on.")] = (
        None
    )
    gap: Annotated[int | None, option("Forecasts", "The times to skip after each origin.")] = None

    @property
    def method(self) -> Any:
        """None, for the default, if no option was given."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.start is not None and self.start.is_integer():
            given["start"] = int(self.start)
        return te.Forward(**given) if given else None


def lags_in(text: str) -> list[int]:
    lags: list[int] = []
    for part in text.replace(" ", "").split(","):
        if not (found := _LAGS.fullmatch(part)):
            raise InputError(f"--lags takes whole numbers, such as 1,12 or 1..12; not {text!r}.")
        lags += range(int(found[1]), int(found[2] or found[1]) + 1)
    return lags
