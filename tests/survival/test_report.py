"""The summary of a fit, restricted cubic splines, and the clinical report."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.interpolate import CubicSpline
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

import trueerror as te
from tests.survival.cohorts import FORMULA, cohort

D = cohort(200, days=30).assign(ward=np.arange(200) % 25, age=lambda d: 60 + 10 * d.a)


@pytest.mark.parametrize(
    ("target", "family", "theirs"),
    [
        ("time", "gaussian", sm.families.Gaussian()),
        ("event", "binomial", sm.families.Binomial()),
        ("time", "poisson", sm.families.Poisson()),
        ("time", "gamma", sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_standard_errors_as_in_statsmodels(target, family, theirs):
    formula, link = f"{target} ~ kind + age + b", "log" if family == "gamma" else None
    model, plain = te.linear(formula, family, link), smf.glm(formula, D, family=theirs)
    expected = plain.fit(use_t=family in ("gaussian", "gamma"), tol=1e-13)
    table = te.fit(model, D).summary().table()
    assert table.standard_error.tolist() == pytest.approx(expected.bse.tolist(), rel=1e-5)
    assert table[["low", "high"]].to_numpy() == pytest.approx(
        expected.conf_int().to_numpy(), rel=1e-4
    )
    assert table.p_value.tolist() == pytest.approx(expected.pvalues.tolist(), rel=1e-3)
    if family != "gamma":  # whose sandwich statsmodels makes of the observed information
        robust = plain.fit(cov_type="cluster", cov_kwds={"groups": D.ward, "use_correction": False})
        errors = te.fit(model, D, group="ward").summary().table().standard_error
        assert errors.tolist() == pytest.approx((robust.bse * (25 / 24) ** 0.5).tolist(), rel=1e-5)


def test_hazard_ratios_as_in_statsmodels():
    expected = PHReg(D.time, D[["age", "b"]], D.event, ties="efron").fit()
    table = te.fit("Surv(time, event) ~ age + b", D).summary().table()
    assert table.hazard_ratio.tolist() == pytest.approx(np.exp(expected.params))
    assert table[["ratio_low", "ratio_high"]].to_numpy() == pytest.approx(
        np.exp(expected.conf_int())
    )


def by_hand(summary, rows):
    """Works through the printed equation with nothing but the rows."""
    known = {f"kind[{level}]": (rows.kind == level) + 0.0 for level in "yz"}
    for name, formula in summary.equation[:-1]:
        for number, column in enumerate(known):
            formula = formula.replace(column, f"column_{number}")
        names = {f"column_{number}": values for number, values in enumerate(known.values())}
        functions = {"max": np.maximum, "log": np.log}
        known[name] = eval(formula.replace("^", "**"), functions, {**rows, **names})
    return known["lp"].to_numpy()


def test_a_prediction_can_be_worked_by_hand():
    terms, new = (
        "rcs(age, 4) + rcs(b - 1, 3) + scale(w) + kind + offset(log(w))",
        D[:9].assign(age=90),
    )
    logistic = te.fit(te.linear(f"event ~ {terms}", "binomial"), D)
    lp = by_hand(logistic.summary(), new)
    assert 1 / (1 + np.exp(-lp)) == pytest.approx(logistic.predict(new), abs=1e-6)
    cox = te.fit(f"Surv(time, event) ~ {terms} + strata(site)", D)
    summary = pickle.loads(pickle.dumps(cox)).summary()
    for site, time, survival in summary.baseline:
        expected = cox.predict(new.assign(site=int(site)), at=time)
        assert 1 - survival ** np.exp(by_hand(summary, new)) == pytest.approx(expected, abs=1e-6)


def test_rcs_is_a_natural_spline_with_harrells_knots():
    fit = te.fit("time ~ rcs(age, 4)", D)
    knots = fit.summary().knots["rcs(age, 4)"]
    assert knots == pytest.approx(np.quantile(D.age, [0.05, 0.35, 0.65, 0.95]))
    spline = CubicSpline(knots, fit.predict(pd.DataFrame({"age": knots})), bc_type="natural")
    ages = np.linspace(0, 120, 50)
    inside = ages.clip(knots[0], knots[-1])
    expected = spline(inside) + spline(inside, 1) * (ages - inside)
    assert fit.predict(pd.DataFrame({"age": ages})) == pytest.approx(expected)
    few = te.fit("time ~ rcs(age, 3)", D[:40]).summary().knots["rcs(age, 3)"]
    assert few[::2] == np.sort(D.age[:40])[[4, -5]].tolist()


def test_where_there_are_no_standard_errors_or_no_summary():
    assert te.fit(te.linear(FORMULA, ridge=1), D).summary().table().low.isna().all()
    errors = te.fit("time ~ a + age + b", D).summary().standard_errors
    assert errors["age"] is None
    assert errors["b"] == pytest.approx(smf.ols("time ~ a + b", D).fit().bse["b"])
    with pytest.raises(te.InputError, match="summary only"):
        te.fit(te.preset("tree"), D[["time", "a"]], "time").summary()


@pytest.mark.parametrize(
    "model",
    [
        te.stepwise("Surv(time, event) ~ rcs(age, 3) + b"),
        te.linear("event ~ rcs(age, 3) + b", "binomial"),
    ],
)
def test_the_page_holds_what_tripod_asks_for(model, tmp_path):
    report = te.assess(model, D, methods=te.Bootstrap("optimism", 20), effort="quick")
    record, page = json.loads(json.dumps(report.to_dict(), allow_nan=False)), report.page()
    events = D.event.sum() if "Surv" in repr(model) else min(D.event.sum(), (1 - D.event).sum())
    assert record["events_per_parameter"] == pytest.approx(events / 3)
    assert record["summary"]["equation"] == dict(te.fit(model, D).summary().equation)
    titles = {each.title for each in (*page.tables, *page.more_tables, *page.charts)}
    assert titles >= {"Corrected for optimism", "Decision curve", "Calibration on unseen rows"}
    assert titles >= {"The final model", "Knots", "Its equation"}
    assert "20 bootstrap resamples" in page.methods and "Its equation" not in repr(report)


def test_the_decision_curve_is_net_benefit_and_calibration_is_kaplan_meiers():
    risks = te.fit(FORMULA, D).predict(D, at=20)
    whole = (
        1
        - SurvfuncRight(D.time, D.event).surv_prob[SurvfuncRight(D.time, D.event).surv_times <= 20][
            -1
        ]
    )
    for actual, options, share in (
        (D.event, {}, D.event.mean()),
        (te.censored(D.time, D.event), {"at": 20}, whole),
    ):
        scores = te.score(actual, risks, metrics=te.metric("net_benefit", threshold=0.3), **options)
        row = scores.frame("decision_curve").set_index("threshold").loc[0.3]
        assert row.model == pytest.approx(scores.headline.value)
        assert row["all"] == pytest.approx(share - (1 - share) * 0.3 / 0.7)
    first = scores.frame("calibration").iloc[0]
    lowest = D.iloc[np.argsort(risks)[: int(first.rows)]]
    curve = SurvfuncRight(lowest.time, lowest.event)
    assert first.observed == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 20][-1])


def test_a_follow_up_is_never_proposed_as_the_rows_order():
    report = te.assess(te.linear("event ~ b", "binomial"), D.sort_values("time"), effort="quick")
    assert "time_order" not in {caution.code for caution in report.cautions}
    assert "Surv(time, event)" in repr(report).replace("\n", " ")
