import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import learning_curve
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trueerror as te
from tests.tables import SIX, cautions, loo, table


def by_name(comparison):
    return {candidate.model: candidate for candidate in comparison.candidates}


def test_all_candidates_are_scored_on_the_rows_that_all_can_use():
    data = SIX.assign(z=[1, 0, None, 0, 1, 1])
    found = te.compare({"x": "y ~ x", "xz": "y ~ x + z"}, data)
    assert by_name(found)["x"].value == pytest.approx(loo("y ~ x", data.dropna()).value)
    assert cautions(found)["missing_rows"].rows == (2,)


def test_a_log_target_gets_the_jacobian_and_smearing():
    found = by_name(
        te.compare({"plain": "y ~ x", "log": "log(y) ~ x"}, SIX, method=te.LeaveOneOut())
    )
    assert (found["plain"].aic, found["log"].aic) == pytest.approx((20.241, 21.83), abs=5e-3)
    errors = []
    for row in range(6):
        rest = SIX.drop(row)
        line = np.poly1d(np.polyfit(rest.x, np.log(rest.y), 1))
        errors.append(
            SIX.y[row] - np.exp(line(SIX.x[row])) * np.mean(rest.y / np.exp(line(rest.x)))
        )
    assert found["log"].value == pytest.approx(np.mean(np.square(errors)))


@pytest.mark.parametrize("target", ["I(3 * y - 2)", "I(-y / 7)", "I(10 - y)"])
def test_a_change_of_units_changes_nothing(target):
    plain, other = te.compare(["y ~ x", f"{target} ~ x"], table()).candidates
    assert (other.value, other.aic) == pytest.approx((plain.value, plain.aic))
    assert other.tied


@pytest.mark.parametrize("rows", [300, 5000])
def test_smearing_a_square_root_adds_the_variance(rows):
    data = table(rows).assign(y=lambda d: (10 + d.x + d.z) ** 2)
    found = by_name(te.compare(["y ~ x", "sqrt(y) ~ x"], data, method=te.Holdout()))["sqrt(y) ~ x"]
    line = np.polyval(np.polyfit(data.x, np.sqrt(data.y), 1), data.x)
    predicted = line**2 + np.var(np.sqrt(data.y) - line)
    assert found.training == pytest.approx(np.mean((data.y - predicted) ** 2), rel=1e-8)


def test_a_real_gap_has_a_winner_whose_error_needs_no_correction():
    data = table(300)
    found = te.compare({"poor": "y ~ 1", "good": "y ~ x + z + g"}, data)
    assert (found.best, found.tied) == ("good", ["good"])
    assert found.headline.value == pytest.approx(loo("y ~ x + z + g", data).value)
    assert by_name(found)["poor"].difference_low > 0


def test_equal_models_rarely_have_a_sole_winner_and_the_pick_is_paid_for():
    sole, gaps = 0, []
    for seed in range(60):
        random = np.random.default_rng(seed)
        data = pd.DataFrame(random.normal(size=(60, 6))).add_prefix("x")
        data["y"] = data.sum(axis=1) + random.normal(size=60)
        found = te.compare([f"y ~ x{k}" for k in range(6)], data)
        intercept, slope = te.fit(found.best, data).coefficients.values()
        truth = 6 + intercept**2 + (slope - 1) ** 2
        sole += len(found.tied) == 1
        gaps.append([found.headline.value - truth, by_name(found)[found.best].value - truth])
    corrected, naive = np.mean(gaps, axis=0)
    assert sole <= stats.binom.ppf(0.99, 60, 0.05)
    assert abs(corrected) < abs(naive) / 2


def test_higher_is_better_for_auc():
    models = {
        "noise": te.linear("event ~ far", "binomial"),
        "real": te.linear("event ~ x + z", "binomial"),
    }
    found = te.compare(models, table(400), metric="auc", effort="quick")
    assert found.tied == ["real"]
    assert by_name(found)["noise"].difference_high < 0


def test_densities_and_probabilities_get_no_akaike_weights():
    found = te.compare([te.linear("count ~ x", "poisson"), "count ~ x"], table())
    assert [candidate.akaike_weight for candidate in found.candidates] == [None, None]


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["y ~ x"], {}, "from 2"),
        (["y ~ x", "count ~ x"], {}, "one target"),
        (["y ~ x", "abs(y - 3) ~ x"], {}, "cannot be turned back"),
        (["y ~ x", "I((y - 3)^2) ~ x"], {}, "cannot be turned back"),
        (["y ~ x", "y ~ z"], {"method": te.Training()}, "unseen rows"),
        (["y ~ x", "y ~ z"], {"metric": "calibration_slope"}, "cannot rank"),
    ],
)
def test_refusals(models, options, message):
    with pytest.raises(te.InputError, match=message):
        te.compare(models, table(), **options)


def test_a_curve_sets_an_estimators_parameter_and_knows_which_end_is_simple():
    data, sizes = table(120), [1, 5, 15, 25, 90]
    x, model = data[["x", "z"]], make_pipeline(StandardScaler(), KNeighborsRegressor())
    found = te.curve(model, x, data.y, over={"n_neighbors": sizes}, method=te.CrossValidation(5))
    alone = te.estimate(
        make_pipeline(StandardScaler(), KNeighborsRegressor(5)),
        x,
        data.y,
        method=te.CrossValidation(5),
    )
    assert found.points[1].value == pytest.approx(alone.value)
    assert found.simplest >= found.best > 1


@pytest.mark.parametrize(
    ("model", "over", "second"),
    [
        (te.linear("y ~ x + z"), {"ridge": [0, 9.0]}, te.linear("y ~ x + z", ridge=9)),
        (te.stepwise("y ~ poly(x, {k}) + z"), {"k": [1, 2]}, te.stepwise("y ~ poly(x, 2) + z")),
        (
            te.linear("event ~ ns(x, {k})", "binomial"),
            {"k": [1, 2]},
            te.linear("event ~ ns(x, 2)", "binomial"),
        ),
    ],
)
def test_a_curve_varies_linear_models(model, over, second):
    data, method = table(), te.CrossValidation(4)
    found = te.curve(model, data, over=over, method=method)
    assert found.points[1].value == pytest.approx(te.estimate(second, data, method=method).value)


def test_a_blank_outside_a_curve_is_named():
    with pytest.raises(te.InputError, match=r"\{degree\}"):
        te.assess("y ~ poly(x, {degree})", table())


def test_the_learning_curve_follows_theory_and_scikit_learn():
    random = np.random.default_rng(0)
    x, y, sizes = random.normal(size=(3000, 10)), random.normal(size=3000), [40, 200, 2700]
    found = te.learning_curve(te.linear(), x, y, sizes=sizes)
    theory = [y.var() * (1 + 1 / n) * (n - 2) / (n - 12) for n in sizes]
    assert found.values == pytest.approx(theory, rel=0.15)
    _, training, unseen = learning_curve(
        Ridge(1e-9), x, y, train_sizes=[2700], cv=10, scoring="neg_mean_squared_error"
    )
    assert (found.training[-1], found.values[-1]) == pytest.approx(
        (-training.mean(), -unseen.mean()), rel=5e-3
    )
    assert found.training[0] < found.training[-1]


RESULTS = {
    "report": lambda d: te.assess(te.stepwise("y ~ x + z"), d, effort="quick"),
    "comparison": lambda d: te.compare(["y ~ x", "y ~ z"], d),
    "curve": lambda d: te.curve("y ~ poly(x, {d})", d, over={"d": np.arange(1, 4)}),
    "learning": lambda d: te.learning_curve("y ~ x", d, time="day"),
    "audit": lambda d: te.audit("y ~ x", d, shuffles=20),
    "simulation": lambda d: te.simulate(
        "y ~ x", lambda n, r: table(n), datasets=2, methods=te.LeaveOneOut()
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_prints_plots_and_saves(name, tmp_path):
    result = RESULTS[name](table())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"]["used"] >= 60
    assert result.plot().axes
    assert "nan" not in str(result)
    for suffix in ("html", "md", "json", "csv"):
        result.save(tmp_path / f"saved.{suffix}")
    assert result.provenance.fingerprint in (tmp_path / "saved.html").read_text()
    assert pd.read_csv(tmp_path / "saved.csv").shape == result.table().shape
