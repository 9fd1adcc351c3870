"""Against exact rational arithmetic on NIST's linear regression sets, in raw powers."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.tables import loo

SETS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
SETS += [f"Wampler{number}" for number in range(1, 6)]


def digits(reference, name, order):
    case = json.loads((reference / "nist" / "certified.json").read_text())[name]
    data = pd.read_csv(reference / "nist" / case["file"], dtype=str).map(float)
    data = data.sample(frac=1, random_state=order) if order else data
    found, exact = loo(case["formula_py"], data).value, float(case["exact"]["loo_mse"])
    # Where the fit is exact, the errors are measured against the target's spread.
    error = abs(found / exact - 1) if exact else found**0.5 / data.y.std()
    return -np.log10(max(error, 1e-16))


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("name", SETS)
def test_leave_one_out_digits(reference, name, order):
    assert digits(reference, name, order) >= (6.5 if name == "Filip" else 10)
