"""Each job beside its fastest peers, through the public verbs, with validation included.

Run `python -m benchmarks.speed [job ...]`. The R peers need Rscript with rms and boot.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from mlxtend.evaluate import bootstrap_point632_score
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
    learning_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from benchmarks import peers
from benchmarks.race import HEADER, in_r, race
from trueerror.splits import draws
from trueerror.splits.shuffles import shuffles
from trueerror.studies.setup import engine_for, source_of

TEN_FOLD, EACH_ROW = te.CrossValidation(10), te.LeaveOneOut()


def made(rows, columns, events=False):
    """Correlated predictors on different scales, a quarter of which matter."""
    rng = np.random.default_rng(rows + columns)
    z = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    signal = z[:, ::4] @ rng.normal(size=len(z[0, ::4])) / len(z[0, ::4]) ** 0.5
    y = rng.binomial(1, expit(signal)) if events else signal + rng.normal(size=rows)
    z *= rng.uniform(0.5, 5, columns)
    z += rng.normal(0, 5, columns)
    return z, y.astype(float)


def frame(x, y):
    """Column by column, as a file's reader leaves it."""
    return pd.DataFrame(
        {**{f"x{k}": x[:, k].copy() for k in range(x.shape[1])}, "y": y}, copy=False
    )


def sample_of(x, y, model=None):
    return engine_for(model or te.linear(ridge=1), source_of(x, y, {})).sample


def folds_of(x, y, model=None):
    """The shuffled folds that trueerror will draw, so that peers can use the same."""
    return draws.shuffled_folds(sample_of(x, y, model), 10).split


def resamples_of(x, y, count):
    batches = draws.resamples(sample_of(x, y), count)
    return [batch.train(k) for batch in batches for k in range(batch.size)]


def estimated(model, *data, **keywords):
    return lambda: te.estimate(model, *data, **keywords).value


def r_peers(named):
    return named if shutil.which("Rscript") else {}


def least_squares(rows, columns, interfaces):
    x, y = made(rows, columns)
    folds, table, size = folds_of(x, y), frame(x, y), f"{rows:,} × {columns}"
    inputs = {
        "arrays": (te.linear(), x, y),
        "pandas": ("y ~ .", table),
        "polars": ("y ~ .", pl.from_pandas(table)),
        "LinearRegression": (LinearRegression(), x, y),
    }
    floor = {"one XᵀX": lambda: peers.one_gram(x)} if rows > 1000 else {}
    for k, interface in enumerate(interfaces):
        rivals = {"cvmatrix": lambda: peers.by_cvmatrix(x, y, folds)}
        if not k:
            rivals |= {
                "scikit-learn": lambda: peers.cross_validated(LinearRegression(), x, y, folds),
                **floor,
            }
        race(
            f"10-fold, {size}, {interface}", estimated(*inputs[interface], method=TEN_FOLD), rivals
        )
    for k, interface in enumerate(interfaces):
        rivals = {"RidgeCV": lambda: peers.by_ridge_cv(x, y)}
        if not k:
            rivals |= {"statsmodels": lambda: peers.press(x, y), **floor}
        race(
            f"Leave-one-out, {size}, {interface}",
            estimated(*inputs[interface], method=EACH_ROW),
            rivals,
        )


def large(folder):
    least_squares(200_000, 50, ["arrays", "pandas", "polars", "LinearRegression"])


def tall(folder):
    least_squares(2_000_000, 30, ["arrays", "pandas"])


def small(folder):
    least_squares(400, 10, ["arrays", "pandas"])
    least_squares(100, 5, ["arrays", "polars"])
    x, y = made(100, 5)
    mlxtend = {"scoring_func": mean_squared_error, "method": "oob", "random_seed": 0}
    boot = (
        "b <- boot(d, function(d, i) "
        "{e <- (d$y - predict(lm(y ~ ., d[i, ]), d))^2; mean(e) - mean(e[i])}, 200)"
    )
    race(
        "200 bootstraps, out of bag, 100 × 5",
        estimated(te.linear(), x, y, method=te.Bootstrap("out_of_bag")),
        {
            "mlxtend": (
                lambda: bootstrap_point632_score(LinearRegression(), x, y, **mlxtend).mean(),
                0.05,
            )
        },
    )
    race(
        "200 bootstraps, optimism, 100 × 5",
        estimated(te.linear(), x, y, method=te.Bootstrap("optimism")),
        r_peers(
            {
                "R boot": (
                    in_r(
                        frame(x, y),
                        "library(boot)",
                        boot,
                        "mean(resid(lm(y ~ ., d))^2) + mean(b$t)",
                        folder,
                    ),
                    0.05,
                )
            }
        ),
    )
    race(
        "Criteria, 100 × 5",
        lambda: te.criteria(te.linear(), x, y).aic,
        {"statsmodels": lambda: peers.aic(x, y)},
    )
    race(
        "Fit and predict, 100 × 5",
        lambda: te.fit(te.linear(), x, y).predict(x),
        {"scikit-learn": lambda: LinearRegression().fit(x, y).predict(x)},
    )


def wide(folder):
    x, y = made(300, 2000)
    folds, scaled = folds_of(x, y), make_pipeline(StandardScaler(), Ridge(100))
    for name, data in {"arrays": (x, y), "pandas": (pd.DataFrame(x), y)}.items():
        race(
            f"Ridge, 10-fold, 300 × 2,000, {name}",
            estimated(te.linear(ridge=100), *data, method=TEN_FOLD),
            {"scikit-learn": lambda data=data: peers.cross_validated(scaled, *data, folds)},
        )
    race(
        "Ridge, leave-one-out, 300 × 2,000",
        estimated(te.linear(ridge=100), x, y, method=EACH_ROW),
        {"scikit-learn": lambda: peers.cross_validated(scaled, x, y, np.arange(300))},
    )
    race(
        "The same, unscaled",
        estimated(Ridge(100), x, y, method=EACH_ROW),
        {"RidgeCV": lambda: peers.by_ridge_cv(x, y, 100)},
    )


def levels(folder):
    x, y = made(50_000, 5)
    codes = np.random.default_rng(0).integers(500, size=len(y))
    y += np.sin(codes)
    table, folds = frame(x, y).assign(g=[f"g{code}" for code in codes]), folds_of(x, y)

    def sparse():
        from scipy.sparse import hstack

        design = hstack(
            [StandardScaler().fit_transform(x), OneHotEncoder().fit_transform(table[["g"]])], "csr"
        )
        return peers.cross_validated(LinearRegression(), design, y, folds)

    def dense():
        return np.hstack([x, pd.get_dummies(table.g, drop_first=True, dtype=float)])

    rivals = {
        "scikit-learn, sparse": (sparse, 1e-4),
        "cvmatrix": lambda: peers.by_cvmatrix(dense(), y, folds),
    }
    race("10-fold, 50,000 rows, 500 levels", estimated("y ~ .", table, method=TEN_FOLD), rivals)
    race(
        "Leave-one-out, the same",
        estimated("y ~ .", table, method=EACH_ROW),
        {"RidgeCV": lambda: peers.by_ridge_cv(dense(), y)},
    )


def glms(folder):
    x, y = made(5000, 20, events=True)
    model, method, rows = (
        te.linear(family="binomial"),
        te.Bootstrap("optimism"),
        resamples_of(x, y, 200),
    )
    loop = {
        "scikit-learn loop": (lambda: peers.optimism_corrected(peers.logistic, x, y, rows), 1e-4)
    }
    race("200 logistic bootstraps, 5,000 × 20", estimated(model, x, y, method=method), loop)

    def clinical():
        metrics = ["brier", "auc", "calibration_slope", "calibration_intercept"]
        report = te.assess(model, x, y, metrics=metrics, methods=method)
        return [e.value for e in report.estimates if e.method == "optimism bootstrap"]

    work = "v <- validate(lrm(y ~ ., d, x = TRUE, y = TRUE), B = 200)"
    answer = "c(v['B', 5], v['Dxy', 5] / 2 + 0.5, v['Slope', 5])"
    race(
        "The same in `assess`, with AUC and calibration",
        clinical,
        r_peers({"R rms": (in_r(frame(x, y), "library(rms)", work, answer, folder), 0.02)}),
    )
    folds, exact = folds_of(x, y, model), LogisticRegression(C=np.inf, solver="newton-cholesky")

    def predicted():
        return np.mean(
            (
                y
                - cross_val_predict(exact, x, y, cv=PredefinedSplit(folds), method="predict_proba")[
                    :, 1
                ]
            )
            ** 2
        )

    for name, given in {"te.linear": model, "LogisticRegression": exact}.items():
        race(
            f"Logistic, 10-fold, 5,000 × 20, {name}",
            estimated(given, x, y, method=TEN_FOLD),
            {"scikit-learn": (predicted, 1e-4)},
        )
    x, y = made(100_000, 30)
    counts = np.random.default_rng(0).poisson(np.exp(y / 4)).astype(float)
    folds, poisson = folds_of(x, counts), PoissonRegressor(alpha=0, solver="newton-cholesky")
    race(
        "Poisson, 10-fold, 100,000 × 30",
        estimated(te.linear(family="poisson"), x, counts, method=TEN_FOLD),
        {"scikit-learn": (lambda: peers.cross_validated(poisson, x, counts, folds), 1e-4)},
    )


def refitted(folder):
    for name, model, rows, splits in [
        ("a small tree", DecisionTreeRegressor(max_depth=3, random_state=0), 500, 50),
        ("a forest", RandomForestRegressor(30, random_state=0), 1000, 10),
    ]:
        x, y = made(rows, 10)
        cv = KFold(splits, shuffle=True, random_state=0)
        race(
            f"{splits} fits of {name}, {rows:,} × 10",
            estimated(model, x, y, method=te.CrossValidation(cv)),
            {
                "cross_validate": lambda model=model, x=x, y=y, cv=cv: (
                    -cross_validate(model, x, y, cv=cv, scoring="neg_mean_squared_error")[
                        "test_score"
                    ].mean()
                )
            },
        )


def selection(folder):
    x, y = made(1000, 20)
    method, rows = te.Bootstrap("optimism"), resamples_of(x, y, 200)
    work = (
        "v <- validate({}(y ~ ., d, x = TRUE, y = TRUE), B = 200, bw = TRUE, type = 'individual')"
    )
    race(
        "Backward selection in 200 bootstraps, 1,000 × 20",
        estimated(te.stepwise(te.linear()), x, y, method=method),
        {
            "statsmodels loop": lambda: peers.optimism_corrected(peers.backward, x, y, rows),
            **r_peers(
                {
                    "R rms": (
                        in_r(
                            frame(x, y), "library(rms)", work.format("ols"), "v['MSE', 5]", folder
                        ),
                        0.02,
                    )
                }
            ),
        },
    )
    x, y = made(1000, 20, events=True)
    race(
        "The same, logistic",
        estimated(te.stepwise(te.linear(family="binomial")), x, y, method=method),
        r_peers(
            {
                "R rms": (
                    in_r(frame(x, y), "library(rms)", work.format("lrm"), "v['B', 5]", folder),
                    0.02,
                )
            }
        ),
    )
    x, y = made(2000, 50)
    search, folds = GridSearchCV(Ridge(), {"alpha": np.logspace(-2, 4, 30)}), folds_of(x, y)
    race(
        "Ridge tuned over 30 penalties in 10-fold, 2,000 × 50",
        estimated(search, x, y, method=TEN_FOLD),
        {"scikit-learn": lambda: peers.cross_validated(search, x, y, folds)},
    )
    x, y = made(100, 50)
    sample = sample_of(x, y)
    orders = shuffles(sample, 1000, sample.settings.random("shuffles"))
    race(
        "Audit of screening, 1,000 shuffles, 100 × 50",
        lambda: te.audit(te.screen(te.linear()), x, y, shuffles=1000).shuffled["r2"].mean(),
        {"statsmodels loop": lambda: peers.screened_noise(x, y, orders)},
    )


def studies(folder):
    x, y = made(20_000, 10)
    table, folds = frame(x, y), folds_of(x, y)

    def by_degree():
        models = (
            make_pipeline(StandardScaler(), PolynomialFeatures(k), LinearRegression())
            for k in range(1, 9)
        )
        return [peers.cross_validated(model, x[:, :1], y, folds) for model in models]

    race(
        "Curve over 8 degrees, 10-fold, 20,000 rows",
        lambda: [
            p.value
            for p in te.curve(
                "y ~ poly(x0, {k})", table, over={"k": range(1, 9)}, method=TEN_FOLD
            ).points
        ],
        {"scikit-learn": by_degree},
    )
    formulas = {k: "y ~ " + " + ".join(table.columns[:k]) for k in (2, 5, 10)}
    race(
        "Compare 3 models, the same rows",
        lambda: sorted(c.value for c in te.compare(formulas, table).candidates),
        {"RidgeCV, no intervals": lambda: sorted(peers.by_ridge_cv(x[:, :k], y) for k in formulas)},
    )
    sizes, scoring = [500, 2000, 8000, 18_000], "neg_mean_squared_error"
    race(
        "Learning curve, 4 sizes, the same rows",
        lambda: te.learning_curve(te.linear(), x, y, sizes=sizes).values,
        {
            "scikit-learn": (
                lambda: (
                    -learning_curve(
                        LinearRegression(), x, y, train_sizes=sizes, cv=10, scoring=scoring
                    )[2].mean(axis=1)
                ),
                0.03,
            )
        },
    )
    x, y = made(2000, 10)
    steps = TimeSeriesSplit(1000, test_size=1)
    race(
        "Forward, 1,000 steps, 2,000 × 10",
        estimated(te.linear(), x, y, time=np.arange(2000)),
        {
            "scikit-learn": lambda: (
                -cross_validate(LinearRegression(), x, y, cv=steps, scoring=scoring)[
                    "test_score"
                ].mean()
            )
        },
    )
    groups = np.arange(2000) % 200
    race(
        "Leave one of 200 groups out, the same rows",
        estimated(te.linear(), x, y, group=groups),
        {"cvmatrix": lambda: peers.by_cvmatrix(x, y, groups)},
    )


JOBS = (large, small, tall, wide, levels, glms, refitted, selection, studies)

if __name__ == "__main__":
    print(HEADER)
    with tempfile.TemporaryDirectory() as scratch:
        for job in JOBS:
            if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
                job(Path(scratch))
