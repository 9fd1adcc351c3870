"""Censored targets in each verb: their forms, their refusals, other people's models, and seals."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression

import trueerror as te
from tests.survival.cohorts import cohort

D = cohort(150, days=20)[["time", "event", "a", "b"]]
FORMULA, TARGET = "Surv(time, event) ~ a + b", te.censored("time", "event")
FOLDS = te.CrossValidation(np.arange(len(D)) % 3)


class Curve:
    """Like scikit-survival's step functions, it refuses a time outside its own, and gives a scalar
    for a single one."""

    def __init__(self, fit, row, times):
        self.fit, self.row, self.x = fit, row, times

    def __call__(self, times):
        assert self.x[0] <= min(times) and max(times) <= self.x[-1]
        return np.squeeze([1 - self.fit.predict(self.row, at=time)[0] for time in times])


class Ranker(BaseEstimator):
    def fit(self, x, y):
        assert list(x.columns) == ["a", "b"] and y.dtype[0].kind == "b"
        self.times_ = np.unique(y[y.dtype.names[1]])
        self.fit_ = te.fit(FORMULA, x.assign(time=y["time"], event=y["event"]))
        return self

    def predict(self, x):
        return np.exp(self.fit_.predict(x))


class WithCurves(Ranker):
    def predict_survival_function(self, x):
        return [Curve(self.fit_, x.iloc[[k]], self.times_) for k in range(len(x))]


def function(train):
    fit = te.fit(FORMULA, train)

    def predict(rows, at=None):
        assert list(rows.columns) == ["a", "b"]
        return fit.predict(rows, at=at)

    return predict


@pytest.mark.parametrize(
    ("events", "positive"),
    [
        (D.event == 1, None),
        (D.event + 1, None),
        (D.event.map({0: "no", 1: "yes"}), None),
        (D.event.map({0: "well", 1: "dead"}), "dead"),
        (1 - D.event, 0),
    ],
)
def test_the_spellings_of_an_event(events, positive):
    fit = te.fit("Surv(time, event) ~ .", D.assign(event=events), positive=positive)
    assert fit.coefficients == te.fit(FORMULA, D).coefficients


@pytest.mark.parametrize("metric", ["concordance", te.metric("brier", at=9), "calibration_slope"])
def test_estimators_and_functions_are_refitted(metric):
    how = {"method": te.Holdout(), "metric": metric}
    expected = te.estimate(FORMULA, D, **how).value
    packed = np.rec.fromarrays([D.event == 1, D.time], names="dead,days")
    for given in (
        (function, D, TARGET),
        (WithCurves(), D, TARGET),
        (WithCurves(), D[["a", "b"]], packed),
    ):
        assert te.estimate(*given, **how).value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: te.fit(FORMULA, D.assign(time=D.time - 2)), "negative"),
        (lambda: te.fit(FORMULA, D.assign(event=0)), "no events"),
        (lambda: te.fit(FORMULA, D.assign(event=D.index % 3)), "Competing risks"),
        (lambda: te.fit(FORMULA, D.assign(event=D.event.map({0: "p", 1: "q"}))), "positive"),
        (lambda: te.fit("Surv(a, time, event) ~ b", D), "Delayed entry"),
        (lambda: te.fit("Surv(event, time) ~ b", D), "time must come first"),
        (lambda: te.fit("Surv(time, event) ~ a + log(time)", D), "own predictors"),
        (lambda: te.fit("event ~ a + strata(b > 0)", D), "Cox"),
        (lambda: te.linear(FORMULA, "binomial"), "no family"),
        (lambda: te.fit(FORMULA, D).predict(D, at=1e4), "beyond the last follow-up"),
        (lambda: te.assess(FORMULA, D, at=1e4), "beyond the last follow-up"),
        (lambda: te.estimate(FORMULA, D, metric=te.metric("auc", at=1e4)), "beyond the last"),
        (lambda: te.metric("brier", at=-1), "above zero"),
        (lambda: te.metric("concordance", at=1), "takes no time"),
        (lambda: te.estimate(FORMULA, D, metric="mse"), "no account of censoring"),
        (lambda: te.estimate(FORMULA, D, metric=lambda y, p: y - p), "no account of censoring"),
        (lambda: te.estimate("a ~ b", D, metric="concordance"), "for a censored target"),
        (lambda: te.estimate("a ~ b", D, at=3), "Surv"),
        (lambda: te.estimate(FORMULA, D, time="time"), "Surv"),
        (lambda: te.estimate(FORMULA, D, time=D.time.to_numpy()), "Surv"),
        (lambda: te.estimate("time ~ a", D, time="time"), "Surv"),
        (lambda: te.estimate("event ~ a", D.assign(followup=D.time), time="followup"), "Surv"),
        (lambda: te.estimate(LinearRegression(), D, TARGET), "knows nothing of censoring"),
        (lambda: te.estimate(te.preset("tree"), D, TARGET), "no censored target"),
        (lambda: te.estimate(Ranker(), D, te.censored(D.time, D.event)), "own predictors"),
        (lambda: te.estimate(Ranker(), D, TARGET, metric="brier"), "only order"),
        (lambda: te.estimate(Ranker(), D, TARGET, metric="calibration_slope"), "order alone"),
        (lambda: te.compare([FORMULA, "Surv(2 * time, event) ~ a"], D), "one target"),
        (lambda: te.compare([FORMULA, "event ~ a"], D), "target"),
        (lambda: te.score(te.censored(D.time, D.event), D.a, metrics="brier"), "only order"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(te.InputError, match=message):
        call()


def test_folds_share_out_the_events():
    predictions = te.estimate(FORMULA, D, method=te.CrossValidation(7)).predictions
    assert np.ptp(predictions.groupby("split").actual.sum()) <= 1
    assert predictions.time.tolist() == D.time.tolist()


def test_few_censored_rows_do_not_make_the_folds_few():
    nearly_all = D.assign(event=(D.index > 1) + 0)
    assert te.estimate(FORMULA, nearly_all, effort="quick").method.endswith("10-fold")


def test_a_simulation_scores_every_data_set_at_one_time():
    def world(rows, random):
        return cohort(rows, random.integers(1000))

    how = {"datasets": 3, "metric": "brier", "methods": te.Training()}
    assert 0.1 < te.simulate(FORMULA, world, at=0.5, **how).truth < 0.25
    with pytest.raises(te.InputError, match="Name the time"):
        te.simulate(FORMULA, world, **how)


def test_a_cache_tells_times_apart(tmp_path):
    model, how = te.stepwise(FORMULA), {"method": FOLDS, "metric": "brier"}
    for data, at in ((D, 5), (D, 9), (D.assign(time=D.time[::-1].to_numpy()), 9)):
        cached = te.estimate(model, data, at=at, cache=tmp_path, **how)
        assert cached.value == te.estimate(model, data, at=at, **how).value and not cached.cautions


def test_rivals_with_other_strata_are_scored_on_the_same_pairs():
    d, stratified = cohort(), f"{FORMULA} + strata(site)"
    table = te.compare(
        [FORMULA, stratified, "Surv(time, event) ~ a"], d, method=te.Holdout()
    ).table()
    rows = te.estimate(FORMULA, d, method=te.Holdout()).predictions
    i, j = np.nonzero(
        (rows.actual.to_numpy()[:, None] == 1)
        & np.less.outer(*[rows.time.to_numpy()] * 2)
        & np.equal.outer(*[d.site.to_numpy()[rows.row]] * 2)
    )
    expected = (rows.predicted.to_numpy()[i] > rows.predicted.to_numpy()[j]).mean()
    assert table.set_index(table.columns[0]).value[FORMULA] == pytest.approx(expected)


def test_the_other_verbs_find_what_is_there():
    quick = {"effort": "quick"}
    assert te.importance(FORMULA, D, **quick).table().term.tolist() == ["a", "b"]
    for model, target in ((FORMULA, None), (te.stepwise(FORMULA), None), (Ranker(), TARGET)):
        assert te.audit(model, D, target, shuffles=9).p_value == 0.1
    picked = te.best_of(["Surv(time, event) ~ b", FORMULA], metric=te.metric("brier", at=7))
    assert te.fit(picked, D).predict(D, at=5) == pytest.approx(te.fit(FORMULA, D).predict(D, at=5))
    assert te.compare({"b": "Surv(time, event) ~ b", "both": Ranker()}, D, **quick).best == "both"
    by = te.assess(FORMULA, D, by=D.b > 0, **quick).by
    assert by.rows.sum() == len(D) and (by.low > 0.5).all()
    for leak in (D.event, np.log(D.time)):
        report = te.assess(f"{FORMULA} + leak", D.assign(leak=leak), **quick)
        assert report.cautions[0].code == "target_leak"


def test_a_seal_hides_both_columns_and_scores_every_kind_of_look_alike(tmp_path):
    seal = te.seal(D, tmp_path / "a.seal", target=TARGET, looks=9)
    rows, fit = seal.predictors(), te.fit(FORMULA, seal.train)
    assert list(rows.columns) == ["row", "a", "b"]
    hidden, risks, brier = D.iloc[rows.row - 1], fit.predict(rows, at=9), te.metric("brier", at=9)
    expected = te.score(te.censored(hidden.time, hidden.event), risks, metrics=brier).headline.value
    table = pd.DataFrame({"row": rows.row, "risk": risks})
    for model in (table, "Surv(time,event) ~ .", fit, function, WithCurves()):
        assert seal.score(model, metrics=brier).headline.value == pytest.approx(expected)
    with pytest.raises(te.InputError, match="This seal's target is"):
        seal.score("event ~ time")
    assert te.open_seal(seal.path).refit(FORMULA).fitted.coefficients == pytest.approx(
        te.fit(FORMULA, D).coefficients
    )
