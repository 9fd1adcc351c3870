"""The held-out predictions behind a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_FIXED = ("row", "repeat", "split", "horizon", "actual", "predicted", "label")


@dataclass(frozen=True, eq=False)
class Repeat:
    """An entry for each prediction. `rows` are places in the table's own `ids` and `actual`, and
    `labels` are the model's own, as codes."""

    rows: Any
    split: Any
    scores: Any
    labels: Any
    horizons: Any = None


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """The study's own arrays, so that it costs nothing until its `frame` is asked for."""

    ids: Any
    actual: Any
    classes: tuple[Any, ...]
    are_labels: bool
    repeats: Sequence[Repeat]
    follow_up: Any = None  # of a censored target, whose `actual` is the event
    risk_times: tuple[float, ...] = ()

    def frame(self) -> Any:
        import pandas as pd

        parts = [pd.DataFrame(self._columns(*each)) for each in enumerate(self.repeats)]
        frame = pd.concat(parts).sort_values(["repeat", "row", "split"], kind="stable")
        return frame.reset_index(drop=True)

    def _columns(self, number: int, repeat: Repeat) -> dict[Any, Any]:
        columns: dict[Any, Any] = {
            "row": self.ids[repeat.rows],
            "repeat": number,
            "split": repeat.split,
        }
        if repeat.horizons is not None:
            columns["horizon"] = repeat.horizons
        columns["actual"] = self._named(self.actual[repeat.rows])
        if self.follow_up is not None:
            parts = ("predicted", *(f"risk at {time:g}" for time in self.risk_times))
            columns["time"] = self.follow_up[repeat.rows]
            return columns | dict(zip(parts, repeat.scores.T, strict=True))
        if self.are_labels:
            return columns | {"predicted": self._named(repeat.labels)}
        if repeat.scores.ndim > 1:
            names = (f"class {name}" if name in _FIXED else name for name in self.classes)
            by_class = dict(zip(names, repeat.scores.T, strict=True))
            return columns | {"predicted": self._named(repeat.labels)} | by_class
        own = {} if repeat.labels is None else {"label": self._named(repeat.labels)}
        return columns | {"predicted": repeat.scores} | own

    def _named(self, codes: Any) -> Any:
        return np.asarray(self.classes)[codes.astype(int)] if self.classes else codes
