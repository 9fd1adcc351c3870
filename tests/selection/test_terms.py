"""Searches over terms against plain loops over statsmodels, and their engine against refitting."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import trueerror as te
from tests.tables import sample_of, table
from trueerror.metrics.catalogue import METRICS
from trueerror.models.base import Engine, FitLog
from trueerror.splits.plans import Partition

TERMS = ["x", "z", "far", "g", "h", "x:h"]
FAMILIES = {
    "gaussian": ("y", None, sm.families.Gaussian()),
    "binomial": ("event", None, sm.families.Binomial()),
    "probit": ("event", "probit", sm.families.Binomial(sm.families.links.Probit())),
    "poisson": ("count", None, sm.families.Poisson()),
}


def model_of(name, terms=TERMS):
    target, link, _ = FAMILIES[name]
    return te.linear(f"{target} ~ {' + '.join(terms)}", name.replace("probit", "binomial"), link)


def fitted(name, terms, data):
    target, _, family = FAMILIES[name]
    formula = f"{target} ~ {' + '.join(['1', *terms])}"
    data = data.assign(far=data.far - 1000)
    return (
        smf.ols(formula, data) if name == "gaussian" else smf.glm(formula, data, family=family)
    ).fit()


def is_whole(terms):
    return "x:h" not in terms or {"x", "h"} <= set(terms)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("direction", ["backward", "forward", "both"])
@pytest.mark.parametrize("seed", range(2))
def test_stepwise_is_a_greedy_loop(name, direction, seed):
    data, current = table(90, seed), frozenset([] if direction == "forward" else TERMS)
    while True:
        movable = {"backward": current, "forward": set(TERMS) - current, "both": TERMS}[direction]
        options = [current, *filter(is_whole, (current ^ {term} for term in movable))]
        best = min(options, key=lambda terms: fitted(name, terms, data).aic)
        if best == current:
            break
        current = best
    assert set(te.fit(te.stepwise(model_of(name), direction), data).terms) == current


@pytest.mark.parametrize("name", ["gaussian", "binomial", "poisson"])
def test_best_subset_is_exhaustive(name):
    data = table(70, 3)
    subsets = filter(is_whole, (terms for size in range(7) for terms in combinations(TERMS, size)))
    best = min(subsets, key=lambda terms: fitted(name, terms, data).aic)
    assert set(te.fit(te.best_subset(model_of(name), "aic"), data).terms) == set(best)


@given(st.integers(0, 10**6), st.floats(0, 0.9))
def test_best_subset_is_exhaustive_for_correlated_columns(seed, correlation):
    random = np.random.default_rng(seed)
    x = random.normal(size=(25, 7)) * (1 - correlation) + correlation * random.normal(size=(25, 1))
    y = x @ (random.normal(size=7) * (random.random(7) < 0.5)) + random.normal(size=25)

    def bic(columns):
        design = np.column_stack([np.ones(25), x[:, list(columns)]])
        return 25 * np.log(np.linalg.lstsq(design, y)[1][0]) + np.log(25) * len(columns)

    best = min((c for size in range(8) for c in combinations(range(7), size)), key=bic)
    assert te.fit(te.best_subset(te.linear()), x, y).terms == [f"x{k}" for k in best]


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("alpha", [0.01, 0.25, 0.6])
def test_screen_keeps_what_statsmodels_finds_significant(name, alpha):
    data, terms = table(80, 4), ["x", "z", "far", "w", "exposure", "g"]
    tests = fitted(name, terms, data).wald_test_terms(scalar=True).table
    wanted = {term for term in terms if tests.pvalue[term] < alpha}
    assert set(te.fit(te.screen(model_of(name, terms), alpha), data).terms) == wanted


SEARCHES = [
    te.screen,
    te.stepwise,
    lambda m: te.stepwise(m, "forward", "aicc"),
    lambda m: te.stepwise(m, "both", "bic"),
    te.best_subset,
]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("y ~ x * h + poly(z, 2) + g + far", {"weights": "w"}),
        ("y ~ x + rare + once + spike", {"group": "unit"}),
        ("y ~ x + z + I(x + z) + flat", {}),
        (te.linear("event ~ x + z + g", "binomial"), {}),
        (te.linear("count ~ x * h + z", "poisson", offset="log(exposure)"), {}),
        (te.linear("amount ~ x + z + h", "gamma"), {"weights": "w"}),
    ],
)
def test_the_engine_equals_refitting(search, model, options):
    model = search(model)
    sample = sample_of(model, table(), **options)
    fast, plain = model.engine(sample), Engine(model, sample)
    assert fast.fast or "I(x + z)" in repr(model)
    for method in (te.CrossValidation(5), te.Bootstrap("632+", 10)):
        found, wanted = (method.run(engine, [METRICS["mse"]]) for engine in (fast, plain))
        assert found.findings["mse"].value == pytest.approx(wanted.findings["mse"].value, rel=1e-7)
        assert found.log.kept == wanted.log.kept


@pytest.mark.parametrize("search", SEARCHES)
def test_a_repeated_column_changes_nothing(search):
    data = table().assign(twice=lambda d: 2 * d.x)
    both, alone = (te.fit(search(f), data) for f in ("y ~ x + twice + z", "y ~ x + z"))
    assert both.predict(data) == pytest.approx(alone.predict(data))


@pytest.mark.parametrize(
    "search",
    [lambda m: te.screen(m, 1e-9), lambda m: te.stepwise(m, criterion="bic"), te.best_subset],
)
def test_keeping_nothing_predicts_the_mean(search):
    data = table()
    found = te.fit(search("y ~ far + w"), data)
    assert found.terms == []
    assert found.predict(data) == pytest.approx(data.y.mean())


def test_more_predictors_than_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=(30, 80))
    y = 4 * x[:, 5] + random.normal(size=30)
    forward = te.stepwise(te.linear(), "forward", "bic")
    assert "x5" in te.fit(forward, x, y).terms
    assert np.isfinite(te.assess(forward, x, y, effort="quick").headline.value)
    for search in (te.screen, te.stepwise):
        with pytest.raises(te.InputError, match=r"Too few rows.*forward"):
            te.assess(search(te.linear()), x, y)


def test_the_report_pays_for_the_choice():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(100, 51))).add_prefix("x").rename(columns={"x0": "y"})
    report = te.assess(te.screen("y ~ ."), data)
    final = "y ~ " + " + ".join(report.selection.final)
    assert report.selection.naive == pytest.approx(
        te.estimate(final, data, method=te.CrossValidation(10, 20)).value
    )
    assert report.selection.naive < report.baseline < report.headline.value
    assert all(0 < share <= 1 for share in report.selection.shares.values())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: te.stepwise("y ~ x", "backwards"), "backward"),
        (lambda: te.screen("y ~ x", 25), "between 0 and 1"),
        (lambda: te.stepwise(te.linear("y ~ x", ridge=1)), "best_of"),
        (lambda: te.best_subset(te.linear("event ~ x", "binomial"), "cp"), "least squares"),
        (lambda: te.fit(te.stepwise("y ~ 0 + x"), table()), "intercept"),
        (lambda: te.fit(te.best_subset(te.linear()), np.eye(99, 31), np.arange(99)), "limit of 30"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(te.InputError, match=message):
        make()


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize(
    "search", [te.stepwise, te.screen, te.best_subset, lambda model: te.stepwise(model, "both")]
)
def test_terms_that_repeat_earlier_ones_change_nothing_and_cost_no_refits(search, family):
    data = table(120).assign(twin=lambda d: d.g.str.upper())
    plain, padded = (
        search(te.linear(f"count ~ {terms}", family))
        for terms in ("x + z + g + far", "x + z + g + far + flat + twin")
    )
    method = te.CrossValidation(5)
    found, wanted = (te.estimate(model, data, method=method).value for model in (padded, plain))
    assert found == pytest.approx(wanted)
    engine = padded.engine(sample_of(padded, data))
    left = engine.shortcut(Partition(np.arange(120) % 5), np.empty(120), FitLog())
    assert not len(left) or (family, str(padded.search)[:8]) == ("poisson", "stepwise")


@pytest.mark.filterwarnings("ignore:.*(rank|singular)")
@pytest.mark.parametrize("seed", range(4))
def test_nested_factors_count_their_rank(seed):
    data, terms = table(seed=seed).assign(cell=lambda d: d.g + d.h), ["x", "far", "g", "cell"]
    found = te.fit(te.stepwise("y ~ " + " + ".join(terms)), data, weights="w").terms

    def aic(kept):
        return round(smf.wls("y ~ " + " + ".join(["1", *kept]), data, weights=data.w).fit().aic, 7)

    while True:
        best = min(([term for term in terms if term != gone] for gone in terms), key=aic)
        if aic(best) > aic(terms):
            break
        terms = best
    assert found == terms
