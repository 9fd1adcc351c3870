"""Metrics, with weights, ties and several classes, against scikit-learn and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, softmax
from sklearn import metrics as sk

import trueerror as te
from tests.tables import loo, table
from trueerror.data.response import Binary, Multiclass, Response
from trueerror.metrics.catalogue import AUC, METRICS
from trueerror.metrics.choice import find_metric
from trueerror.models.families import FAMILIES

DATA = table(200)
W, EVENT = DATA.w.to_numpy(), DATA.event.to_numpy(float)
TIED = expit(DATA.x.round(0).to_numpy())
CLASS = np.digitize(DATA.y, [2.7, 3.8]).astype(float)
CHANCES = softmax(np.outer(DATA.x.round(0), [-1, 0.2, 1]), axis=1)
TWO, THREE = Binary("y", EVENT, (0, 1)), Multiclass("y", CLASS, (0, 1, 2))
AMOUNT = Response("y", DATA.amount.to_numpy())


def predicted(target, scores):
    return target.predictions("probability" if target.classes else "number", scores)


def calibration(target, scores):
    parts = (METRICS[f"calibration_{part}"] for part in ("intercept", "slope"))
    return [part.value(target, predicted(target, scores), W) for part in parts]


def of_labels(function):
    def scored(y, chances, **options):
        return function(y, chances.argmax(axis=1) if chances.ndim > 1 else chances > 0.5, **options)

    return scored


ROW_CASES = [
    ("mse", AMOUNT, TIED, sk.mean_squared_error),
    ("rmse", AMOUNT, TIED, sk.root_mean_squared_error),
    ("mae", AMOUNT, TIED, sk.mean_absolute_error),
    ("deviance", FAMILIES["gamma"].response("y", AMOUNT.values), TIED, sk.mean_gamma_deviance),
    ("deviance", FAMILIES["poisson"].response("y", 3 * EVENT), TIED, sk.mean_poisson_deviance),
    *(
        (name, *case, oracle)
        for case in [(TWO, TIED), (TWO, TIED.round()), (THREE, CHANCES)]
        for name, oracle in [
            ("brier", sk.brier_score_loss),
            ("log_loss", sk.log_loss),
            ("error_rate", of_labels(sk.zero_one_loss)),
            ("accuracy", of_labels(sk.accuracy_score)),
        ]
    ),
]


@pytest.mark.parametrize(("name", "target", "scores", "oracle"), ROW_CASES)
def test_row_losses(name, target, scores, oracle):
    found = METRICS[name].value(target, predicted(target, scores), W)
    assert found == pytest.approx(oracle(target.values, scores, sample_weight=W), rel=1e-12)


@pytest.mark.parametrize(("name", "target", "scores", "oracle"), ROW_CASES)
def test_no_information_scores_all_pairs(name, target, scores, oracle):
    metric, (left, right) = METRICS[name], np.indices((40, 40)).reshape(2, -1)
    found = metric.no_information(target.take(slice(40)), predicted(target, scores[:40]), W[:40])
    wanted = oracle(target.values[left], scores[right], sample_weight=W[left] * W[right])
    assert metric.value_of(found) == pytest.approx(wanted, rel=1e-12)


@pytest.mark.parametrize(
    ("target", "sets"),
    [
        (TWO, [TIED, expit(DATA.z.to_numpy()), TIED.round(), np.full(200, 0.3)]),
        (THREE, [CHANCES, CHANCES[::-1]]),
    ],
)
def test_auc(target, sets):
    y = target.values

    def oracle(scores, weights):
        columns = scores.T if target.multiclass else [1 - scores, scores]
        each = [sk.roc_auc_score(y == c, s, sample_weight=weights) for c, s in enumerate(columns)]
        return np.mean(each if target.multiclass else each[1])

    predictions = predicted(target, np.array(sets))
    counts = np.random.default_rng(0).poisson(1, (len(sets), 200)) * W
    wanted = [list(map(oracle, sets, weights)) for weights in (counts, [W] * len(sets))]
    np.testing.assert_allclose(
        [AUC.value(target, predictions, weights) for weights in (counts, W)], wanted, rtol=1e-12
    )


@pytest.mark.parametrize("seed", range(5))
def test_auc_among_chosen_pairs_counts_just_those(seed):
    together, apart = np.random.default_rng(seed).integers(4, size=(2, 200))
    counted = (together[:, None] == together) & (apart[:, None] != apart)
    masses = np.outer(W * EVENT, W * (1 - EVENT)) * counted
    wanted = np.average((1 + np.sign(TIED[:, None] - TIED)) / 2, weights=masses)
    assert AUC.among(TWO, predicted(TWO, TIED), W, together, apart) == pytest.approx(wanted)


def test_auc_influence_is_delongs_placements():
    wins = (1 + np.sign(TIED[EVENT == 1, None] - TIED[EVENT == 0])) / 2
    shares = -AUC.influence(TWO, predicted(TWO, TIED), np.ones(200))
    for label in (0, 1):
        placements = wins.mean(axis=label)
        wanted = (placements - wins.mean()) / len(placements)
        np.testing.assert_allclose(shares[label == EVENT], wanted, atol=1e-15)


@pytest.mark.parametrize(("level", "tilt"), [(0, 1), (3, 1), (0, 4), (0, 9), (1, 0.01), (-2, -2)])
def test_logistic_calibration(level, tilt):
    chances = expit(level + tilt * DATA.x.to_numpy())
    line = sm.GLM(EVENT, sm.add_constant(logit(chances)), sm.families.Binomial(), var_weights=W)
    found = calibration(TWO, chances)
    np.testing.assert_allclose(found, line.fit(tol=1e-12).params, rtol=1e-7)


def test_straight_calibration():
    y, far = DATA.y.to_numpy(), DATA.far.to_numpy()
    found = calibration(Response("y", y), far)
    np.testing.assert_allclose(found, np.polyfit(far, y, 1, w=W**0.5)[::-1])


@pytest.mark.parametrize("chances", [np.full(200, 0.3), 0.2 + 0.6 * EVENT])
def test_calibration_of_flat_or_separating_predictions_is_undefined(chances):
    assert np.isnan(calibration(TWO, chances)).all()


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("neg_mean_squared_error", "mse"),
        ("neg_log_loss", "log_loss"),
        ("neg_brier_score", "brier"),
        ("roc_auc", "auc"),
        (sk.mean_absolute_error, "mae"),
    ],
)
def test_names_of_scorers(theirs, ours):
    assert find_metric(theirs) is METRICS[ours]


def test_two_lambdas_keep_their_own_values():
    losses = [lambda y, p: np.abs(y - p), lambda y, p: (y - p) ** 2]
    report = te.assess("y ~ x", DATA, metrics=losses, methods=te.LeaveOneOut())
    found = [each.value for each in report.estimates if each.method == "leave-one-out"]
    assert found == pytest.approx([loo("y ~ x", DATA, metric=m).value for m in ("mae", "mse")])


@pytest.mark.parametrize("loss", [lambda y, p: np.mean(y - p), lambda y, p: y * np.nan])
def test_a_users_loss_must_give_a_number_a_row(loss):
    with pytest.raises(te.InputError, match="one finite loss for each row"):
        loo("y ~ x", DATA, metric=loss)
