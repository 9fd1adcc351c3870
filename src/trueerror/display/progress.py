"""Progress bars on standard error, for work that turns out to be long."""

import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

_PATIENCE = 1.0  # seconds before a bar appears unasked
_tracking = ContextVar("tracking", default=False)


def track(items: Iterable[T], total: int, label: str, wanted: bool | None) -> Iterator[T]:
    """Yields `items`. With `wanted=None` a bar shows only in a terminal or a notebook."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if _tracking.get() or total < 2 or not (watched if wanted is None else wanted):
        yield from items
        return
    _tracking.set(True)  # loops within this one show no bar of their own
    try:
        stream, began, done = iter(items), monotonic(), 0
        while not wanted and monotonic() - began < _PATIENCE:
            try:
                yield next(stream)
            except StopIteration:
                return
            done += 1
        yield from _with_bar(stream, total, done, label)
    finally:
        _tracking.set(False)


def _with_bar(stream: Iterator[T], total: int, done: int, label: str) -> Iterator[T]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    transient = console.is_terminal or console.is_jupyter
    with Progress(console=console, transient=transient, redirect_stdout=False) as bar:
        yield from bar.track(stream, total=total, completed=done, description=escape(label))
