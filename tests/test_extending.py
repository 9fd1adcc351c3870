"""What the contributors' page says, done from outside the core."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_predict

import trueerror as te
from tests.tables import sample_of, table
from trueerror.methods.validation import Validation
from trueerror.metrics.catalogue import METRICS
from trueerror.metrics.metric import OfMeans
from trueerror.splits import draws

DATA = table(200)
X, LOGISTIC = DATA[["x", "z"]], te.linear("event ~ x + z", "binomial")
FOLDS = te.CrossValidation(KFold(5))
F1 = OfMeans(
    name="my_f1", label="F1", needs="label", direction="max", bounds=(0, 1), multiclass=False,
    terms=lambda y, p: [y.values * p.labels, y.values + p.labels],
    formula=lambda hits, either: 2 * hits / either,
)  # fmt: skip
BY_JACKKNIFE = te.metric(sk.f1_score, needs="label", greater_is_better=True, per_row=False)


class Halves(Validation):
    def label(self, sample):
        return "5 × 2-fold"

    def plans(self, sample):
        return [draws.shuffled_folds(sample, 2, repeat) for repeat in range(5)]


@pytest.fixture(params=["my_f1", BY_JACKKNIFE], ids=["formula", "function"])
def f1(request, monkeypatch):
    monkeypatch.setitem(METRICS, F1.name, F1)
    return request.param


def theirs(columns, strength=np.inf):
    model = LogisticRegression(C=strength, tol=1e-10)
    return sk.f1_score(DATA.event, cross_val_predict(model, DATA[columns], DATA.event, cv=KFold(5)))


def test_a_new_metric_serves_every_verb(f1):
    wanted, options = theirs(["x", "z"]), {"method": FOLDS, "metric": f1}
    assert te.estimate(LOGISTIC, DATA, **options).value == pytest.approx(wanted)
    report = te.assess(
        LOGISTIC, DATA, metrics=f1, methods=[FOLDS, te.Bootstrap("optimism", 20)], effort="quick"
    )
    assert report.estimates[1].value == pytest.approx(wanted)
    assert report.headline.low < wanted < report.headline.high
    compared = te.compare(
        {"noise": te.linear("event ~ w", "binomial"), "real": LOGISTIC}, DATA, **options
    )
    assert compared.best == "real"
    assert compared.candidates[1].difference == pytest.approx(theirs(["w"]) - wanted)
    assert compared.candidates[1].difference_low < compared.candidates[1].difference
    points = te.curve(
        LogisticRegression(tol=1e-10), X, DATA.event, over={"C": [0.01, 9]}, **options
    ).points
    assert [p.value for p in points] == pytest.approx([theirs(["x", "z"], c) for c in (0.01, 9)])


def test_a_new_metric_has_the_interval_of_a_bootstrap(f1):
    data = table(2000)
    y, labels = data.event.to_numpy(), (data.x > 0).astype(int).to_numpy()
    scores = te.score(y, {"x": labels, "z": (data.z < 0).astype(int)}, metrics=f1, weights=data.w)
    assert scores.headline.value == pytest.approx(sk.f1_score(y, labels, sample_weight=data.w))
    weights = np.random.default_rng(0).poisson(1, (2000, 2000)) * data.w.to_numpy()
    error = np.std(2 * weights @ (y * labels) / (weights @ (y + labels)))
    # Forty blocks give a standard error to about 11%.
    slack = 0.05 if f1 == "my_f1" else 0.35
    assert scores.headline.high - scores.headline.low == pytest.approx(3.92 * error, rel=slack)
    assert scores.differences[0].low < scores.differences[0].value < scores.differences[0].high


def test_a_profit_is_maximised():
    def profit(actual, predicted):
        return predicted * np.where(actual == 1, 2.0, -3.0)

    models = {"noise": te.linear("event ~ w", "binomial"), "real": LOGISTIC}
    found = te.compare(
        models, DATA, metric=te.metric(profit, needs="label", greater_is_better=True)
    )
    assert found.best == "real"
    assert found.headline.value > found.candidates[1].value


def test_a_function_of_sets_must_take_weights_that_it_is_given():
    worst = te.metric(partial(sk.max_error), needs="number", per_row=False)
    assert te.score(DATA.y, DATA.x, metrics=worst).headline.value == sk.max_error(DATA.y, DATA.x)
    with pytest.raises(te.InputError, match="must take sample_weight"):
        te.score(DATA.y, DATA.x, metrics=worst, weights=DATA.w)


def test_a_new_method_serves_every_verb():
    def wanted(columns):
        plans = Halves().plans(sample_of("y ~ x", DATA))
        splits = (PredefinedSplit(plan.split) for plan in plans)
        each = (cross_val_predict(LinearRegression(), columns, DATA.y, cv=cv) for cv in splits)
        return np.mean([sk.mean_squared_error(DATA.y, predicted) for predicted in each])

    both, powers = wanted(X), [wanted(np.vander(DATA.x, d + 1)) for d in (1, 2)]
    assert te.estimate("y ~ x + z", DATA, method=Halves()).value == pytest.approx(both)
    beside = te.assess("y ~ x + z", DATA, methods=Halves(), metrics="mse").estimates[1]
    assert (beside.method, beside.value) == ("5 × 2-fold", pytest.approx(both))
    compared = te.compare(["y ~ x + z", "y ~ x"], DATA, method=Halves())
    assert [c.value for c in compared.candidates] == pytest.approx([both, powers[0]])
    curve = te.curve("y ~ poly(x, {d})", DATA, over={"d": [1, 2]}, method=Halves())
    assert [point.value for point in curve.points] == pytest.approx(powers)
