"""Delimited text split into cells: by Arrow when each line is a row, else by `csv`."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from trueerror.errors import InputError
from trueerror.io import limits
from trueerror.io.cells import SAMPLE, RawTable, Row, filled, gather
from trueerror.io.layout import find_header, opening
from trueerror.io.options import ReadOptions, option
from trueerror.io.source import Bytes, arrow_reader

_DELIMITERS = "\t;|,"  # the comma loses a tie, since it also stands in numbers and names
_BLOCK = 1 << 22
_ALIGNED_NUMBERS = re.compile(r"\d\.? {2,}[-+]?\.?\d")
_SPACED_CELLS = re.compile(r"\S {2,}\S|(?<!\S)[-+]?\.?\d[\d.eE+-]*(?!\S)")
_PADDED_QUOTE = re.compile(rb' "(?<=[ \t;|,\n] ")')


def split(data: Bytes, options: ReadOptions) -> RawTable:
    """The table in UTF-8 `data`."""
    delimiter = options.delimiter or _delimiter(data, options)
    rows = opening(_rows(data, delimiter), options)
    if delimiter in " \t" and options.header is not False and _has_bare_row_names(rows):
        rows[0][1].insert(0, "")
    line, header = find_header(rows, options, "line")
    widths = Counter(len(cells) for number, cells in rows if number > line)
    width = widths.most_common(1)[0][0] if widths else len(header)
    table = _split_plain(data, delimiter, header, line) if width == len(header) else None
    if table is None:
        body = (row for row in _rows(data, delimiter) if row[0] > line)
        table = gather(header, _even(body, header, width, options), delimiter)
    return table


def _has_bare_row_names(rows: list[Row]) -> bool:
    """R's `write.table` starts each row with a label, and gives the header no cell for it."""
    body = [cells for _, cells in rows[1:]]
    if not body or any(len(cells) != len(rows[0][1]) + 1 or not cells[-1] for cells in body):
        return False
    labels = [cells[0] for cells in body]
    has_numbers = any(_SPACED_CELLS.match(cell) for cell in body[0][1:])  # unlike a header
    is_label = labels[0] == "1" or not labels[0][:1].isdigit()
    return has_numbers and is_label and len(set(labels)) == len(labels)


def _lines(data: Bytes, delimiter: str | None = None) -> Iterator[str]:
    lines = io.TextIOWrapper(pa.BufferReader(data), encoding="utf-8", newline="")
    if delimiter == " ":  # any run of spaces and tabs
        return (line.replace("\t", " ").rstrip() + "\n" for line in lines)
    return lines


def _delimiter(data: Bytes, options: ReadOptions) -> str:
    """Spaces also stand inside cells, so they part them only where nothing else can."""
    start = (options.header_line or 1) - 1
    lines = list(islice(_lines(data), start, start + SAMPLE))
    fits = {delimiter: _fit(lines, delimiter) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    lines = [line.strip() for line in lines if line.strip()]

    def mostly(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.search(line)) for line in lines) >= len(lines)

    spaces = _fit((line.replace("\t", " ") for line in lines), " ")
    if spaces >= max(fits[best], 1) and mostly(_ALIGNED_NUMBERS):
        return " "
    if spaces and not fits[best] and " " in lines[0] and mostly(_SPACED_CELLS):
        return " "
    # A single column is read as comma-separated, so that a stray comma in it is reported.
    return best if fits[best] else ","


def _fit(lines: Iterable[str], delimiter: str) -> int:
    """How many rows this delimiter splits into the same number of cells; 0 if only a few."""
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        widths = Counter(len(row) for row in rows if row)
    except csv.Error:
        return 0
    most = max((count for width, count in widths.items() if width > 1), default=0)
    return most if 3 * most > widths.total() else 0


def _rows(data: Bytes, delimiter: str) -> Iterator[Row]:
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for text in _lines(data, delimiter):
            taken.append(text)
            yield text

    line = 1
    try:
        for cells in csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True):
            if len(taken) > 1:  # a stray quote would swallow the lines after it
                next(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield line, cells
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"A cell in line {line} has a quote that is never closed, or is far too long."
        ) from error


def _even(
    rows: Iterator[Row], header: list[str], width: int, options: ReadOptions
) -> Iterator[Row]:
    """The rows, so long as they differ from the header by trailing delimiters alone."""
    named = filled(header)[-1] + 1
    for line, cells in rows:
        if line in options.skip:
            continue
        if len(cells) == len(header) or (
            len(cells) == width >= named and not filled(cells[named:])
        ):
            yield line, cells
        elif filled(cells):
            raise InputError(
                f"The table is {len(header)} cells wide, but line {line} has {len(cells)}. Mend "
                f"it, leave it out with {option('skip', sorted({*options.skip, line}))}, or name "
                f"the separator, as in {option('delimiter', ';')}."
            )


def _split_plain(data: Bytes, delimiter: str, header: list[str], line: int) -> RawTable | None:
    """The fast way, or None unless each line below the header is one full row."""
    start = sum(len(text.encode()) for text in islice(_lines(data), line))
    quoted = data.find(b'"', start) >= 0
    if delimiter == " " or (quoted and _PADDED_QUOTE.search(data, start)):
        return None  # Arrow does not skip spaces before a cell
    if any("\n" in name or "\r" in name for name in header):
        return None
    names = [str(place) for place in range(len(header))]
    count = _count_lines(data, start)
    limits.check(count * len(header), limits.CELLS, "cells")
    try:
        parsed = pyarrow.csv.read_csv(
            arrow_reader(data, start),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if parsed.num_rows != count:
        return None
    return RawTable(header, parsed.columns, np.arange(count) + line + 1, delimiter)


def _count_lines(data: Bytes, start: int) -> int:
    """Lines from `start` on, whether or not the last has a line end."""
    body = np.frombuffer(data, np.uint8)[start:-1]
    step = 1 << 18  # fits in the cache
    blocks = (body[at : at + step] for at in range(0, len(body), step))
    return 1 + sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)
