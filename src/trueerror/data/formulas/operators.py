"""A formula's operators, expanded into terms by the rules of R's `terms.formula`."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import chain, product
from typing import Any

from trueerror.data import limits
from trueerror.data.formulas.expression import Expression, column
from trueerror.errors import InputError

Term = tuple[Expression, ...]
_Terms = dict[frozenset[Any], Term]  # by their variables, in whichever order

_PRODUCTS = (("*", "/"), ("%in%",), (":",))  # the loosest first
_MISSING = "an operator or a term is missing. Put backticks round a name with spaces or symbols."


def expand(
    pattern: Sequence[str | Expression], dot: Sequence[str]
) -> tuple[bool, tuple[Term, ...]]:
    """Whether there is an intercept, and the terms, lowest order first."""
    if list(pattern) == ["."]:
        return True, tuple((column(name),) for name in dot)
    parser = _Parser(pattern, dot)
    terms = parser.sum(adding=True)
    if parser.rest:
        raise InputError(_MISSING)
    return parser.intercept, tuple(sorted(terms.values(), key=len))


class _Parser:
    """Recursive descent. `adding` is false under a minus, where 0 and 1 swap their meanings."""

    def __init__(self, pattern: Sequence[str | Expression], dot: Sequence[str]) -> None:
        self.rest, self.dot = deque(pattern), dot
        self.intercept = True
        self.made = 0

    def sum(self, adding: bool) -> _Terms:
        terms: _Terms = {}
        while True:
            plus = True
            while sign := self._take("+", "-"):
                plus ^= sign == "-"
            for key, term in self._product(adding == plus).items():
                if plus:
                    terms.setdefault(key, term)
                else:
                    terms.pop(key, None)
            if not self.rest or self.rest[0] not in ("+", "-"):
                return terms

    def _product(self, adding: bool, level: int = 0) -> _Terms:
        if level == len(_PRODUCTS):
            return self._power(adding)
        left = self._product(adding, level + 1)
        while operator := self._take(*_PRODUCTS[level]):
            right = self._product(adding, level + 1)
            if not left or not right:
                raise InputError(
                    f"a term is missing beside {operator!r}. Put arithmetic in I(...)."
                )
            if operator == "*":
                left = _keyed([*left.values(), *right.values(), *self._crossed(left, right)])
            elif operator == "/":
                left = _keyed([*left.values(), *self._crossed(_merged(left), right)])
            else:
                left = _keyed(self._crossed(left, right if operator == ":" else _merged(right)))
        return left

    def _power(self, adding: bool) -> _Terms:
        terms = self._atom(adding)
        while self._take("^", "**"):
            exponent = self.rest.popleft() if self.rest else ""
            order = int(exponent) if isinstance(exponent, str) and exponent.isdecimal() else 0
            if len(terms) == 1 or not order:
                raise InputError("put a power of a variable inside I(...).")
            base = terms
            for _ in range(min(order, len(base)) - 1):
                terms = _keyed(self._crossed(base, terms))
        return terms

    def _atom(self, adding: bool) -> _Terms:
        match self.rest.popleft() if self.rest else None:
            case Expression() as variable:
                return _keyed([(variable,)])
            case ".":
                self._count(len(self.dot))
                return _keyed((column(name),) for name in self.dot)
            case "0" | "1" as constant:
                self.intercept = (constant == "1") == adding
                return {}
            case "(":
                terms = self.sum(adding)
                if self._take(")"):
                    return terms
        raise InputError(_MISSING)

    def _take(self, *symbols: str) -> str | Expression | None:
        return self.rest.popleft() if self.rest and self.rest[0] in symbols else None

    def _crossed(self, left: _Terms, right: _Terms) -> list[Term]:
        self._count(len(left) * len(right))
        return [_joined(pair) for pair in product(left.values(), right.values())]

    def _count(self, terms: int) -> None:
        """Before they are made, since their number doubles with each `*`."""
        self.made += terms
        limits.refuse_beyond(limits.TERMS, self.made, "the count of terms")


def _keyed(terms: Iterable[Term]) -> _Terms:
    keyed: _Terms = {}
    for term in terms:
        keyed.setdefault(frozenset(variable.key for variable in term), term)
    return keyed


def _joined(terms: Iterable[Term]) -> Term:
    return tuple({variable.key: variable for variable in chain(*terms)}.values())


def _merged(terms: _Terms) -> _Terms:
    """One term of all their variables, within which another is nested."""
    return _keyed([_joined(terms.values())])
