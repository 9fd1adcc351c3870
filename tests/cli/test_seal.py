import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.seal.tables import visits
from trueerror.cli.app import app


def run(words, code=0):
    result = CliRunner().invoke(app, ["seal", *shlex.split(words)])
    assert result.exit_code == code, result.output
    return result.stderr if code else result.stdout


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    """The sealed rows, and the error on them of a line fitted by NumPy."""
    monkeypatch.chdir(tmp_path)
    data = visits(150)
    data.to_csv("data.csv", index=False)
    run("create data.csv s --key id --target y --predictors test.csv")
    train, test = pd.read_csv("s.train.csv"), data[data.id.isin(pd.read_csv("test.csv").id)]
    assert len(train) + len(test) == len(data) and "y" not in pd.read_csv("test.csv")
    test = test.assign(p=np.polyval(np.polyfit(train.x, train.y, 1), test.x))
    return test, np.mean((test.y - test.p) ** 2)


@pytest.mark.parametrize("model", ["'y ~ x'", "--model linear --drop z", "--predictions p.csv"])
def test_a_look_is_scored_and_logged(sealed, model):
    test, error = sealed
    test[["p", "id"]][::-1].to_csv("p.csv", index=False)
    assert json.loads(run(f"score s {model} --json"))["headline"]["value"] == pytest.approx(error)
    assert "--override" in run("score s 'y ~ z'", 2)
    assert "Contaminated" in run("score s --model tree --override")
    looks = json.loads(run("log s --json"))["looks"]
    assert [look["contaminated"] for look in looks] == [False, True]
    assert looks[0]["value"] == pytest.approx(error) and "2 looks taken of 1" in run("log s")


def test_refit_shows_the_coefficients_of_all_rows():
    data, report = visits(150), json.loads(run("score s 'y ~ x' --refit --json"))
    assert report["refit"]["coefficients"]["x"] == pytest.approx(np.polyfit(data.x, data.y, 1)[0])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("score s 'y ~ x' --report nowhere/r.html", "no folder"),
        ("score s --predictions p.csv --trained-on data.csv", "id of a sealed row"),
        ("score s --predictions data.csv", "not sealed"),
        ("score s", "Give a formula"),
        ("score data.csv 'y ~ x'", "not a seal"),
        ("create data.csv data.csv", "already exists"),
        ("create data.csv t --train data.csv", "already exists"),
        ("create data.csv t.csv --train t.csv", "name of their own"),
        ("export s --predictors x.csv --target x", "target is 'y'"),
    ],
)
def test_a_refusal_changes_nothing(sealed, words, cause):
    sealed[0][["id", "p"]].to_csv("p.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(words, 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "trueerror", "seal", "score", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" not in imports and "pandas" not in imports


@pytest.mark.parametrize("more", ["", "--drop patient"])
def test_a_repeating_identifier_needs_a_word_on_groups(more):
    visits(150).assign(patient=np.arange(150) // 5).to_csv("visits.csv", index=False)
    assert "--no-group" in run(f"create visits.csv t {more}", 2)
    assert "not both" in run("create visits.csv t --group patient --no-group", 2)
    assert "takes no counts" in run("create visits.csv t --counts id", 2)
    run(f"create visits.csv t --no-group --no-time {more}")
    assert ("patient" in pd.read_csv("t.train.csv")) == (not more)
    run("score t 'y ~ x'")
    assert "target is 'y'" in run("export t --predictors x.csv --target x", 2)


def test_the_remedy_for_gaps_scores_every_sealed_row(sealed):
    data = visits(150)
    data.assign(x=data.x.where(data.id % 4 > 0)).to_csv("gaps.csv", index=False)
    run("create gaps.csv t --key id")
    assert "--missing impute" in run("score t 'y ~ x'", 2)
    assert f"{len(sealed[0])} rows scored" in run("score t 'y ~ x' --missing impute")
