"""The four bootstraps against a plain loop over the same resamples."""

from functools import cache

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression

import trueerror as te
from tests.tables import cautions, sample_of, table
from trueerror.splits.draws import resamples

DATA, COUNT = table(50), 12
X, W = DATA[["x", "z", "far"]].to_numpy() - [0, 0, 1000], DATA.w.to_numpy()
LOSSES = {
    "mse": lambda y, p: (y - p) ** 2,
    "brier": lambda y, p: (y - p) ** 2,
    "mae": lambda y, p: np.abs(y - p),
    "log_loss": lambda y, p: -np.log(np.where(y, p, 1 - p)),
    "error_rate": lambda y, p: 1.0 * (y != (p > 0.5)),
}
KINDS = ["optimism", "out_of_bag", "632", "632+"]


def model_of(target):
    return te.linear(f"{target} ~ x + z + far", "binomial" if target == "event" else "gaussian")


@cache
def fits(target, group):
    """The counts of each resample, its fit's predictions, and the full fit's."""

    def predictions(counts):
        if target != "event":
            return LinearRegression().fit(X, DATA[target], counts * W).predict(X)
        model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
        return model.fit(X, DATA.event, counts * W).predict_proba(X)[:, 1]

    (plan,) = resamples(sample_of(model_of(target), DATA, group=group), COUNT)
    return plan.drawn, [predictions(counts) for counts in plan.drawn], predictions(1)


def kinds(training, optimism, out_of_bag, unrelated):
    capped = min(out_of_bag, unrelated)
    overfits = out_of_bag > training and unrelated > training
    rate = (capped - training) / (unrelated - training) if overfits else 0
    plain = 0.368 * training + 0.632 * out_of_bag
    plus = plain + (capped - training) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
    return np.array([training + optimism, out_of_bag, plain, plus])


def looped(loss, y, drawn, predictions, full):
    losses = np.array([loss(y, each) for each in predictions])
    optimism = np.mean(
        [
            np.average(each, weights=W) - np.average(each, weights=W * counts)
            for each, counts in zip(losses, drawn, strict=True)
        ]
    )
    rows = np.flatnonzero((drawn == 0).any(axis=0))
    left_out = [losses[drawn[:, row] == 0, row].mean() for row in rows]
    return kinds(
        np.average(loss(y, full), weights=W),
        optimism,
        np.average(left_out, weights=W[rows]),
        np.average(loss(y[:, None], full), weights=np.outer(W, W)),
    )


def ours(target, metric, group=None):
    options = {"metric": metric, "weights": "w", "group": group}
    methods = (te.Bootstrap(kind, COUNT) for kind in KINDS)
    return [te.estimate(model_of(target), DATA, method=m, **options).value for m in methods]


@pytest.mark.parametrize("group", [None, "unit"])
@pytest.mark.parametrize(
    ("target", "metric"),
    [
        ("y", "mse"),
        ("y", "mae"),
        ("exposure", "mse"),  # noise, where the clamps act
        ("event", "brier"),
        ("event", "log_loss"),
        ("event", "error_rate"),
    ],
)
def test_losses(target, metric, group):
    wanted = looped(LOSSES[metric], DATA[target].to_numpy(), *fits(target, group))
    np.testing.assert_allclose(ours(target, metric, group), wanted, rtol=1e-7)


def test_rmse_and_r2_transform_the_pooled_loss():
    y, (drawn, *predicted) = DATA.y.to_numpy(), fits("y", None)
    *means, mean = (np.full(50, np.average(y, weights=W * counts)) for counts in [*drawn, 1])
    error, baseline = (looped(LOSSES["mse"], y, drawn, *p) for p in (predicted, (means, mean)))
    np.testing.assert_allclose(ours("y", "rmse"), error**0.5)
    np.testing.assert_allclose(ours("y", "r2"), 1 - error / baseline)


def test_auc():
    def loss(predictions, counts):
        return 1 - sk.roc_auc_score(DATA.event, predictions, sample_weight=W * counts)

    drawn, predictions, full = fits("event", None)
    pairs = list(zip(predictions, drawn, strict=True))
    optimism = np.mean([loss(each, 1) - loss(each, counts) for each, counts in pairs])
    out_of_bag = np.mean([loss(each, counts == 0) for each, counts in pairs])
    np.testing.assert_allclose(
        ours("event", "auc"), 1 - kinds(loss(full, 1), optimism, out_of_bag, 0.5)
    )


def test_rows_that_were_never_left_out_are_counted():
    (plan,) = resamples(sample_of("y ~ x", DATA), 2)
    found = te.estimate("y ~ x", DATA, method=te.Bootstrap("out_of_bag", 2))
    assert cautions(found)["never_left_out"].message.startswith(f"{plan.drawn.all(0).sum()} rows")


def test_resamples_that_cannot_be_fitted_are_counted_and_too_many_is_an_error():
    (plan,) = resamples(sample_of("y ~ x + z", DATA[:6]), 200)
    short = (np.count_nonzero(plan.drawn, axis=1) < 3).sum()
    found = te.estimate("y ~ x + z", DATA[:6], method=te.Bootstrap())
    assert f" {short} of the 200 fits" in cautions(found)["unfitted"].message
    with pytest.raises(te.FitError, match=r"More than 10%.*Too few rows"):
        te.estimate("y ~ x + z + w", DATA[:5], method=te.Bootstrap())
