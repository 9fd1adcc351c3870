import json
import shlex

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import trueerror as te
from tests.tables import table
from trueerror.cli.app import app

DATA = table(120).assign(y=lambda d: d.y + 3 * np.sin(d.unit**2))[["y", "x", "z", "unit"]]
STUDIES = [
    "assess FILE 'y ~ x'",
    "compare FILE 'y ~ x' 'y ~ z'",
    "curve FILE 'y ~ poly(x, {k})' --over k=1..3",
    "audit FILE 'y ~ x + z' --select screen",
]


@pytest.fixture
def file(tmp_path):
    """Beside the data, a column of numbers with a slip in it."""
    faulty = ["3o" if row == 5 else str(row / 7) for row in range(len(DATA))]
    DATA.assign(faulty=faulty).to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def run(words, file=""):
    return CliRunner().invoke(app, [w.replace("FILE", str(file)) for w in shlex.split(words)])


def parsed(words, file=""):
    result = run(f"{words} --json", file)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_assess_gives_the_promised_fields_and_finds_an_unused_identifier(file):
    found = parsed(STUDIES[0], file)
    for name in ("headline", "training"):
        assert {"value", "low", "high", "metric", "method"} <= found[name].keys()
    criteria = "n rank parameters r2 adjusted_r2 f_pvalue log_likelihood aic aicc bic gcv"
    assert set(criteria.split()) <= found["criteria"].keys()
    assert found["rows"] == {"read": 120, "used": 120} and found["estimates"]
    assert found["headline"]["value"] == pytest.approx(te.estimate("y ~ x", DATA).value)
    assert found["optimism"] == pytest.approx(
        found["headline"]["value"] - found["training"]["value"]
    )
    assert {c["code"]: c["columns"] for c in found["cautions"]}["repeated_identifier"] == ["unit"]


@pytest.mark.parametrize("model", ["'y ~ .'", "--target y --model knn --effort quick"])
def test_a_dropped_identifier_is_found_but_predicts_nothing(file, model):
    found = parsed(f"assess FILE {model} --drop unit --drop faulty", file)
    assert {c["code"]: c["columns"] for c in found["cautions"]}["repeated_identifier"] == ["unit"]
    DATA.drop(columns="unit").to_csv(file, index=False)
    assert found["headline"]["value"] == parsed(f"assess FILE {model}", file)["headline"]["value"]


def test_compare_curve_and_audit_agree_with_python(file):
    compared, curve, audit = (parsed(words, file) for words in STUDIES[1:])
    wanted = te.compare(["y ~ x", "y ~ z"], DATA)
    assert (compared["best"], compared["tied"]) == (wanted.best, wanted.tied)
    wanted = te.curve("y ~ poly(x, {k})", DATA, over={"k": [1, 2, 3]})
    assert curve["headline"]["value"] == pytest.approx(wanted.headline.value)
    assert audit["p_value"] == te.audit(te.screen("y ~ x + z"), DATA).p_value


def test_a_curve_sets_the_parameter_that_a_built_in_model_would_tune(file):
    words = "curve FILE --target y --model knn --drop faulty --drop unit --over k=1,9"
    found = parsed(f"{words} --effort quick", file)
    model, over = make_pipeline(StandardScaler(), KNeighborsRegressor()), {"n_neighbors": [1, 9]}
    wanted = te.curve(model, DATA[["y", "x", "z"]], "y", over=over, effort="quick")
    assert [p["value"] for p in found["points"]] == pytest.approx([p.value for p in wanted.points])


def test_a_curve_sets_the_built_in_ridge_penalty(file):
    words = "curve FILE --target y --model ridge --drop faulty --over alpha=1,500 --effort quick"
    wanted = te.curve("y ~ .", DATA, over={"ridge": [1, 500]})
    found = [point["training"] for point in parsed(words, file)["points"]]
    assert found == pytest.approx([point.training for point in wanted.points])


@pytest.mark.parametrize("words", STUDIES)
def test_counts_stand_for_rows_written_out(file, words):
    counts = np.arange(120) % 3
    DATA.assign(n=counts).to_csv(file, index=False)
    counted = parsed(f"{words} --counts n --no-group --no-time", file)
    DATA.loc[DATA.index.repeat(counts)].to_csv(file, index=False)
    written = parsed(f"{words} --no-group --no-time", file)
    assert "copied_rows" not in [caution["code"] for caution in written["cautions"]]
    field = "p_value" if words.startswith("audit") else "headline"
    assert counted[field] == written[field]


@pytest.mark.parametrize("words", STUDIES)
def test_a_report_is_saved_but_never_over_the_input(file, words):
    before, report = file.read_bytes(), file.with_suffix(".md")
    assert run(f"{words} --report FILE", file).exit_code == 2
    assert file.read_bytes() == before
    result = run(f"{words} --report {report}", file)
    assert result.exit_code == 0 and "120 rows" in result.stdout
    assert "120 rows" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("assess FILE 'y ~ xx'", "Did you mean 'x'"),
        ("assess FILE 'y ~ .'", "3o"),
        ("assess FILE", "either a formula"),
        ("assess FILE.gone 'y ~ x'", "data.csv.gone"),
        ("assess FILE 'y ~ x' --select ridge", "way to select"),
        ("assess FILE 'y ~ x' --criterion bic", "--criterion"),
        ("assess FILE 'y ~ x' --drop x", "both dropped and used"),
        ("assess FILE 'y ~ x' --group unit --no-group", "not both"),
        ("assess FILE 'y ~ x' --counts z", "Counts cannot be negative"),
        ("compare FILE 'y ~ x'", "candidates"),
        ("compare FILE 'y ~ x' 'z ~ x'", "one target"),
        ("curve FILE 'y ~ x' --over k", "--over takes"),
        ("curve FILE 'y ~ x' --over k=1..3", "write it as {k}"),
        ("curve FILE 'y ~ poly(x, {k})' --over j=1..3", "Nothing fills {k}"),
        ("audit FILE 'y ~ x' --shuffles 0", "shuffles"),
        ("demo noise --seed -1", "seed"),
    ],
)
def test_bad_input_exits_2(file, words, cause):
    result = run(words, file)
    assert result.exit_code == 2 and cause in result.stderr and not result.stdout
    assert "Traceback" not in result.stderr


def test_the_overfitting_demo_follows_its_seed():
    first, second = (parsed(f"demo overfitting --seed {seed}") for seed in (0, 1))
    assert np.diff([point["training"] for point in first["curve"]["points"]]).max() < 0
    assert first["true_errors"] != second["true_errors"]


def test_the_noise_demo_shows_the_flattery_and_the_truth():
    found = parsed("demo noise")
    assert found["report"]["training"]["value"] < 1 < found["true_error"]
    assert found["audit"]["significant_share"] > 0.85


def test_the_methods_demo_holds_the_formulas():
    found = parsed("demo methods --datasets 2")["The classic methods"]
    assert {"adjusted R²", "Cp", "GCV"} <= {each["method"] for each in found["methods"]}


def test_predictions_are_saved_and_the_exit_code_follows_the_headline(file):
    saved = file.with_name("held_out.csv")
    wanted = te.assess("y ~ x", DATA, group="unit")
    words = f"assess FILE 'y ~ x' --group unit --save-predictions {saved}"
    assert run(f"{words} --fail-above {wanted.headline.value + 0.01}", file).exit_code == 0
    shown = ["row", "repeat", "actual", "predicted"]
    np.testing.assert_allclose(te.read(saved)[shown], wanted.predictions[shown])
    assert run(f"{words} --fail-above {wanted.headline.value - 0.01}", file).exit_code == 3
    assert run(f"{words} --metric r2 --fail-below 0.9", file).exit_code == 3
    assert run("assess FILE 'y ~ x' --save-predictions FILE", file).exit_code == 2


def test_by_thresholds_and_importance_reach_the_verbs(file):
    by = parsed("assess FILE 'y ~ x' --by unit --metric pinball --quantile 0.9", file)["by"]
    wanted = te.assess("y ~ x", DATA, by="unit", metrics=te.metric("pinball", quantile=0.9)).by
    assert [each["value"] for each in by] == pytest.approx(wanted.value.tolist())
    words = (
        "assess FILE 'I(y > 3) ~ x' --family binomial --metric recall --threshold 0.2 --no-group"
    )
    metric, model = te.metric("recall", threshold=0.2), te.linear("I(y > 3) ~ x", "binomial")
    assert (
        parsed(words, file)["headline"]["value"]
        == te.estimate(model, DATA, metric=metric, group=False).value
    )
    assert "goes with" in run("assess FILE 'y ~ x' --threshold 0.2", file).stderr
    terms = parsed("importance FILE 'y ~ x + z'", file)["terms"]
    assert terms[0]["value"] == pytest.approx(te.importance("y ~ x + z", DATA).terms[0].value)


@pytest.mark.parametrize("words", STUDIES)
def test_every_study_checks_the_columns_that_it_does_not_read(words, file):
    assert "repeated_identifier" in {each["code"] for each in parsed(words, file)["cautions"]}
