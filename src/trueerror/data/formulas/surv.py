"""The target `Surv(time, event)`."""

import ast
import re
from itertools import accumulate, pairwise

from trueerror.data.columns import Column, Columns
from trueerror.data.formulas.expression import TOKEN, Expression, parse_expression
from trueerror.data.formulas.functions import State
from trueerror.errors import InputError

_CALL = re.compile(r"\s*(?:survival::)?Surv\s*\((.*)\)\s*", re.DOTALL)
_NAMED = re.compile(r"\s*(\w+)\s*=(?!=)(.*)", re.DOTALL)


class Surv(Expression):
    """Its value as an expression is the time's."""

    def __init__(self, label: str, time: Expression, event: Expression) -> None:
        columns = tuple(dict.fromkeys(time.columns + event.columns))
        super().__init__(label, columns, ast.Constant(repr((time.key, event.key))))
        self.time, self.event = time, event
        self.learns, self.transforms = time.learns or event.learns, False

    def evaluate(self, columns: Columns, state: dict[int, State]) -> Column:
        return self.time.evaluate(columns, state)


def parse_surv(text: str) -> Surv | None:
    """None for any other target."""
    if (call := _CALL.fullmatch(text)) is None:
        return None
    inner, given = call[1], {}
    tokens = list(TOKEN.finditer(inner))
    depths = accumulate((t.group() in "([") - (t.group() in ")]") for t in tokens)
    commas = [t.start() for t, d in zip(tokens, depths, strict=True) if t.group() == "," and not d]
    for start, stop in pairwise([-1, *commas, len(inner)]):
        named = _NAMED.fullmatch(argument := inner[start + 1 : stop])
        free = next(name for name in ("time", "event", str(start)) if name not in given)
        given[named[1] if named else free] = named[2] if named else argument
    if given.pop("type", "right").strip(" '\"") != "right":
        raise InputError("Only right censoring is supported, not left or interval censoring.")
    if len(given) > 2:
        raise InputError(
            "Delayed entry and time-varying predictors, as in Surv(start, stop, event), are not "
            "supported. Follow-up must begin at time 0, with one row a subject."
        )
    if set(given) != {"time", "event"}:
        raise InputError(f"Write Surv(time, event), with both columns; not {text.strip()!r}.")
    return Surv(text.strip(), parse_expression(given["time"]), parse_expression(given["event"]))


def target_columns(target: str) -> tuple[str, ...]:
    """Of a target that is a column's name, or written as Surv(time, event)."""
    return (target,) if (written := parse_surv(target)) is None else written.columns
