"""Cox's model against statsmodels, and its engine and searches against plain refitting."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import trueerror as te
from tests.survival.cohorts import FORMULA, cohort
from trueerror.models.base import Engine, FitLog
from trueerror.splits import draws
from trueerror.studies.setup import engine_for, source_of


def test_strata_and_offsets_as_in_statsmodels():
    d = cohort(days=3)
    fit = te.fit("Surv(time, event) ~ a + b + strata(site) + offset(log(w))", d)
    theirs = PHReg(
        d.time, d[["a", "b"]], d.event, strata=d.site, offset=np.log(d.w).to_numpy(), ties="efron"
    ).fit()
    assert list(fit.coefficients.values()) == pytest.approx(theirs.params, rel=1e-7)
    again = pickle.loads(pickle.dumps(fit))
    assert np.array_equal(again.predict(d, at=2), fit.predict(d, at=2))


def test_ridge_is_on_the_deviance_of_standardised_columns():
    d = cohort(days=3)
    beta = np.array(
        [*te.fit(te.linear("Surv(time, event) ~ a + b", ridge=7), d).coefficients.values()]
    )
    score = PHReg(d.time, d[["a", "b"]], d.event, ties="efron").score(beta)
    assert score == pytest.approx(7 * d[["a", "b"]].var(ddof=0).to_numpy() * beta, rel=1e-7)


def test_ridge_on_more_columns_than_rows():
    d = cohort(30, days=3)
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 50))).add_prefix("g")
    fit = te.fit(te.linear("Surv(time, event) ~ .", ridge=7), genes.join(d[["time", "event"]]))
    beta = fit.summary().table().coefficient.to_numpy()
    score = PHReg(d.time, genes, d.event, ties="efron").score(beta)
    assert score == pytest.approx(7 * genes.var(ddof=0).to_numpy() * beta, abs=1e-8)


def rare(d):
    """Only three rows have it, and one of them has the event: many splits have no maximum."""
    marked = [*d.index[d.event == 0][:2], d.index[d.event == 1][0]]
    return d.assign(b=d.index.isin(marked) + 0.0)


@pytest.mark.parametrize(
    ("model", "data", "options", "refits"),
    [
        (FORMULA, cohort(), {}, False),
        (FORMULA, cohort(days=1), {"weights": "w"}, False),
        (f"{FORMULA} + strata(site) + offset(log(w))", cohort(days=4), {}, False),
        (te.linear(FORMULA, ridge=9), cohort(days=4), {"weights": "w"}, False),
        ("Surv(time, event) ~ poly(a, 3) + b", cohort(), {}, False),
        (FORMULA, rare(cohort(60, days=4)), {}, True),
        ("Surv(time, event) ~ a + b", cohort(9, seed=1), {}, True),
    ],
)
def test_the_engine_equals_refitting(model, data, options, refits):
    fast = engine_for(model, source_of(data, None, options))
    slow, sample = Engine(fast.model, fast.sample), fast.sample
    resamples, logs = next(draws.resamples(sample, 20)), (FitLog(), FitLog())
    left = fast.shortcut(resamples, np.empty((20, len(sample), 2)), FitLog())
    assert fast.fast and len(left) < 20 and bool(len(left)) == refits
    (ours, fitted), (plain, same) = map(Engine.resampled, (fast, slow), [resamples] * 2, logs)
    assert np.array_equal(fitted, same) and logs[0].events == logs[1].events
    assert ours.scores[fitted] == pytest.approx(plain.scores[fitted], abs=1e-7)
    folds = draws.shuffled_folds(sample, 5)
    ours, plain = (engine.held_out(folds, FitLog()).scores for engine in (fast, slow))
    assert ours == pytest.approx(plain, abs=1e-7)


def test_a_monotone_likelihood_is_named_and_its_limit_reached():
    d = cohort()
    d["cured"] = (d.index.isin(d.index[d.event == 0][:10])).astype(int)
    report = te.assess("Surv(time, event) ~ a + cured", d, effort="quick")
    assert "separated" in {caution.code for caution in report.cautions}
    limit = te.fit("Surv(time, event) ~ a", d[d.cured == 0]).coefficients["a"]
    assert te.fit("Surv(time, event) ~ a + cured", d).coefficients["a"] == pytest.approx(limit)
    perfect = te.fit("Surv(time, event) ~ order", d.assign(order=-d.time))
    assert (
        perfect.events == ("separation",)
        and np.isfinite(perfect.predict(d.assign(order=-d.time), at=1)).all()
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_searches_choose_as_plain_fits_would(seed, criterion):
    d, terms = cohort(70, seed, days=5), ("a", "b", "kind", "w")

    def formula(kept):
        return f"Surv(time, event) ~ {' + '.join(kept) or 1}"

    subsets = [kept for size in range(5) for kept in combinations(terms, size)]
    cost = {kept: getattr(te.criteria(formula(kept), d), criterion) for kept in subsets}
    for direction, step, kept in (("backward", -1, terms), ("forward", 1, ())):
        while True:
            near = [s for s in subsets if len({*s} ^ {*kept}) == 1 and len(s) == len(kept) + step]
            if (best := min([kept, *near], key=cost.get)) == kept:
                break
            kept = best
        assert tuple(te.fit(te.stepwise(formula(terms), direction, criterion), d).terms) == kept
    exact = te.fit(te.best_subset(formula(terms), criterion), d)
    assert tuple(exact.terms) == min(subsets, key=cost.get)


def test_screening_is_by_walds_tests():
    d, names = cohort(70, days=5), np.array(["a", "b", "w", "site"])
    p_values = PHReg(d.time, d[names], d.event, ties="efron").fit().pvalues
    for alpha in (*(p_values * 0.99), *(p_values * 1.01)):
        model = te.screen(f"Surv(time, event) ~ {' + '.join(names)}", alpha)
        assert te.fit(model, d).terms == names[p_values < alpha].tolist()


def test_a_holdout_whose_training_rows_hold_no_event_says_so():
    data = cohort()
    with pytest.raises(te.Error, match="no event"):
        te.estimate(FORMULA, data, method=te.Holdout(data.event.to_numpy() == 1))
