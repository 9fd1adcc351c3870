"""Prediction intervals, importance and many metrics, beside the tools that users now have.

Run `python -m benchmarks.errors`. The first peer needs `pip install mapie`.
"""

import numpy as np
from mapie.regression import CrossConformalRegressor
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict, cross_validate
from sklearn.naive_bayes import GaussianNB

import trueerror as te
from benchmarks.race import HEADER, race

EIGHT = ["accuracy", "precision", "recall", "f1", "balanced_accuracy", "matthews_corrcoef"]
EIGHT += ["roc_auc", "neg_brier_score"]


def drawn(rows, columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    return x, x @ np.linspace(0.3, 1, columns) + random.normal(size=rows)


def intervals():
    x, y = drawn(3000, 20)
    (x, new), y = np.vsplit(x, [2000]), y[:2000]

    def by_mapie():
        model = CrossConformalRegressor(LinearRegression(), 0.9, method="plus", cv=LeaveOneOut())
        return model.fit_conformalize(x, y).predict_interval(new)[1][:, :, 0].T.ravel()

    race(
        "Jackknife+ for 1,000 new rows, 2,000 × 20",
        lambda: np.ravel(te.fit(te.linear(), x, y).predict_interval(new)),
        {"MAPIE": by_mapie},
        tolerance=1e-7,
    )


def importance():
    x, y = drawn(20_000, 30)

    def by_loop():
        def error(columns):
            return mean_squared_error(y, cross_val_predict(LinearRegression(), columns, y, cv=10))

        return np.array([error(np.delete(x, k, axis=1)) for k in range(30)]) - error(x)

    def ours():
        return (
            te.importance(te.linear(), x, y)
            .table()
            .set_index("term")
            .value[[f"x{k}" for k in range(30)]]
        )

    # The loop's 10-fold is a noisy stand-in for leave-one-out, which it could not afford.
    race("`importance`, 20,000 × 30", ours, {"scikit-learn loop, 10-fold": (by_loop, 0.02)})


def metrics():
    x, signal = drawn(1000, 10)
    y, folds = 1 * (np.random.default_rng(1).random(1000) < expit(signal)), KFold(10)

    def ours():
        found = te.compare(
            [GaussianNB(), te.linear("~ 1", "binomial")],
            x,
            y,
            metrics=EIGHT,
            method=te.CrossValidation(folds),
        )
        best = found.candidates[0]
        return [best.value, *(each.value for each in best.others.values())]

    def in_assess():
        report = te.assess(GaussianNB(), x, y, metrics=EIGHT, methods=te.Training(), effort="quick")
        return [each.value for each in report.estimates if each.method == report.headline.method]

    def theirs():
        found = cross_validate(GaussianNB(), x, y, cv=folds, scoring=EIGHT)
        return [abs(found[f"test_{name}"].mean()) for name in EIGHT]

    # Ours pools the hits over the folds, where scikit-learn averages the folds' ratios.
    race(
        "Eight metrics of naive Bayes in `compare`, 1,000 × 10",
        ours,
        {"cross_validate": theirs},
        0.01,
    )
    race("The same in `assess`, on its own folds", in_assess, {"cross_validate": theirs}, 0.03)


if __name__ == "__main__":
    print(HEADER)
    for job in (intervals, importance, metrics):
        job()
