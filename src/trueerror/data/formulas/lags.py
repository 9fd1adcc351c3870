"""`lag(x, k)` in a formula. Lags are pushed down to the columns, so that `lag(log(x), 1)` reads
the column named "lag(x, 1)", which a lagged model adds to its table."""

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from trueerror.errors import InputError

_NAME = re.compile(r"lag\((.+), ([1-9]\d*)\)", re.DOTALL)


class Lag(NamedTuple):
    column: str
    steps: int

    @property
    def name(self) -> str:
        return f"lag({self.column}, {self.steps})" if self.steps else self.column


def lag_named(name: str) -> Lag:
    """A plain column is its own lag of zero."""
    found = _NAME.fullmatch(name)
    return Lag(found[1], int(found[2])) if found else Lag(name, 0)


def lags_among(names: Iterable[str]) -> tuple[Lag, ...]:
    return tuple(lag for lag in map(lag_named, dict.fromkeys(names)) if lag.steps)


def pushed_down(tree: ast.expr, names: list[str]) -> tuple[ast.expr, list[str]]:
    """The tree without its calls of lag, and the columns that its names then stand for."""
    pusher = _Pusher(names)
    return pusher.visit(tree), list(pusher.found)


class _Pusher(ast.NodeTransformer):
    def __init__(self, names: list[str]) -> None:
        self._names, self._steps = names, 0
        self.found: dict[str, int] = {}

    def visit_Name(self, node: ast.Name) -> ast.Name:
        if node.id.startswith("_"):
            name = Lag(self._names[int(node.id[1:])], self._steps).name
            node.id = f"_{self.found.setdefault(name, len(self.found))}"
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("lag"), [inner], []):
                steps = 1
            case ast.Call(ast.Name("lag"), [inner, ast.Constant(int(steps))], []) | ast.Call(
                ast.Name("lag"), [inner], [ast.keyword("k" | "n", ast.Constant(int(steps)))]
            ) if steps >= 1:
                steps = int(steps)
            case ast.Call(ast.Name("lag")):
                raise InputError(
                    "lag() takes a column and a whole number from 1, as in lag(y, 12)."
                )
            case _:
                return self.generic_visit(node)
        self._steps += steps
        pushed: ast.AST = self.visit(inner)
        self._steps -= steps
        return pushed
