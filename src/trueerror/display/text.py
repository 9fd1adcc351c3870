"""Users' text, made safe to show."""

import re

_UNSAFE = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f"  # controls, which begin every escape sequence
    r"\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"  # these reorder or break a line
    r"\ud800-\udfff\ufffe\uffff]"  # these cannot be written as UTF-8 or XML
)


def inert(text: str) -> str:
    """The text with each control character but the newline spelled out, as Python would."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Inert text that cannot start a line of its own either."""
    return inert(re.sub(r"[\t\r\n]+", " ", text))
