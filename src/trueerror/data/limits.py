"""The sizes past which input is refused at once, instead of exhausting time or memory."""

from trueerror.errors import InputError

FORMULA_LENGTH = 100_000
FORMULA_NESTING = 30
EXPRESSION_PARTS = 400
TERMS = 100_000
DEGREE = 50
SPLINE_COLUMNS = 200
LEVELS = 5_000
COLUMNS = 20_000
DESIGN_BYTES = 8 * 2**30
CANDIDATES = 1_000
REPEATS = 1_000
RESAMPLES = 1_000_000


def refuse_beyond(limit: int, size: float, what: str) -> None:
    if size > limit:
        raise InputError(f"{what} is {size:,.0f}, which is past the limit of {limit:,}.")
