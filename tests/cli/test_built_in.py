import json
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from typer.testing import CliRunner

import trueerror as te
from tests.models.fitting import FRAME, MIXED, THREE, TWO, WEIGHTS, X, Y
from trueerror.cli.app import app
from trueerror.cli.built_in import NAMES, named_model
from trueerror.cli.learners import Encoder, Neighbours, TunedRegressor
from trueerror.cli.modelling import Modelling
from trueerror.cli.options import Sampling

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


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("y", "role"), [(Y, "time"), (X[:, 3] > -1, "time"), (THREE, "group")])
def test_each_model_learns_each_kind_of_target(name, y, role):
    table, roles = MESSY.assign(y=y, k=ROWS // 4, w=WEIGHTS), {role: "k", "weights": "w"}
    model = named_model(name, Modelling("y"), table, Sampling(**roles))
    found = te.estimate(model, table, "y", method=te.Training(), **roles)
    chance = Y.var() if y is Y else 2 / 3 if y is THREE else 0.25
    assert found.metric == ("mse" if y is Y else "brier") and found.value < 0.9 * chance


@pytest.mark.parametrize(
    ("table", "words", "model"),
    [
        (FRAME.assign(y=Y), "", te.linear()),
        (FRAME.assign(y=TWO), "", te.linear(family="binomial")),
        (FRAME.assign(y=(TWO == "no") * 1), "--family gaussian", te.linear()),
        (MESSY.assign(y=Y), "--ridge 2", te.linear(ridge=2)),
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
        (Y, "--model knn --family poisson", "cannot honour --family"),
        (Y, "--model tree --family binomial", "cannot honour --family"),
        (Y, "--model tree --positive 1", "two classes"),
        (Y, "--model absent_module:fit", "No module named"),
        (Y, "--model json:absent", "no attribute"),
        (Y, "--model json:dumps --offset a", "cannot honour --offset"),
        (THREE, "--model linear --link probit", "on 3 classes cannot honour --link"),
    ],
)
def test_refusals(run, y, words, message):
    code, errors = run(FRAME.assign(y=y), words)
    assert code == 2 and message in errors


def test_the_encoder_learns_only_from_its_training_rows():
    train = pd.DataFrame({"a": [1, 3, np.nan, 8], "t": ["p", "p", "p", None], "none": np.nan})
    new = pd.DataFrame({"a": [np.nan], "t": ["unseen"], "none": [5.0]})
    expected = [(3 - 3.75) / np.std([1, 3, 3, 8]), 0, 3**0.5, 0, 0, 0]
    assert_allclose(Encoder(["t"]).fit(train).transform(new)[0], expected)


def test_neighbours_and_tuning_equal_scikit_learns():
    expected = KNeighborsRegressor(7).fit(X, Y).predict(X)
    assert_allclose(Neighbours(7).fit(X, Y).predict(X), expected)
    assert_allclose(Neighbours(999).fit(X, Y, WEIGHTS).predict(X), np.average(Y, weights=WEIGHTS))
    alphas, cv = np.logspace(-1, 3, 15), KFold(4)
    errors = [np.sum((cross_val_predict(Ridge(a), X, Y, cv=cv) - Y) ** 2) for a in alphas]
    tuned = TunedRegressor(Ridge(), "alpha", alphas, cv).fit(X, Y)
    assert tuned.estimator_.alpha == alphas[np.argmin(errors)]
