"""What weights and counts mean to linear models, their searches and their criteria."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit

import trueerror as te
from tests.conformance.test_refitting import assert_conforms
from tests.tables import table

DATA = table(120)
FORMULA = "event ~ x + z + far + h + exposure"
LOGISTIC, SMALL = te.linear(FORMULA, "binomial"), te.linear("event ~ x", "binomial")
MODELS = {
    "plain": LOGISTIC,
    "ridge": te.linear(FORMULA, "binomial", ridge=20),
    "stepwise": te.stepwise(LOGISTIC),
    "forward": te.stepwise(LOGISTIC, "forward", "bic"),
    "screen": te.screen(LOGISTIC),
    "best_subset": te.best_subset(LOGISTIC),
    "best_of": te.best_of([LOGISTIC, SMALL], by="aic"),
}
FOLDS = np.arange(120) % 4
BY_FOLDS = te.CrossValidation(PredefinedSplit(FOLDS))


@pytest.mark.parametrize("scale", [20_000, 1e-9])
@pytest.mark.parametrize("name", MODELS)
def test_no_result_for_classes_depends_on_the_scale_of_the_weights(name, scale):
    def results(weights):
        model, options = MODELS[name], {"weights": weights}
        audit = te.audit(model, DATA, shuffles=3, **options)
        return [
            *te.fit(model, DATA, **options).predict(DATA),
            te.estimate(model, DATA, method=BY_FOLDS, **options).value,
            te.criteria(model, DATA, **options).aicc,
            *audit.real.values(),
            *np.hstack(list(audit.shuffled.values())),
        ]

    assert results(DATA.w * scale) == pytest.approx(results(DATA.w), rel=1e-6)


def test_a_comparison_has_the_likelihoods_of_weights_with_a_mean_of_one():
    found = te.compare([LOGISTIC, SMALL], DATA, weights=DATA.w * 20_000).table()
    family, weights = sm.families.Binomial(), DATA.w / DATA.w.mean()
    fits = [
        smf.glm(f, DATA, family=family, var_weights=weights).fit() for f in (FORMULA, "event ~ x")
    ]
    aicc = np.array([f.deviance + 2 * len(f.params) * 120 / (119 - len(f.params)) for f in fits])
    odds = np.exp((aicc.min() - aicc) / 2)
    assert sorted(found.aicc) == pytest.approx(sorted(aicc))
    assert sorted(found.akaike_weight) == pytest.approx(sorted(odds / odds.sum()))


@pytest.mark.parametrize("name", ["ridge", "stepwise", "screen"])
def test_each_fit_scales_its_own_weights(name):
    data, model = DATA.assign(w=DATA.w * np.where(FOLDS == 0, 9, 1)), MODELS[name]
    predicted = np.empty(120)
    for fold in range(4):
        fitted = te.fit(model, data[fold != FOLDS], weights="w")
        predicted[fold == FOLDS] = fitted.predict(data[fold == FOLDS])
    found = te.estimate(model, data, method=BY_FOLDS, metric="brier", weights="w")
    assert found.value == pytest.approx(np.average((data.event - predicted) ** 2, weights=data.w))
    assert_conforms(model, data[:50], weights="w")


def test_an_estimator_gets_the_weights_as_they_are():
    x, weights = DATA[["x", "z"]].to_numpy(), DATA.w.to_numpy() / 50
    model, predicted = LogisticRegression(solver="newton-cholesky", tol=1e-10), np.empty(120)
    for train, test in PredefinedSplit(FOLDS).split():
        model.fit(x[train], DATA.event[train], weights[train])
        predicted[test] = model.predict_proba(x[test])[:, 1]
    found = te.estimate(model, x, DATA.event, method=BY_FOLDS, metric="brier", weights=weights)
    assert found.value == pytest.approx(np.average((DATA.event - predicted) ** 2, weights=weights))


def test_proportions_keep_their_trials():
    data = DATA.assign(hits=DATA.share * DATA.trials, misses=(1 - DATA.share) * DATA.trials)
    wanted = smf.glm("hits + misses ~ x", data, family=sm.families.Binomial()).fit()
    found = te.criteria(te.linear("share ~ x", "binomial"), DATA, weights="trials")
    assert found.aic == pytest.approx(wanted.aic)


@pytest.mark.parametrize(
    ("target", "family"),
    [("y", "gaussian"), ("event", "binomial"), ("count", "poisson"), ("amount", "gamma")],
)
def test_counts_equal_the_table_written_out(target, family):
    data, formula = DATA[:40], f"{target} ~ x + z + far + h"
    written_out = data.loc[data.index.repeat(data.trials)]
    plain = te.linear(formula, family)
    searches = te.stepwise(plain), te.screen(plain), te.best_subset(plain)
    for model in (plain, te.linear(formula, family, ridge=9), *searches):
        ours, wanted = (
            [
                *te.fit(model, rows, **options).predict(data),
                te.criteria(model, rows, **options).bic,
                te.estimate(model, rows, method=te.LeaveOneOut(), group=False, **options).value,
            ]
            for rows, options in ((data, {"counts": "trials"}), (written_out, {}))
        )
        assert ours == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("target", "family", "theirs"),
    [("event", "binomial", sm.families.Binomial), ("count", "poisson", sm.families.Poisson)],
)
def test_counts_are_frequency_weights(target, family, theirs):
    formula = f"{target} ~ x + z"
    wanted = smf.glm(formula, DATA, family=theirs(), freq_weights=DATA.trials).fit()
    model = te.linear(formula, family)
    found = te.criteria(model, DATA, counts="trials")
    coefficients = te.fit(model, DATA, counts="trials").coefficients
    assert coefficients == pytest.approx(wanted.params.to_dict())
    assert (found.aic, found.bic) == pytest.approx((wanted.aic, wanted.bic_llf))
