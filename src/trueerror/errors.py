"""What trueerror raises, and what it only warns of."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches

_NAMES_SHOWN = 12


class Error(Exception):
    """The base of everything that trueerror raises on purpose."""


class InputError(Error, ValueError):
    """The data or the arguments cannot give an honest answer."""


class FitError(Error):
    """A model failed on one of its training sets."""


@dataclass(frozen=True)
class Caution:
    """A reason to doubt a result. `rows` are positions in the input, from 0. A `quiet`
    one is a fact about the fits, which a page gives as a note."""

    code: str
    message: str
    remedy: str = ""
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    quiet: bool = False


def listing(items: Iterable[object]) -> str:
    """The first few items, quoted, for a message."""
    names = [repr(str(item)) for item in items]
    hidden = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the right spelling if there is one."""
    names = [str(item) for item in known]
    folded = {item.casefold(): item for item in names}
    typed = str(name).casefold()
    near = [item for item in get_close_matches(typed, folded) if _misspells(typed, item)]
    hint = f"Did you mean {folded[near[0]]!r}?" if near else f"Choose from {listing(names)}."
    return InputError(f"There is no {kind} {str(name)!r}. {hint}")


def _misspells(typed: str, name: str) -> bool:
    """Whether one letter is wrong or out of place, or two in a long name."""
    steps = SequenceMatcher(None, typed, name).get_opcodes()
    edits = sum(max(b - a, d - c) for step, a, b, c, d in steps if step != "equal")
    return edits <= (2 if len(name) >= 8 or sorted(typed) == sorted(name) else 1)
