"""One variable of a formula, such as `log(x + 1)`.

Python's parser reads it, but Python never runs it: the tree is walked here, and whatever is not
arithmetic on columns or a listed function is refused.
"""

import ast
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats
from trueerror.data.columns import Column, Columns, Factor, as_column
from trueerror.data.dates import dates_in
from trueerror.data.formulas.functions import AFFINE, LEARNED, PLAIN, SYNONYMS, State, truth
from trueerror.data.formulas.lags import lag_named, pushed_down
from trueerror.errors import InputError, unknown

NAME = r"(?:[^\W\d]|\.(?=[^\W\d]))[\w.]*"
TOKEN = re.compile(
    rf"""(?P<quoted>`[^`]+`) | (?P<text>"[^"]*"|'[^']*')
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))
    | (?P<function>{NAME}(?=\s*\()) | (?P<keyword>{NAME}(?=\s*=(?!=))) | (?P<name>{NAME}|\d[\w.]*)
    | (?P<symbol>\*\*|%in%|[=!<>]=|//|&&|\|\||\S)""",
    re.VERBOSE,
)
_WORDS = ("and", "or", "not", "in")
_CONSTANTS = {"True": "True", "TRUE": "True", "False": "False", "FALSE": "False"}
# As in R, & and | bind more loosely than comparisons.
_SYMBOLS = {"^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "%in%": "in"}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    # Unlike NumPy's logical functions, these keep an undefined value undefined.
    ast.Not: lambda test: 1 - truth(test),
    ast.And: lambda left, right: np.where((left == 0) | (right == 0), 0, truth(left * right)),
    ast.Or: lambda left, right: np.where((truth(left) == 1) | (truth(right) == 1), 1, left + right),
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.In: np.isin,
    ast.NotIn: lambda values, among: np.isin(values, among, invert=True),
}
_SYNTAX = (
    *(ast.Name, ast.Constant, ast.Call, ast.keyword, ast.List, ast.Tuple, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, *_OPERATORS),
)
_FUNCTIONS = (*PLAIN, *LEARNED, "C", "c", "lag", "strata")


class Expression:
    """`tree` is None for a bare column. In a tree, the name `_0` stands for `columns[0]`."""

    def __init__(self, label: str, columns: tuple[str, ...], tree: ast.expr | None = None) -> None:
        self.label = label
        self.columns = columns
        self.tree = tree
        calls = [] if tree is None else [_called(node) for node in ast.walk(tree)]
        learned = [name for name in calls if name in LEARNED]
        self.function = _called(tree)
        self.learns = bool(learned)
        self.is_affine = learned == [self.function] and self.function in AFFINE
        self.transforms = tree is not None  # as a target, whether it is on another scale
        self.is_logical = _is_logical(tree)
        self.key = (columns, "" if tree is None else ast.dump(tree))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def written(self) -> str:
        """The label, in backticks if a formula needs them."""
        name = lag_named(self.label).column
        plain = re.fullmatch(NAME, name) and name not in (*_WORDS, *_CONSTANTS)
        return self.label if plain or self.tree is not None else f"`{self.label}`"

    def evaluate(self, columns: Columns, state: dict[int, State]) -> Column:
        """The values on these rows. What is learned goes into `state`, unless it is there."""
        if self.tree is None:
            return columns[self.columns[0]]
        try:
            with np.errstate(all="ignore"):
                value = self._value(self.tree, columns, state)
                if isinstance(value, Factor):
                    return value
                value = np.asarray(value)
                if value.shape[:1] != (len(columns),):
                    raise ValueError("it does not give one value a row")
                return Factor.of(value) if value.dtype.kind in "UO" else value.astype(float)
        except (TypeError, ValueError, ArithmeticError) as error:
            text = [name for name in self.columns if name in columns.factors]
            typed = isinstance(error, TypeError) and text
            cause = f"column {text[0]!r} holds text, not numbers" if typed else str(error)
            raise InputError(f"Cannot compute {self.label}: {cause.rstrip('.')}.") from error

    def _value(self, node: ast.expr, columns: Columns, state: dict[int, State]) -> Any:
        def of(child: ast.expr) -> Any:
            value = self._value(child, columns, state)
            return value.labels() if isinstance(value, Factor) else value

        def number(child: ast.expr) -> Any:
            value = np.asarray(of(child))
            if value.dtype.kind in "UO":
                raise TypeError("text is not a number")
            return value.astype(float)

        match node:
            case ast.Constant(value):
                return value
            case ast.Name(alias):
                return columns[self.columns[int(alias[1:])]]
            case ast.List(items) | ast.Tuple(items) | ast.Call(ast.Name("c"), items):
                return [of(item) for item in items]
            case ast.Call(ast.Name("I"), [argument], []):
                return self._value(argument, columns, state)
            case ast.BinOp(left, operator, right):
                return _OPERATORS[type(operator)](number(left), number(right))
            case ast.UnaryOp(operator, operand):
                return _OPERATORS[type(operator)](number(operand))
            case ast.BoolOp(operator, operands):
                return reduce(_OPERATORS[type(operator)], map(number, operands))
            case ast.Compare(left, operators, others):
                sides = [of(side) for side in (left, *others)]
                pairs = zip(operators, sides, sides[1:], strict=False)
                return reduce(np.multiply, (_compared(op, a, b) for op, a, b in pairs))
            case ast.Call(ast.Name("strata"), [_, *_] as parts, []):
                return _combinations([np.asarray(of(part)) for part in parts])
            case ast.Call(ast.Name("C"), [argument], []):
                value = self._value(argument, columns, state)
                return value if isinstance(value, Factor) else _categories(np.asarray(value))
            case ast.Call(ast.Name(name), [first, *rest], keywords) if name not in ("C", "strata"):
                options = {str(keyword.arg): of(keyword.value) for keyword in keywords}
                arguments = [number(first), *map(of, rest)]
                if name in PLAIN:
                    return PLAIN[name](*arguments, **options)
                settings = (*arguments[1:], *options.values())
                if arguments[0].ndim != 1 or any(getattr(s, "ndim", 0) for s in settings):
                    raise ValueError(f"{name}() takes one column, and then constants")
                return LEARNED[name](state.setdefault(node.col_offset, {}), *arguments, **options)
        raise ValueError(f"{_called(node)}() has the wrong number of arguments")


def _compared(operator: ast.cmpop, left: Any, right: Any) -> Floats:
    """1 or 0, or NaN where a side is undefined. NumPy would call a number and a word unequal."""
    sides = np.asarray(left), np.asarray(right)
    if _is_text(sides[0]) != _is_text(sides[1]):
        sides = _as_number(sides[0]), _as_number(sides[1])
    per_row = sides[:1] if isinstance(operator, ast.In | ast.NotIn) else sides
    undefined = reduce(np.logical_or, (side != side for side in per_row))
    return np.where(undefined, np.nan, _OPERATORS[type(operator)](*sides))


def _is_text(side: Any) -> bool:
    return side.size > 0 and isinstance(side.flat[0], str)


def _as_number(side: Any) -> Any:
    """Beside a column of dates, which is days, a date in quotes is days too."""
    if not _is_text(side):
        return side
    if dates := dates_in(side.ravel()):
        return np.reshape(np.asarray(as_column(dates.values)), side.shape)
    raise ValueError("it compares text with a number")


def _categories(values: Any) -> Factor:
    if values.ndim != 1:
        raise ValueError("C() takes one column")
    if values.dtype.kind == "f" and not (np.abs(values) < 2**53).all():
        raise ValueError("a value is undefined, or too large to be kept exact unless it is text")
    return Factor.of(values)


def _combinations(parts: list[Any]) -> Factor:
    texts = (np.char.mod("%.15g", part) if part.dtype.kind == "f" else part for part in parts)
    return Factor.of(
        np.array([", ".join(map(str, row)) for row in zip(*texts, strict=True)], object)
    )


def _is_logical(node: ast.AST | None) -> bool:
    match node:
        case ast.Call(ast.Name("I"), [argument]):
            return _is_logical(argument)
        case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
            return True
    return False


def _called(node: ast.AST | None) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


@lru_cache(maxsize=limits.COLUMNS)
def column(name: str) -> Expression:
    return Expression(name, (name,))


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Expression:
    names: dict[str, int] = {}
    tokens = list(TOKEN.finditer(text))
    limits.refuse_beyond(limits.EXPRESSION_PARTS, len(tokens), "The length of one expression")
    code = " ".join(_as_python(str(token.lastgroup), token.group(), names) for token in tokens)
    try:
        tree = ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"Cannot read {text.strip()!r}. Put backticks round a name with spaces or symbols."
        ) from error
    for node in ast.walk(tree):
        if not isinstance(node, _SYNTAX) or (
            isinstance(node, ast.Call) and _called(node) not in _FUNCTIONS
        ):
            raise InputError(
                f"{text.strip()!r} is not allowed: a formula holds only columns, numbers, "
                "arithmetic, comparisons and the listed functions."
            )
    tree, columns = pushed_down(tree, list(names))
    if isinstance(tree, ast.Name):
        return column(columns[0])
    return Expression(text.strip(), tuple(columns), tree)


def _as_python(kind: str, token: str, names: dict[str, int]) -> str:
    if kind == "symbol":
        return _SYMBOLS.get(token, token)
    if kind == "text":
        return repr(token[1:-1])
    if token in _WORDS or kind in ("number", "keyword"):
        return token
    if kind == "function":
        name = token.removeprefix("np.").removeprefix("numpy.")
        name = SYNONYMS.get(name, name)
        if name not in _FUNCTIONS:
            raise unknown("formula function", token, _FUNCTIONS)
        return name
    if token in _CONSTANTS:
        return _CONSTANTS[token]
    return f"_{names.setdefault(token.strip('`'), len(names))}"
