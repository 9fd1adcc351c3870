import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import trueerror as te
from trueerror.cli.app import app


@pytest.fixture
def scored(tmp_path):
    rng = np.random.default_rng(0)
    p, q = rng.random((2, 100)).round(3)
    y = np.where(rng.random(100) < p, "case", "control")
    data = pd.DataFrame({"y": y, "p": p, "q": q, "site": np.arange(100) // 4, "note": "3o"})
    data.to_csv(tmp_path / "scored.csv", index=False)

    def run(words):
        return CliRunner().invoke(app, ["score", str(tmp_path / "scored.csv"), *words.split()])

    return data, run


def test_json_holds_the_scores_and_their_differences(scored):
    data, run = scored
    result = run(
        "--actual y --predicted p --predicted q --positive case --metric auc --group site --json"
    )
    report, areas = (
        json.loads(result.stdout),
        [roc_auc_score(data.y == "case", data[c]) for c in "pq"],
    )
    assert report["headline"]["value"] == pytest.approx(areas[0])
    assert report["differences"][0]["value"] == pytest.approx(areas[0] - areas[1])
    grouped = te.score(data.y, data.p, positive="case", metrics="auc", group=data.site)
    assert report["headline"]["low"] == pytest.approx(grouped.headline.low)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--actual y --predicted p", "--positive"),
        ("--actual y --predicted pp", "Did you mean 'p'"),
        ("--actual y --predicted y", "both"),
    ],
)
def test_bad_input_exits_2(scored, words, cause):
    result = scored[1](words)
    assert result.exit_code == 2 and cause in result.stderr and not result.stdout


def test_an_option_given_twice_is_refused(scored):
    result = scored[1]("--actual y --predicted p --positive case --weights site --weights note")
    assert (result.exit_code, "--weights takes one value" in result.output) == (2, True)


def test_counts_write_the_rows_out(scored):
    data, run = scored
    report = json.loads(run("--actual p --predicted q --counts site --json").stdout)
    expected = np.average((data.p - data.q) ** 2, weights=data.site)
    assert report["headline"]["value"] == pytest.approx(expected)
    assert (
        f"{data.site.sum():,} rows scored" in run("--actual p --predicted q --counts site").stdout
    )
