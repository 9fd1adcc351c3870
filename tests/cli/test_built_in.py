import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import trueerror as te
from tests.models.fitting import FRAME, MIXED, THREE, TWO, WEIGHTS, X, Y
from trueerror.cli.app import app

ROWS = np.arange(120)
MESSY = MIXED.assign(town=MIXED.town.mask(ROWS % 9 == 0))
MODULE = """
import numpy as np
from sklearn.linear_model import Ridge
instance = Ridge()
def factory(): return Ridge()
def fit(train): return Ridge().fit(train.drop(columns="y"), train.y).predict
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def command(table, words):
        table.to_csv("rows.csv", index=False)
        given = f"assess rows.csv --target y --effort quick --json {words}"
        result = CliRunner().invoke(app, given.split(), catch_exceptions=False)
        return (
            json.loads(result.stdout)
            if result.exit_code == 0
            else (result.exit_code, result.stderr)
        )

    return command


@pytest.mark.parametrize("name", ["linear", "ridge", "lasso", "tree", "knn"])
def test_text_and_gaps_through_the_command(run, name):
    report = run(MESSY.assign(y=Y, g=ROWS // 4, w=WEIGHTS), f"--model {name} --group g --weights w")
    assert (report["model"], report["rows"]["used"]) == (name, 120)
    assert 0.7 < report["headline"]["value"] < 0.9 * Y.var()


@pytest.mark.parametrize(
    ("table", "words", "model"),
    [
        (FRAME.assign(y=Y), "", te.linear()),
        (FRAME.assign(y=TWO), "", te.linear(family="binomial")),
        (FRAME.assign(y=(TWO == "no") * 1), "--family gaussian", te.linear()),
        (MESSY.assign(y=Y), "--ridge 2", te.linear(ridge=2)),
        (MESSY.assign(y=Y), "--missing drop", te.linear(missing="drop")),
        (MESSY.assign(y=TWO), "--missing impute", te.linear(family="binomial", missing="impute")),
        (MESSY.assign(y=Y), "--family gaussian", te.preset("linear")),
        (MESSY.assign(y=(Y**2).round()), "--family poisson", te.linear(family="poisson")),
    ],
)
def test_linear_is_our_own(run, table, words, model):
    expected = te.estimate(model, table, "y", effort="quick")
    assert run(table, f"--model linear {words}")["headline"]["value"] == pytest.approx(
        expected.value
    )


@pytest.mark.parametrize("name", ["instance", "Ridge", "factory", "fit"])
def test_a_model_from_the_working_directory(run, tmp_path, name):
    (tmp_path / "own_models.py").write_text(MODULE)
    report = run(FRAME.assign(y=Y), f"--model own_models:{name}")
    expected = te.estimate(Ridge(), X, Y, method=te.Training()).value
    assert report["training"]["value"] == pytest.approx(expected)
    assert report["model"] == f"own_models:{name}"


@pytest.mark.parametrize(
    ("y", "words", "message"),
    [
        (Y, "--model forrest", "Did you mean 'forest'"),
        (Y, "--model tree --select stepwise", "cannot honour --select"),
        (Y, "--model ridge --ridge 2", "cannot honour --ridge"),
        (Y, "--model knn --family poisson", "cannot honour the family"),
        (Y, "--model tree --family binomial", "cannot honour the family"),
        (Y, "--model tree --missing drop", "cannot honour --missing"),
        (Y, "--model linear --missing fill", "'drop', 'impute'"),
        (Y, "--model json:dumps --missing impute", "cannot honour --missing"),
        (Y, "--model json:dumps --family gaussian", "cannot honour --family"),
        (Y, "--model tree --positive 1", "two classes"),
        (Y, "--model absent_module:fit", "No module named"),
        (Y, "--model json:absent", "no attribute"),
        (Y, "--model json:dumps --offset a", "cannot honour --offset"),
        (THREE, "--model linear --link probit", "has only the logit link"),
    ],
)
def test_refusals(run, y, words, message):
    code, errors = run(FRAME.assign(y=y), words)
    assert code == 2 and message in errors


def test_names_and_dates_in_a_file(run):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(ROWS, "D")
    table = pd.DataFrame({"y": ROWS / 10 + X[:, 0], "day": days, "who": [f"p{k}" for k in ROWS]})
    report = run(table, "--model tree --missing impute --no-time")
    expected = te.estimate(te.preset("tree"), ROWS, table.y, effort="quick", time=False)
    assert report["headline"]["value"] == pytest.approx(expected.value, rel=0.05)
    assert {c["code"]: c["columns"] for c in report["cautions"]}["naming_columns"] == ["who"]
