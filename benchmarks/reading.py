"""Time `trueerror`'s reader beside `pandas.read_csv`, with equal answers.

Run `python benchmarks/reading.py [--rows N] [--columns N] [--repeats N]`.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from trueerror.io import read


def make_table(rows: int, columns: int) -> pd.DataFrame:
    """Mostly measurements of four decimals, with a count and a factor in every ten columns."""
    rng = np.random.default_rng(0)
    makers = {
        8: lambda: rng.integers(0, 1000, rows),
        9: lambda: rng.choice(["north", "south", "east", "west"], rows),
    }

    def measurement() -> np.ndarray:
        return rng.normal(0, 10, rows).round(4)

    return pd.DataFrame({f"x{j}": makers.get(j % 10, measurement)() for j in range(columns)})


def timed(reader: Callable[[], pd.DataFrame], expected: pd.DataFrame) -> float:
    start = perf_counter()
    frame = reader()
    seconds = perf_counter() - start
    pd.testing.assert_frame_equal(frame, expected, rtol=1e-15, atol=0)
    return seconds


def main(rows: int = 1_000_000, columns: int = 30, repeats: int = 3) -> None:
    table = make_table(rows, columns)
    with tempfile.TemporaryDirectory() as folder:
        clean, european = Path(folder, "clean.csv"), Path(folder, "european.csv")
        style = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(table), clean, style)
        european.write_bytes(clean.read_bytes().translate(bytes.maketrans(b",.", b";,")))
        print(f"{rows:,} × {columns}, {clean.stat().st_size / 1e6:,.0f} MB, best of {repeats}")
        readers = {
            "pandas.read_csv, clean": partial(pd.read_csv, clean),
            "trueerror, clean": partial(read, clean),
            "trueerror, semicolons and decimal commas": partial(read, european),
        }
        rounds = [[timed(reader, table) for reader in readers.values()] for _ in range(repeats)]
    best = np.min(rounds, axis=0)
    for name, seconds in zip(readers, best, strict=True):
        print(f"{name:<42}{seconds:7.2f} s{seconds / best[0]:7.2f} × pandas")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("rows", "columns", "repeats"):
        parser.add_argument(f"--{name}", type=int, default=argparse.SUPPRESS)
    main(**vars(parser.parse_args()))
