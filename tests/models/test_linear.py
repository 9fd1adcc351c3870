"""Plain fits against statsmodels, scikit-learn and linear programming."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, Ridge
from sklearn.preprocessing import StandardScaler

import trueerror as te
from tests.tables import cautions, loo, table, wide_table

DATA, NEW = table(), table(seed=1)
LINKS = sm.families.links


def design(data):
    b, c = data.g == "b", data.g == "c"
    return np.column_stack([np.ones(len(data)), data.x, b, c, data.x * b, data.x * c])


@pytest.mark.filterwarnings("ignore:The InversePower link")
@pytest.mark.parametrize(
    ("target", "family", "link", "theirs"),
    [
        ("y", "gaussian", None, sm.families.Gaussian),
        ("event", "binomial", None, sm.families.Binomial),
        ("share", "binomial", "probit", lambda: sm.families.Binomial(LINKS.Probit())),
        ("count", "poisson", None, sm.families.Poisson),
        ("amount", "gamma", None, lambda: sm.families.Gamma(LINKS.Log())),
        ("amount", "gamma", "inverse", sm.families.Gamma),
    ],
)
def test_statsmodels(target, family, link, theirs):
    model = te.linear(f"{target} ~ x * g", family, link, offset="log(exposure)")
    ours = te.fit(model, DATA, weights="trials")
    wanted = sm.GLM(
        DATA[target], design(DATA), theirs(), np.log(DATA.exposure), var_weights=DATA.trials
    ).fit(tol=1e-12, tol_criterion="params")
    assert list(ours.coefficients) == ["Intercept", "x", "g[b]", "g[c]", "x:g[b]", "x:g[c]"]
    assert ours.terms == ["x", "g", "x:g"]
    np.testing.assert_allclose(list(ours.coefficients.values()), wanted.params, rtol=1e-7)
    predicted = wanted.predict(design(NEW), offset=np.log(NEW.exposure))
    np.testing.assert_allclose(ours.predict(NEW.drop(columns=target)), predicted, rtol=1e-7)


NEWTON = {"solver": "newton-cholesky", "tol": 1e-12}


@pytest.mark.parametrize("columns", [5, 80])
@pytest.mark.parametrize(
    ("target", "family", "theirs"),
    [
        ("y", "gaussian", Ridge(4)),
        ("event", "binomial", LogisticRegression(C=1 / 4 / DATA.w.mean(), **NEWTON)),
        ("count", "poisson", PoissonRegressor(alpha=4 / DATA.w.sum(), **NEWTON)),
        ("amount", "gamma", GammaRegressor(alpha=4 / DATA.w.sum(), **NEWTON)),
    ],
)
def test_ridge_is_scikit_learns_behind_a_scaler(target, family, theirs, columns):
    x, new = (wide_table(60, columns, seed).drop(columns="y").to_numpy() for seed in (2, 3))
    scaler = StandardScaler().fit(x, sample_weight=DATA.w)
    theirs.fit(scaler.transform(x), DATA[target], sample_weight=DATA.w)
    scaled = scaler.transform(new)
    wanted = theirs.predict_proba(scaled)[:, 1] if family == "binomial" else theirs.predict(scaled)
    ours = te.fit(te.linear(family=family, ridge=4), x, DATA[target], weights=DATA.w)
    np.testing.assert_allclose(ours.predict(new), wanted, rtol=1e-7, atol=1e-12)


def test_an_unseen_level_gets_the_weighted_average_effect():
    fitted = te.fit("y ~ x * g", DATA, weights="w")
    shares = DATA.groupby("g").w.sum() / DATA.w.sum()
    wanted = sum(share * fitted.predict(NEW.assign(g=level)) for level, share in shares.items())
    np.testing.assert_allclose(fitted.predict(NEW.assign(g="new")), wanted)


def test_an_empty_cell_of_two_by_two_gets_the_main_effects():
    train = DATA[DATA.g != "c"]
    cell = pd.DataFrame({"g": ["a"], "gap": ["v"]})
    crossed, additive = (te.fit(f"y ~ g {sign} gap", train).predict(cell) for sign in "*+")
    assert crossed == pytest.approx(additive)


def test_a_redundant_column_has_no_coefficient():
    found = te.fit("y ~ x + z + I(x - z) + flat", DATA).coefficients
    wanted = te.fit("y ~ x + z", DATA).coefficients | {"I(x - z)": 0, "flat": 0}
    assert found == pytest.approx(wanted)


def test_predictions_keep_their_rows_when_some_are_missing():
    fitted = te.fit("y ~ poly(x, 2) + g", DATA)
    gappy = NEW.assign(x=NEW.x.mask(NEW.index == 0), g=NEW.g.mask(NEW.index == 5))
    wanted = np.where(NEW.index.isin([0, 5]), np.nan, fitted.predict(NEW))
    np.testing.assert_allclose(fitted.predict(gappy), wanted)
    assert fitted.predict(NEW[7:8]) == pytest.approx(wanted[7:8])


def test_numbers_may_be_categories_in_only_one_table():
    declared, new = (data.astype({"trials": "category"}) for data in (DATA, NEW))
    plain = te.fit("y ~ C(trials)", DATA)
    np.testing.assert_allclose(plain.predict(new), plain.predict(NEW))
    np.testing.assert_allclose(te.fit("y ~ trials", declared).predict(NEW), plain.predict(NEW))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (NEW.drop(columns="x"), "no column 'x'"),
        (NEW.assign(x="1.5"), "numbers in one table and text"),
        (NEW.assign(g=1), "numbers in one table and text"),
        (NEW.assign(x=np.inf), "infinite"),
    ],
)
def test_new_rows_that_do_not_match_are_refused(rows, message):
    with pytest.raises(te.InputError, match=message):
        te.fit("y ~ x + g", DATA).predict(rows)


def is_separated(data):
    """Albert and Anderson: some direction harms no row and helps at least one."""
    signed = design(data)[:, :4] * (2 * data.event.to_numpy()[:, None] - 1)
    return -linprog(-signed.sum(axis=0), -signed, np.zeros(len(data)), bounds=(-1, 1)).fun > 1e-7


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("seed", range(8))
def test_separation_is_counted_as_a_linear_program_counts_it(seed, link):
    data = table(15, seed)
    found = loo(te.linear("event ~ x + g", "binomial", link), data, metric="log_loss")
    count = sum(is_separated(data.drop(row)) for row in data.index)
    assert np.isfinite(found.value)
    assert ("separated" in cautions(found)) == is_separated(data)
    assert ("separation" in cautions(found)) == bool(count)
    assert not count or f" {count} of the 15 fits" in cautions(found)["separation"].message


def test_a_level_with_no_counts_is_separation():
    fitted = te.fit(te.linear("I(count * (g != 'a')) ~ x + g", "poisson"), DATA)
    rest = te.fit(te.linear("count ~ x + g", "poisson"), DATA[DATA.g != "a"])
    assert fitted.events == ("separation",)
    wanted = rest.predict(NEW) * (NEW.g != "a")
    np.testing.assert_allclose(fitted.predict(NEW), wanted, atol=1e-7)


def test_a_target_that_only_dropped_rows_vary_names_the_cause():
    data = DATA.assign(x=DATA.x.mask(DATA.event == 0))
    with pytest.raises(te.InputError, match=r"constant \(1\) in the rows .* no value of 'x'"):
        te.assess(te.linear("event ~ x", "binomial", missing="drop"), data)


@pytest.mark.parametrize("seed", range(4))
def test_separation_beside_a_column_that_only_rounding_sets_apart(seed):
    random = np.random.default_rng(seed)
    (a, b), (safe, y) = random.gamma(2, 8, (2, 60)), random.random((2, 60)) < [[0.2], [0.3]]
    data = pd.DataFrame({"a": a, "b": b, "mean": (a + b) / 2, "safe": safe, "y": y & ~safe})
    data, model = data.astype("float32"), te.linear("y ~ (a + b + mean) * safe", "binomial")
    fitted, rest = (
        te.fit(model, data),
        te.fit(te.linear("y ~ a + b + mean", "binomial"), data[~safe]),
    )
    assert fitted.events == ("separation",)
    assert fitted.predict(data) == pytest.approx(rest.predict(data) * ~safe, abs=1e-6)
    assert np.isfinite(te.estimate(model, data).high)


@pytest.mark.parametrize(
    "arguments",
    [{"family": "logistic"}, {"link": "log"}, {"ridge": -1}, {"ridge": np.nan}, {"offset": [1]}],
    ids=str,
)
def test_bad_arguments(arguments):
    with pytest.raises(te.InputError, match=next(iter(arguments))):
        te.linear("y ~ x", **arguments)
