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
GRAM_COLUMNS = 8_000  # a Gram matrix of this size takes 0.5 GB, and a study holds a dozen
DESIGN_BYTES = 8 * 2**30
COUNTED_ROWS = 20_000_000  # that a frequency table stands for
CANDIDATES = 1_000
SUBGROUPS = 1_000
REPEATS = 1_000
RESAMPLES = 1_000_000


def refuse_beyond(limit: int, size: float, what: str, remedy: str = "") -> None:
    if size > limit:
        message = f"{what} is {size:,.0f}, which is past the limit of {limit:,}. {remedy}"
        raise InputError(message.strip())


def require_solvable(columns: int) -> None:
    remedy = "Use fewer terms, or an estimator that needs no matrix of columns by columns."
    refuse_beyond(GRAM_COLUMNS, columns, "The number of columns to solve for", remedy)
