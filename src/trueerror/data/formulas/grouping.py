"""Reads `(1 | g)`, a random intercept, out of a formula's pieces."""

from collections.abc import Sequence

from trueerror.data.formulas.expression import Expression, parse_expression
from trueerror.errors import InputError

Pieces = list[tuple[str, str]]


def split_grouping(pieces: Pieces, text: str) -> tuple[Pieces, tuple[Expression, ...]]:
    """The other pieces, and the factor that has a random intercept, if there is one."""
    words = [piece for _, piece in pieces]
    bars = [place for place, word in enumerate(words) if word in ("|", "||")]
    if not bars or not _depth(words[: bars[0]]):
        return pieces, ()
    bar, factor = bars[0], None
    before, after = words[max(bar - 3, 0) : bar], words[bar + 2 : bar + 4]
    is_alone = before in (["(", "1"], ["+", "(", "1"]) and after in ([")"], [")", "+"], [")", "-"])
    if len(bars) == 1 and is_alone and _depth(words[:bar]) == 1:
        kind, name = pieces[bar + 1]
        if kind in ("variable", "function"):
            factor = parse_expression(f"C({name})" if kind == "variable" else name)
    if factor is None or factor.key != parse_expression(f"C(`{''.join(factor.columns)}`)").key:
        raise InputError(
            f"Of random effects, a formula takes only one intercept, added as + (1 | g); not "
            f"{text!r}. Pass any other mixed model as a function fit(train) -> predict. For 'or', "
            "write I(a | b)."
        )
    head = pieces[: bar - 3] if bar > 2 else [("number", "1")]
    return [*head, *pieces[bar + 3 :]], (factor,)


def _depth(words: Sequence[str]) -> int:
    return words.count("(") - words.count(")")
