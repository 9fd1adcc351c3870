"""A formula's target, terms and offsets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

from trueerror.data import limits
from trueerror.data.formulas.expression import TOKEN, Expression, parse_expression
from trueerror.data.formulas.grouping import split_grouping
from trueerror.data.formulas.operators import Term as Term
from trueerror.data.formulas.operators import expand
from trueerror.data.formulas.surv import Surv, parse_surv
from trueerror.errors import InputError

_OPERATORS = ("+", "-", "*", "/", ":", "^", "**", "%in%", "(", ")", ".")
_DEPTH = {"(": 1, "{": 1, "[": 1, ")": -1, "}": -1, "]": -1}


def term_label(term: Term) -> str:
    return ":".join(variable.label for variable in term)


@dataclass(frozen=True)
class Formula:
    """`pattern` is the right-hand side: operators as text, variables as expressions.
    `grouping` holds the factor of a random intercept."""

    text: str
    target: Expression | None
    pattern: tuple[str | Expression, ...]
    offsets: tuple[Expression, ...]
    grouping: tuple[Expression, ...] = ()

    @property
    def has_dot(self) -> bool:
        return "." in self.pattern

    @property
    def columns(self) -> list[str]:
        """The columns that the formula names, the target's included."""
        parts = (self.target, *self.pattern, *self.offsets, *self.grouping)
        names = (name for part in parts if isinstance(part, Expression) for name in part.columns)
        return list(dict.fromkeys(names))

    def expand(self, dot: Sequence[str]) -> tuple[bool, tuple[Term, ...]]:
        """Whether there is an intercept, and the terms, lowest order first."""
        try:
            return expand(self.pattern, dot)
        except InputError as error:
            raise InputError(f"Cannot read the formula {self.text[:200]!r}: {error}") from error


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
    pieces, grouping = split_grouping(list(_pieces(text, tokens[tildes[0] + 1 :])), text)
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
    target = (parse_surv(left) or parse_expression(left)) if left.strip() else None
    if not isinstance(target, Surv) and any(
        getattr(p, "function", "") == "strata" for p in pattern
    ):
        raise InputError("strata() belongs to Cox's model, whose target is Surv(time, event).")
    return Formula(text, target, tuple(pattern), tuple(offsets), grouping)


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
