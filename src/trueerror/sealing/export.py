"""Writes rows for programs in other languages."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from trueerror.display.csv import field
from trueerror.errors import InputError
from trueerror.sealing.hashing import as_text, is_number, is_text
from trueerror.sealing.store import require_new


def check_export(path: Path) -> None:
    require_new(path)
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot write {str(path)!r}: the name must end in .csv or .parquet.")


def encoded(rows: Any, path: Path, key: str, verbatim: bool) -> bytes:
    """The file's bytes. Values are never altered, since a model must read what was sealed."""
    from pyarrow import csv, parquet

    sink = pa.BufferOutputStream()
    rows = rows.replace_schema_metadata(None)
    if path.suffix.lower() == ".parquet":
        parquet.write_table(rows, sink)
        return sink.getvalue().to_pybytes()
    if key in rows.column_names and not (is_number(rows[key].type) or is_text(rows[key].type)):
        rows = rows.set_column(rows.column_names.index(key), key, as_text(rows[key]))
    if not verbatim:
        _refuse_formulas(rows)
    try:
        csv.write_csv(rows, sink)
    except pa.ArrowException as error:
        raise InputError(f"CSV cannot hold these columns ({error}). Use .parquet.") from error
    return sink.getvalue().to_pybytes()


def _refuse_formulas(rows: Any) -> None:
    for name in rows.column_names:
        cells = [name]
        if is_text(rows[name].type):
            text = rows[name].cast(pa.large_string())
            cells += pc.unique(text.filter(pc.match_substring_regex(text, r"^\W"))).to_pylist()
        for cell in cells:
            if len(cell) > 1 and field(cell) != cell:  # a lone sign is only a sign
                raise InputError(
                    f"Column {name!r} holds {cell[:40]!r}, which a spreadsheet would run as a "
                    "formula. Write .parquet, or allow it in CSV with verbatim=True (--verbatim)."
                )
