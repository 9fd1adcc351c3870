"""Generated rows for the seal's tests."""

import numpy as np
import pandas as pd


def visits(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows))
    return pd.DataFrame(
        {"id": np.arange(rows) + 1000, "x": x, "z": z, "y": 10 + 2 * x + z + rng.normal(size=rows)}
    )


def sealed_rows(data, seal):
    return data.drop(seal.train.index)
