"""Calibration of a model's risks on other rows, against `val.prob` of R's rms 6.5."""

import pandas as pd
import pytest

import trueerror as te

METRICS = ["brier", "calibration_intercept", "calibration_slope", "ici"]


@pytest.mark.parametrize(
    ("changed", "wanted"),
    [
        (lambda p: p, [0.147297894553838, 0.083318625404737, 1.047667352796266, 0.020789946068784]),
        (
            lambda p: (0.98 * p + 0.01).round(2),
            [0.147423493975904, 0.084817480881161, 1.090325602519883, 0.022425002806393],
        ),
    ],
    ids=["distinct", "tied"],
)
def test_val_prob(reference, changed, wanted):
    data = pd.read_csv(reference / "data" / "pima.csv")
    fitted = te.fit(te.linear("type ~ glu + bmi + age", "binomial"), data[:200])
    found = te.score(data.type[200:], changed(fitted.predict(data[200:])), metrics=METRICS)
    assert [each.value for each in found.estimates] == pytest.approx(wanted, abs=1e-8)
