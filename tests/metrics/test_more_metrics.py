"""Metrics of hits, ranks, shares and calibration, against scikit-learn and statsmodels."""

from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, KFold, cross_val_predict

import trueerror as te
from tests.tables import table
from trueerror.data.response import Binary, Multiclass, Response
from trueerror.metrics.catalogue import METRICS

DATA = table(300)
W, EVENT, X = DATA.w.to_numpy(), DATA.event.to_numpy(), DATA[["x", "z"]]
RISK, CLASS = expit(0.6 * DATA.x.to_numpy() - 0.4).round(2), np.digitize(DATA.y, [2.7, 3.8])
CHANCES = softmax(np.outer(DATA.x.round(1), [-1, 0.2, 1]), axis=1)
FOLDS, LOGISTIC = te.CrossValidation(KFold(5)), te.linear("event ~ x + z", "binomial")
OF_LABELS = {
    "precision": sk.precision_score,
    "ppv": sk.precision_score,
    "recall": sk.recall_score,
    "sensitivity": sk.recall_score,
    "specificity": partial(sk.recall_score, pos_label=0),
    "npv": partial(sk.precision_score, pos_label=0),
    "f1": sk.f1_score,
    "f1_macro": partial(sk.f1_score, average="macro"),
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "accuracy": sk.accuracy_score,
}


def value(actual, predicted, metric, **options):
    return te.score(actual, predicted, metrics=metric, **options).headline.value


@pytest.mark.parametrize("weights", [None, W])
@pytest.mark.parametrize("name", OF_LABELS)
def test_metrics_of_labels(name, weights):
    oracle = partial(OF_LABELS[name], EVENT, sample_weight=weights)
    assert value(EVENT, RISK, name, weights=weights) == pytest.approx(oracle(RISK > 0.5))
    cut = te.metric(name, threshold=0.3)
    assert value(EVENT, RISK, cut, weights=weights) == pytest.approx(oracle(RISK >= 0.3))


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        *(
            (n, partial(getattr(sk, f"{n}_score"), average="macro"))
            for n in ("precision", "recall", "f1")
        ),
        ("balanced_accuracy", sk.balanced_accuracy_score),
        ("mcc", sk.matthews_corrcoef),
        ("f1_weighted", partial(sk.f1_score, average="weighted")),
    ],
)
def test_several_classes_get_the_macro_average(name, oracle):
    wanted = oracle(CLASS, CHANCES.argmax(axis=1), sample_weight=W)
    assert value(CLASS, CHANCES, name, weights=W) == pytest.approx(wanted)


@pytest.mark.parametrize("weights", [None, W])
@pytest.mark.parametrize(
    ("metric", "actual", "predicted", "oracle"),
    [
        ("average_precision", EVENT, RISK, sk.average_precision_score),
        ("average_precision", CLASS, CHANCES, sk.average_precision_score),
        ("mape", DATA.amount, RISK, sk.mean_absolute_percentage_error),
        ("rmsle", DATA.amount, RISK, sk.root_mean_squared_log_error),
        ("neg_median_absolute_error", DATA.amount, RISK, sk.median_absolute_error),
        (
            te.metric("pinball", quantile=0.9),
            DATA.y,
            DATA.x,
            partial(sk.mean_pinball_loss, alpha=0.9),
        ),
        (
            sk.make_scorer(sk.fbeta_score, beta=2),
            EVENT,
            1 * (RISK > 0.4),
            partial(sk.fbeta_score, beta=2),
        ),
        (sk.get_scorer("neg_log_loss"), EVENT, RISK, sk.log_loss),
        ("explained_variance", DATA.y, DATA.x, sk.explained_variance_score),
    ],
)
def test_values_equal_scikit_learns(metric, actual, predicted, oracle, weights):
    wanted = oracle(actual, predicted, sample_weight=weights)
    assert value(actual, predicted, metric, weights=weights) == pytest.approx(wanted)


def test_calibration_and_net_benefit_by_their_definitions():
    shift = sm.GLM(EVENT, np.ones(300), sm.families.Binomial(), offset=logit(RISK), var_weights=W)
    assert value(EVENT, RISK, "calibration_in_the_large", weights=W) == pytest.approx(
        shift.fit().params[0]
    )
    assert value(EVENT, RISK, "observed_expected", weights=W) == pytest.approx(
        W @ EVENT / (W @ RISK)
    )
    (_, alarms), (_, hits) = sk.confusion_matrix(EVENT, RISK >= 0.3) / 300
    assert value(EVENT, RISK, te.metric("net_benefit", threshold=0.3)) == pytest.approx(
        hits - alarms * 3 / 7
    )
    risk = expit(DATA.x.to_numpy())
    smooth = sm.nonparametric.lowess(
        EVENT, risk, it=0, delta=0.01 * np.ptp(risk), return_sorted=False
    )
    assert value(EVENT, risk, "ici") == pytest.approx(np.abs(smooth - risk).mean(), rel=1e-3)


def test_calibration_in_the_large_is_the_one_shown():
    for result in (te.score(EVENT, RISK / 2), te.assess(LOGISTIC, DATA)):
        assert "cal. in the large" in repr(result)
        assert "cal. intercept" not in repr(result)
        assert "calibration_intercept" in {each.metric for each in result.estimates}


@settings(max_examples=40, deadline=None)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["f1", "mcc", "balanced_accuracy", "npv", "average_precision", "auc", "mape",
                     "observed_expected", "calibration_in_the_large"]),
    st.booleans(),
)  # fmt: skip
def test_influence_is_the_derivative_by_a_rows_weight(seed, name, several):
    metric, row = METRICS[name], seed % 300
    y, scores = Binary("y", 1.0 * EVENT, (0, 1)), RISK
    if several and metric.multiclass:
        y, scores = Multiclass("y", 1.0 * CLASS, (0, 1, 2)), CHANCES
    elif name == "mape":
        y = Response("y", DATA.amount.to_numpy())
    p, nudge = y.predictions("probability", scores), 1e-4 * W * (np.arange(300) == row)
    slope = (metric.loss(y, p, W + nudge) - metric.loss(y, p, W - nudge)) / 2e-4
    assert metric.influence(y, p, W)[row] == pytest.approx(slope, rel=1e-3, abs=1e-8)


def test_hits_are_pooled_over_the_folds():
    labels = cross_val_predict(LogisticRegression(C=np.inf, tol=1e-10), X, EVENT, cv=KFold(5))
    found = te.estimate(LOGISTIC, DATA, method=FOLDS, metric="f1")
    assert found.value == pytest.approx(sk.f1_score(EVENT, labels))


def cost(actual, predicted):
    return 500.0 * ((actual == 1) & (predicted == 0)) + 50.0 * ((actual == 0) & (predicted == 1))


def test_a_cost_is_handed_the_models_own_labels():
    metric, model = te.metric(cost, needs="label"), FixedThresholdClassifier(LogisticRegression())
    over = {"threshold": [0.15, 0.4, 0.6]}
    points = te.curve(model, X, EVENT, over=over, method=FOLDS, metric=metric).points
    for point in points:
        labels = cross_val_predict(model.set_params(threshold=point.setting), X, EVENT, cv=KFold(5))
        assert point.value == pytest.approx(cost(EVENT, labels).mean())
    cut = te.metric(cost, needs="label", threshold=0.4)
    assert value(EVENT, RISK, cut) == pytest.approx(cost(EVENT, RISK >= 0.4).mean())


def test_a_bare_cost_on_labels_is_refused_probabilities():
    with pytest.raises(te.InputError, match=r"te\.metric"):
        te.estimate(LOGISTIC, DATA, metric=cost)


@pytest.mark.parametrize(
    "written",
    [
        cost,
        lambda actual, predicted: np.array([[0, 50], [500, 0]])[actual, predicted],
        lambda actual, predicted: np.where(actual == "yes", 500, 50) * (actual != predicted),
    ],
)
def test_a_cost_may_be_written_on_codes_or_on_names(written):
    actual, labels = np.where(EVENT, "yes", "no"), np.where(RISK > 0.4, "yes", "no")
    found = value(actual, labels, te.metric(written, needs="label"))
    assert found == pytest.approx(cost(EVENT, RISK > 0.4).mean())


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_the_baseline_is_the_best_constant_for_the_loss(quantile):
    def by_hand(actual, predicted):
        return np.maximum(quantile * (actual - predicted), (quantile - 1) * (actual - predicted))

    data = DATA.head(200).assign(y=lambda d: np.exp(d.y))
    others = (np.delete(data.y, row) for row in range(200))
    constants = [np.quantile(each, quantile, method="inverted_cdf") for each in others]
    wanted = sk.mean_pinball_loss(data.y, constants, alpha=quantile)
    for metric in (te.metric("pinball", quantile=quantile), by_hand):
        report = te.assess("y ~ x", data, metrics=metric, effort="quick")
        assert report.baseline == pytest.approx(wanted)
        assert "The best constant" in repr(report)


def test_the_baseline_of_a_cost_always_raises_the_alarm():
    report = te.assess(LOGISTIC, DATA, metrics=te.metric(cost, needs="label"), effort="quick")
    assert report.baseline == pytest.approx(50 * (1 - EVENT.mean()))


def test_a_recall_of_few_events_is_not_certain():
    found = te.score(np.arange(400) < 8, np.arange(400) < 12, metrics="recall").headline
    assert found.value == found.high == 1
    assert 0.6 < found.low < 0.75  # Wilson's for 8 of 8 is 0.68


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: te.estimate("event ~ x", DATA, metric="mape"), "is 0.*'mae'"),
        (lambda: te.estimate("x ~ z", DATA, metric="rmsle"), "Try 'rmse'"),
        (lambda: te.metric("recall", threshold=20), "between 0 and 1"),
        (lambda: te.metric("pinball", quantile=0), "between 0 and 1"),
        (lambda: te.metric("auc", threshold=0.2), "takes no threshold"),
        (lambda: te.metric("mae", quantile=0.2), "'pinball' does"),
        (lambda: te.metric("net_benefit"), "threshold=0.2"),
        (lambda: te.estimate("y ~ x", DATA, metric="f1"), "a classifier"),
        (lambda: te.estimate(te.linear("h ~ x", "binomial"), DATA, metric="recall"), "positive"),
        (
            lambda: te.estimate(te.linear("share ~ x", "binomial"), DATA, metric="f1"),
            "needs classes",
        ),
        (lambda: value(CLASS, CHANCES, te.metric("f1", threshold=0.3)), "more than two classes"),
        (lambda: value(EVENT, RISK, sk.cohen_kappa_score), r"te\.metric"),
        (lambda: value(EVENT, RISK, "recal"), "Did you mean 'recall'"),
    ],
)
def test_refusals_say_what_would_work(call, message):
    with pytest.raises(te.InputError, match=message):
        call()
