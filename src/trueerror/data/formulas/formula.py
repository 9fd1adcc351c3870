"""A formula's target, terms and offsets.

formulaic expands the operators. It sees only aliases, never a user's names or expressions.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby, pairwise, product
from math import prod
from typing import Any

from trueerror.data import limits
from trueerror.data.formulas.expression import TOKEN, Expression, column, parse_expression
from trueerror.errors import InputError

Term = tuple[Expression, ...]

_OPERATORS = ("+", "-", "*", "/", ":", "^", "**", "%in%", "(", ")", ".")
_DEPTH = {"(": 1, "{": 1, "[": 1, ")": -1, "}": -1, "]": -1}


def term_label(term: Term) -> str:
    return ":".join(variable.label for variable in term)


@dataclass(frozen=True, eq=False)
class Formula:
    """`pattern` is the right-hand side: operators as text, variables as expressions."""

    text: str
    target: Expression | None
    pattern: tuple[str | Expression, ...]
    offsets: tuple[Expression, ...]

    @property
    def has_dot(self) -> bool:
        return "." in self.pattern

    @property
    def columns(self) -> list[str]:
        """The columns that the formula names, the target's included."""
        parts = (self.target, *self.pattern, *self.offsets)
        names = (name for part in parts if isinstance(part, Expression) for name in part.columns)
        return list(dict.fromkeys(names))

    def expand(self, dot: Sequence[str]) -> tuple[bool, tuple[Term, ...]]:
        """Whether there is an intercept, and the terms, lowest order first."""
        if self.pattern == (".",):
            return True, tuple((column(name),) for name in dot)
        aliases: dict[Any, tuple[str, Sequence[Expression]]] = {}

        def alias(*run: Expression) -> str:
            return aliases.setdefault(run[0].key, (f"v{len(aliases)}", run))[0]

        def spelled(part: str | Expression) -> str:
            if part == ".":
                return f"({' + '.join(alias(*run) for run in self._runs(dot)) or 1})"
            return part if isinstance(part, str) else alias(part)

        try:
            found = _expanded(" ".join(map(spelled, self.pattern)))
        except InputError as error:
            raise InputError(f"Cannot read the formula {self.text[:200]!r}: {error}") from error
        runs = dict(aliases.values())
        choices = [[runs[name] for name in term] for term in found if term != ("1",)]
        count = sum(prod(map(len, term)) for term in choices)
        limits.refuse_beyond(limits.TERMS, count, "The count of terms")
        return ("1",) in found, tuple(term for each in choices for term in product(*each))

    def _runs(self, dot: Sequence[str]) -> Iterator[list[Expression]]:
        """The columns of `.`, in runs that can share an alias because the formula treats them all
        alike. formulaic's work grows with the square of the number of aliases."""
        alike = self.pattern.count(".") == 1 and not {"**", "/", "%in%"} & set(self.pattern)
        named = set(self.columns)
        for apart, names in groupby(dot, lambda name: not alike or name in named):
            run = [column(name) for name in names]
            yield from ([each] for each in run) if apart else [run]


@lru_cache(maxsize=256)
def parse_formula(text: str) -> Formula:
    limits.refuse_beyond(limits.FORMULA_LENGTH, len(text), "The formula's length")
    tokens = list(TOKEN.finditer(text))
    depths = [0, *accumulate(_DEPTH.get(token.group(), 0) for token in tokens)]
    limits.refuse_beyond(limits.FORMULA_NESTING, max(depths), "The formula's nesting")
    if depths[-1] or min(depths) < 0:
        raise InputError(f"The brackets do not match in the formula {text!r}.")
    tildes = [position for position, token in enumerate(tokens) if token.group() == "~"]
    if len(tildes) != 1 or tildes[0] == len(tokens) - 1:
        raise InputError(f"A formula looks like 'y ~ a + b', with one '~'; not {text!r}.")
    left = text[: tokens[tildes[0]].start()]
    pattern: list[str | Expression] = []
    offsets = []
    pieces = list(_pieces(text, tokens[tildes[0] + 1 :]))
    for (kind, piece), (_, following) in pairwise([*pieces, ("", "+")]):
        if kind == "function" and re.match(r"offset\s*\(", piece):
            nested = pattern.count("(") > pattern.count(")")
            if nested or pattern[-1:] not in ([], ["+"]) or following not in ("+", "-"):
                raise InputError(f"{piece} must be a term of its own, added with '+'.")
            offsets.append(parse_expression(piece[piece.index("(") + 1 : -1]))
            pattern[-1:] = [] if pattern else ["1"]
        elif kind == "variable" or kind == "function":
            pattern.append(parse_expression(piece))
        elif kind == "number" and pattern[-1:] in (["^"], ["**"]) and len(pattern) > 1:
            pattern[-2:] = _raised(pattern[-2], piece)
        elif piece in (*_OPERATORS, "0", "1"):
            pattern.append(piece)
        else:
            raise InputError(
                f"{piece!r} has no meaning in the formula {text!r}. Put arithmetic inside I(...), "
                "and backticks round a name with spaces or symbols."
            )
    target = parse_expression(left) if left.strip() else None
    return Formula(text, target, tuple(pattern), tuple(offsets))


def _raised(base: str | Expression, exponent: str) -> list[str | Expression]:
    """`(a + b)^2` crosses terms, but whoever writes `x^2` means the square."""
    if isinstance(base, str):
        return [base, "**", exponent]
    return [parse_expression(f"I({base.written}^{exponent})")]


def _pieces(text: str, tokens: list[re.Match[str]]) -> Iterator[tuple[str, str]]:
    """The tokens, with each call and each `{…}` as one piece."""
    stream = iter(tokens)
    for token in stream:
        if token.lastgroup == "function" or token.group() == "{":
            depth = _DEPTH.get(token.group(), 0)
            for last in stream:
                depth += _DEPTH.get(last.group(), 0)
                if not depth:
                    break
            piece = text[token.start() : last.end()]
            yield "function", f"I({piece[1:-1]})" if token.group() == "{" else piece
        else:
            named = token.lastgroup in ("name", "quoted")
            yield "variable" if named else str(token.lastgroup), token.group()


@lru_cache(maxsize=256)
def _expanded(aliased: str) -> tuple[tuple[str, ...], ...]:
    if re.fullmatch(r"v\d+( \+ v\d+)*", aliased):  # a plain sum spares the import
        return ("1",), *((name,) for name in dict.fromkeys(aliased.split(" + ")))
    import formulaic
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    try:
        limits.refuse_beyond(
            limits.TERMS, _most_terms(DefaultFormulaParser().get_ast(aliased)), "the count of terms"
        )
        terms: Any = formulaic.Formula(aliased)
    except FormulaicError as error:
        raise InputError(
            "an operator or a term is missing. Put backticks round a name with spaces or symbols."
        ) from error
    found = tuple(tuple(factor.expr for factor in term.factors) for term in terms)
    return tuple(tuple(name for name in term if name != "1") or ("1",) for term in found)


def _most_terms(node: Any) -> float:
    """A bound on the work of expanding, which doubles with each `*`."""
    chain = []
    while hasattr(node, "operator"):  # a long sum nests to the left, too deep for recursion
        chain.append(node)
        node = node.args[0]
    count = 1.0
    for link in reversed(chain):
        symbol, other = link.operator.symbol, link.args[-1]
        if symbol in ("**", "^"):
            if count == 1 or not getattr(other, "token", "").isdigit():
                raise InputError("put a power of a variable inside I(...).")
            count = min(count, 1e9) ** min(int(other.token), 30)
        elif len(link.args) == 2:
            more = _most_terms(other)
            count = {":": count * more, "*": count * more + count + more}.get(symbol, count + more)
        count = min(count, 1e15)
    return count
