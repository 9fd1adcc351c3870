"""Progress bars on standard error, for work that turns out to be long."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from traceback import walk_stack
from typing import TypeVar

T = TypeVar("T")

_PATIENCE = 1.0  # seconds before a bar appears unasked
_INTERVAL = 0.1  # seconds between drawings
_CELLS = 20


class _Bar:
    """One line, redrawn after a carriage return, which terminals and notebooks both obey."""

    def __init__(self, label: str, total: int, delay: float, loop: int | None = None) -> None:
        self.label, self.total, self.done, self._width = label, total, 0, 0
        self._loop, self._began = loop, monotonic()
        self._due = self._began + delay

    @property
    def is_live(self) -> bool:
        """Whether its loop still runs. A traceback, which a notebook keeps, may hold a dead one."""
        return self._loop is None or any(
            id(f) == self._loop for f, _ in walk_stack(sys._getframe())
        )

    def draw(self, detail: str = "") -> None:
        now = monotonic()
        if now < self._due:
            return
        filled = "#" * (_CELLS * self.done // self.total)
        minutes, seconds = divmod(int(now - self._began), 60)
        line = f"{self.label} [{filled:.<{_CELLS}}] {self.done:,}/{self.total:,}{detail}"
        line += f" {minutes}:{seconds:02}"
        self._due, self._width = now + _INTERVAL, max(self._width, len(line))
        print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._width:
            print(f"\r{'':<{self._width}}\r", end="", file=sys.stderr, flush=True)


_outer: ContextVar[_Bar | None] = ContextVar("outer", default=None)


def track(
    items: Iterable[T], total: int, label: str, wanted: bool | None
) -> Generator[T, None, None]:
    """Yields `items`. With `wanted=None` a bar shows only in a terminal or a notebook."""
    if (bar := _outer.get()) is not None and bar.is_live:
        for done, item in enumerate(items, 1):
            bar.draw(f" ({done:,}/{total:,})")
            yield item
    elif total < 2 or sys.stderr is None or not (_is_watched() if wanted is None else wanted):
        yield from items
    else:
        loop = id(sys._getframe(1))
        with _shown(_Bar(label, total, 0 if wanted else _PATIENCE, loop)) as bar:
            bar.draw()
            for item in items:
                yield item
                bar.done += 1
                bar.draw()


@contextmanager
def silence() -> Iterator[None]:
    """No loop within shows a bar."""
    with _shown(_Bar("", 1, delay=float("inf"))):
        yield


@contextmanager
def _shown(bar: _Bar) -> Iterator[_Bar]:
    before = _outer.get()
    _outer.set(bar)
    try:
        yield bar
    finally:
        if _outer.get() is bar:
            _outer.set(before)
            bar.erase()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or sys.stderr.isatty()
