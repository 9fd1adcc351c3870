"""The options that settle what a file leaves ambiguous, and how messages spell them."""

from dataclasses import dataclass
from shlex import quote

from trueerror.data.dates import DATE_ORDERS
from trueerror.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    delimiter: str | None
    decimal: str | None
    date_order: str | None
    header: int | bool | None
    skip: frozenset[int]

    def __post_init__(self) -> None:
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"delimiter must be one character, such as ';', not {mark!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"date_order must be 'dmy', 'mdy' or 'ymd', not {self.date_order!r}.")
        for line in self.skip if self.header_line is None else (self.header_line, *self.skip):
            if not isinstance(line, int) or line < 1:
                raise InputError(f"header and skip take line numbers, from 1, not {line!r}.")

    @property
    def header_line(self) -> int | None:
        return None if isinstance(self.header, bool) else self.header


def option(name: str, value: object) -> str:
    """An option as both Python and the command line write it."""
    flag = ("--no-" if value is False else "--") + name.replace("_", "-")
    if not isinstance(value, bool):
        flag += " " + quote(",".join(map(str, value)) if isinstance(value, list) else str(value))
    return f"{name}={value!r} ({flag})"
