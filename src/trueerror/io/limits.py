"""The sizes beyond which a file is refused."""

from trueerror.errors import InputError

BYTES = 2_000_000_000  # also keeps a column within Arrow's 32-bit string offsets
CELLS = 200_000_000
COLUMNS = 50_000
WORKBOOK_BYTES = 1_000_000_000
WORKBOOK_CELLS = 20_000_000


def check(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"The file holds more than {limit:,} {unit}, which is the limit. "
            "Use a sample of it, or load it yourself and pass the data frame."
        )
