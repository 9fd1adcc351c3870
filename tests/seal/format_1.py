"""The rows and looks of format_1.seal. The file stays as it is: every release must open it."""

from pathlib import Path

import numpy as np
import pandas as pd

import trueerror as te

PATH = Path(__file__).with_suffix(".seal")


def rows():
    n = np.arange(40)
    return pd.DataFrame(
        {
            "id": [f"{i:03}" for i in n],
            "x": n / 4,
            "kind": pd.Categorical(np.array(["low", "high"])[n % 2], ["low", "high"], ordered=True),
            "day": (np.datetime64("2024-01-01") + n).astype("datetime64[ms]"),
            "y": n / 2 + 4 * (n % 2) + (n * n % 7) / 4,
        }
    )


if __name__ == "__main__":  # LOGNAME=example python tests/seal/format_1.py
    seal = te.seal(rows(), PATH, key="id", target="y", looks=4, ladder=True)
    seal.score("y ~ x")
    seal.score("y ~ 1")
