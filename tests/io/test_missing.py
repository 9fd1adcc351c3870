"""Numbers that stand for a missing value."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import trueerror as te
from trueerror.cli.app import app
from trueerror.errors import InputError

RNG = np.random.default_rng(0)
ROWS = 200
NORMAL, SKEWED = RNG.normal(size=ROWS), RNG.lognormal(size=ROWS)
GAPS = np.arange(ROWS) % 6 == 0


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (NORMAL * 9 + 18, -200),
        (SKEWED * 150, -200),
        (NORMAL, -99.9),
        (RNG.integers(1, 6, ROWS), -9),
        (RNG.integers(0, 2, ROWS), 99),
        (SKEWED, 32767),
    ],
)
def test_a_code_for_missing_is_named(load, values, code):
    content = csv(x=(coded := np.where(GAPS, code, values)), y=NORMAL)
    with pytest.raises(InputError, match=rf"'x' has {code} in 34 of 200.*na=\[{code}\].*na=\[\]"):
        load(content)
    np.testing.assert_array_equal(load(content, na=[code])["x"], np.where(GAPS, np.nan, values))
    np.testing.assert_array_equal(load(content, na=[])["x"], coded)
    assert list(load(content, columns=["y"], spare=True)) == ["y", "x"]


@pytest.mark.parametrize(
    "values",
    [
        np.where(GAPS, 0, NORMAL + 1000),
        np.minimum(NORMAL * 20 + 80, 99),
        np.minimum(SKEWED * 40_000, 99_999),
        np.maximum(NORMAL * 150, -200),
        np.log(np.where(GAPS, 0, SKEWED + 1) + 1e-9),
        np.where(GAPS, -1, 1),
        RNG.choice([1, 10, 100, 1000], ROWS),
    ],
    ids=["zeros", "top age", "top income", "floor", "log of zero", "signs", "doses"],
)
def test_zeros_and_capped_values_pass(load, values):
    np.testing.assert_array_equal(load(csv(x=values))["x"], values)


def test_every_code_is_named_at_once(load):
    content = csv(a=np.where(GAPS, -200, NORMAL), b=np.where(GAPS, 999, NORMAL))
    with pytest.raises(InputError, match=r"Likewise 'b'.*--na -200 --na 999"):
        load(content, na=["unknown"])


def test_further_spellings(load):
    content = "id;x;g\n-200;-200,0;a\nb;refused;refused\nc;1,5;b\n"
    frame = load(content, na=["refused", -200], text=["id"])
    assert frame.isna().sum().tolist() == [0, 2, 1]


def test_the_command_takes_the_reading_options(tmp_path):
    data = pd.DataFrame({"y": NORMAL + SKEWED, "x": np.where(GAPS, -200, SKEWED), "g": "Омск"})
    data.to_csv(
        path := tmp_path / "air.data", sep=" ", header=False, index=False, encoding="cp1251"
    )

    def run(*more):
        words = ["assess", str(path), "x0 ~ x1", "--json", "--no-header", "--encoding", "cp1251"]
        return CliRunner().invoke(app, [*words, *more])

    assert "--na -200" in run().output
    for value, rows in (("-200", data[~GAPS]), ("", data)):
        found = json.loads(run("--na", value).stdout)["headline"]["value"]
        assert found == pytest.approx(te.assess("y ~ x", rows).headline.value)
