"""The floor of least squares, and whole jobs beside the tools that users now have for them.

Run `python -m benchmarks.speed [job ...]`. The R peers need Rscript with rms, boot and leaps.
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from mlxtend.evaluate import bootstrap_point632_score
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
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
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import trueerror as te
from benchmarks import peers
from benchmarks.race import HEADER, in_r, race
from trueerror.splits import draws
from trueerror.splits.shuffles import shuffles
from trueerror.studies.setup import engine_for, source_of

TEN_FOLD, EACH_ROW = te.CrossValidation(10), te.LeaveOneOut()
SQUARED = "neg_mean_squared_error"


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


def floor(folder):
    for rows, columns in (200_000, 50), (2_000_000, 30):
        x, y = made(rows, columns)
        folds, size = folds_of(x, y), f"{rows:,} × {columns}"
        gram = {"one XᵀX": partial(peers.one_gram, x)}
        rivals = {
            "cvmatrix": partial(peers.folds_by_cvmatrix, x, y, folds),
            "scikit-learn": partial(peers.cross_validated, LinearRegression(), x, y, folds),
        }
        race(f"10-fold, {size}", estimated(te.linear(), x, y, method=TEN_FOLD), gram | rivals)
        rivals = {
            "RidgeCV": partial(peers.by_ridge_cv, x, y),
            "statsmodels": partial(peers.press, x, y),
        }
        race(f"Leave-one-out, {size}", estimated(te.linear(), x, y), gram | rivals)


def bootstraps(folder):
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


def ridges(folder):
    for rows, columns, count in (2000, 50, 30), (300, 2000, 10):
        x, y = made(rows, columns)
        search = GridSearchCV(Ridge(), {"alpha": np.logspace(0, 6, count)})
        race(
            f"Ridge tuned over {count} penalties in 10-fold, {rows:,} × {columns:,}",
            estimated(search, x, y, method=TEN_FOLD),
            {"scikit-learn": partial(peers.cross_validated, search, x, y, folds_of(x, y))},
        )
    race(
        "Unscaled ridge, leave-one-out, 300 × 2,000",
        estimated(Ridge(100), x, y, method=EACH_ROW),
        {"RidgeCV": lambda: peers.by_ridge_cv(x, y, 100)},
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
                    -cross_validate(model, x, y, cv=cv, scoring=SQUARED)["test_score"].mean()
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
            "statsmodels loop": lambda: peers.optimism_corrected(peers.stepwise, x, y, rows),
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
    x, y = made(1000, 20)
    subsets = (
        "s <- summary(regsubsets(y ~ ., d[i, ], nvmax = 20)); k <- s$which[which.min(s$bic), ]"
    )
    work = f"""X <- model.matrix(y ~ ., d); e <- d$y
        for (f in 0:9) {{i <- c({",".join(map(str, folds_of(x, y)))}) != f; {subsets}
        e[!i] <- d$y[!i] - X[!i, k] %*% lm.fit(X[i, k], d$y[i])$coefficients}}"""
    race(
        "Best subset in 10-fold, 1,000 × 20",
        estimated(te.best_subset(te.linear()), x, y, method=TEN_FOLD),
        r_peers({"R leaps": in_r(frame(x, y), "library(leaps)", work, "mean(e^2)", folder)}),
    )
    ridges = [te.linear(ridge=penalty) for penalty in (1, 30, 1000)]
    grid = {"ridge__alpha": (1, 30, 1000)}
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), grid, scoring=SQUARED)
    race(
        "`best_of` 3 ridges by 5-fold in 10-fold, 1,000 × 20",
        estimated(te.best_of(ridges, by=te.CrossValidation(5)), x, y, method=TEN_FOLD),
        {"scikit-learn": (partial(peers.cross_validated, search, x, y, folds_of(x, y)), 0.01)},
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
    sizes = [500, 2000, 8000, 18_000]
    race(
        "Learning curve, 4 sizes, the same rows",
        lambda: te.learning_curve(te.linear(), x, y, sizes=sizes).values,
        {
            "scikit-learn": (
                lambda: (
                    -learning_curve(
                        LinearRegression(), x, y, train_sizes=sizes, cv=10, scoring=SQUARED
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
                -cross_validate(LinearRegression(), x, y, cv=steps, scoring=SQUARED)[
                    "test_score"
                ].mean()
            )
        },
    )
    groups = np.arange(2000) % 200
    race(
        "Leave one of 200 groups out, the same rows",
        estimated(te.linear(), x, y, group=groups),
        {"cvmatrix": lambda: peers.folds_by_cvmatrix(x, y, groups)},
    )


def simulation(folder):
    def world(rows, random):
        x = random.normal(size=(rows, 5))
        return frame(x, x.sum(axis=1) + random.normal(size=rows))

    def by_loop():
        random, truths = np.random.default_rng(0), []
        for _ in range(100):
            (x, y), (new, actual) = (
                np.hsplit(world(rows, random).to_numpy(), [5]) for rows in (100, 10_000)
            )
            cross_val_predict(LinearRegression(), x, y, cv=KFold(10, shuffle=True))
            truths.append(mean_squared_error(actual, LinearRegression().fit(x, y).predict(new)))
        return np.mean(truths)

    race(
        "`simulate` 10-fold on 100 data sets of 100 × 5",
        lambda: te.simulate("y ~ .", world, datasets=100, methods=TEN_FOLD).truth,
        {"scikit-learn loop": (by_loop, 0.02)},
    )


JOBS = (floor, bootstraps, ridges, glms, refitted, selection, studies, simulation)

if __name__ == "__main__":
    print(HEADER)
    with tempfile.TemporaryDirectory() as scratch:
        for job in JOBS:
            if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
                job(Path(scratch))
