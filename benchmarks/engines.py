"""The lasso, a random intercept and several classes, beside their peers on the same splits.

python benchmarks/engines.py [--adelie PYTHON] [JOB...]

adelie needs NumPy 1, so it runs in the interpreter of an environment of its own. To keep the run
short, a slow peer fits some of the ten outer folds, and its time is scaled up to all.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from race import HEADER, Timed, best_time, duration, in_r, times
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import PredefinedSplit

import trueerror as te

# Rows, columns, the family, and how many outer folds the peers fit.
LASSOS = {
    "small": (2_000, 50, "gaussian", 10),
    "long": (50_000, 100, "gaussian", 1),
    "wide": (200, 5_000, "gaussian", 1),
    "logistic": (2_000, 50, "binomial", 3),
}
GLMNET = """suppressMessages(library(glmnet)); read <- function(f) readBin(f, "double", 1e7)
y <- read("y"); x <- matrix(read("x"), length(y), byrow = TRUE); inner <- read("inner") + 1
grids <- matrix(read("grids"), 100); outer <- (seq_along(y) - 1) %% 10; left <- c()
t <- system.time(for (k in seq_len(ncol(grids))) {{ s <- outer != k - 1
  fit <- cv.glmnet(x[s, ], y[s], family = "{family}", lambda = grids[, k], foldid = inner[s])
  left <- c(left, y[!s] - predict(fit, x[!s, ], s = "lambda.min", type = "response")) }})
cat(t[["elapsed"]], sprintf("%.17g", mean(left^2)))"""
ADELIE = """import time, numpy as np, adelie as ad
y, inner, grids = np.fromfile("y"), np.fromfile("inner"), np.fromfile("grids").reshape(-1, 100)
x, outer, left = np.fromfile("x").reshape(len(y), -1), np.arange(len(y)) % 10, []
def predicted(train, test, grid):
    own = x[train]; centre, scale = own.mean(axis=0), own.std(axis=0)
    fit = ad.grpnet(np.asfortranarray((own - centre) / scale), ad.glm.{family}(y[train]),
                    lmda_path=grid, early_exit=False, progress_bar=False)
    return fit.betas @ ((x[test] - centre) / scale).T + fit.intercepts[:, None]
logistic, start = "{family}" == "binomial", time.perf_counter()
for k, grid in enumerate(grids):
    s, losses = outer != k, 0
    for j in range(10):
        test = s & (inner == j); eta = predicted(s & (inner != j), test, grid)
        each = np.logaddexp(0, eta) - y[test] * eta if logistic else (y[test] - eta) ** 2
        losses = losses + each.sum(axis=1)
    eta = predicted(s, ~s, grid[: losses.argmin() + 1])[-1]
    left += list(y[~s] - (1 / (1 + np.exp(-eta)) if logistic else eta))
print(time.perf_counter() - start, np.mean(np.square(left)))"""
FIRST = """import time, numpy as np, trueerror as te
x = np.random.default_rng(0).normal(size=(2000, 51)); start = time.perf_counter()
te.estimate(te.lasso(te.linear()), x[:, 1:], x[:, :6].sum(axis=1), method=te.CrossValidation())
print(time.perf_counter() - start, 0)"""


def apart(command, folder, **variables):
    """A process that prints its seconds and its answer."""
    environment = {**os.environ, **variables}
    printed = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    seconds, answer = map(float, printed.stdout.split())
    return Timed(answer, seconds)


def show(job, seconds, mine, peers, tolerance, share=1.0):
    first = f"| {job} | {duration(seconds)} "
    for name, work in peers.items():
        theirs, taken = best_time(work, budget=0.5, most=2)
        gap, taken = abs(mine / theirs - 1), taken / share
        assert gap < tolerance, f"{job}: {mine} against {name}'s {theirs}"
        print(f"{first}| {name} | {duration(taken)} | {times(taken / seconds)} | {gap:.0e} |")
        first = "| | "


def lasso(rows, width, family, folds, folder, adelie):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, width)) + 0.5 * random.normal(size=(rows, 1))
    eta = x[:, :10] @ np.linspace(1, -0.8, 10)
    noise = random.normal(size=rows) if family == "gaussian" else random.logistic(size=rows)
    y = eta + noise if family == "gaussian" else 1.0 * (eta > noise)
    outer, inner = np.arange(rows) % 10, np.arange(rows) // 10 % 10
    model = te.lasso(te.linear(family=family), by=te.CrossValidation(inner))
    te.fit(model, x, y)  # compiles the solver, which is timed apart
    found, seconds = best_time(lambda: te.estimate(model, x, y, method=te.CrossValidation(outer)))
    held_out, grids = found.predictions.query(f"split < {folds}"), []
    for train in (outer != k for k in range(folds)):
        top = np.abs((y[train] - y[train].mean()) @ x[train] / x[train].std(axis=0)).max()
        grids.append(top / train.sum() * np.logspace(0, -2 if width > rows else -4, 100))
    for name, values in {"x": x, "y": y, "inner": inner, "grids": grids}.items():
        np.asarray(values, dtype=float).tofile(folder / name)

    def lasso_cv():
        """It cannot standardise within its inner folds, so it does a little less."""
        left = []
        for k, grid in enumerate(grids):
            train = outer != k
            z = (x - x[train].mean(axis=0)) / x[train].std(axis=0)
            fit = LassoCV(alphas=grid, cv=PredefinedSplit(inner[train])).fit(z[train], y[train])
            left += list(y[~train] - fit.predict(z[~train]))
        return np.mean(np.square(left))

    peers = {"`LassoCV`": lasso_cv} if family == "gaussian" else {}
    if shutil.which("Rscript"):
        (folder / "peer.R").write_text(GLMNET.format(family=family))
        peers["`cv.glmnet`"] = lambda: apart(["Rscript", "peer.R"], folder)
    if adelie:
        peers["adelie"] = lambda: apart([adelie, "-c", ADELIE.format(family=family)], folder)
    mine = np.mean(np.square(y[held_out.row] - held_out.predicted))
    job = f"Lasso, {family}, 10-fold in 10-fold, {rows:,} × {width:,}"
    show(job, seconds, mine, peers, 0.03 if width > rows else 1e-3, folds / 10)


def mixed(folder):
    random = np.random.default_rng(0)
    d = pd.DataFrame(random.normal(size=(10_000, 8)), columns=list("abcdefhi"))
    d["g"], terms = random.integers(500, size=len(d)), " + ".join(d)
    d["y"] = d.a - d.b + random.normal(size=500)[d.g] + random.normal(size=len(d))
    formula, folds = f"y ~ {terms} + (1 | g)", te.CrossValidation(np.arange(len(d)) % 10)
    mine, seconds = best_time(lambda: te.estimate(formula, d, method=folds).value)
    work = f"""f <- (seq_len(nrow(d)) - 1) %% 10; e <- unlist(lapply(0:9, function(k) d$y[f == k] -
        predict(lmer({formula}, d[f != k, ]), d[f == k, ], allow.new.levels = TRUE)))"""
    peers = {"lme4": in_r(d, "library(lme4)", work, "mean(e^2)", folder)}
    if shutil.which("Rscript"):
        show("Random intercept, 10-fold, 10,000 rows in 500 groups", seconds, mine, peers, 1e-6)


def multinomial(rows=2_000, width=10, classes=4, resamples=200):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, width))
    y = (x @ random.normal(size=(width, classes)) / 2 + random.gumbel(size=(rows, classes))).argmax(
        1
    )
    options = {"method": te.Bootstrap("optimism", resamples), "metric": "log_loss", "n_jobs": 1}
    model = te.linear(family="multinomial")
    mine, seconds = best_time(lambda: te.estimate(model, x, y, **options).value)

    def refitting(solver):
        """On trueerror's resamples. Only the fits and predictions are timed."""
        draws, gaps, taken = np.random.default_rng([0, *b"bootstrap"]), [], 0.0
        for train in [*draws.integers(rows, size=(resamples, rows)), np.arange(rows)]:
            start = perf_counter()
            fit = LogisticRegression(C=np.inf, solver=solver).fit(x[train], y[train])
            shares, taken = fit.predict_proba(x), taken + perf_counter() - start
            losses = -np.log(shares[np.arange(rows), y])
            gaps.append(losses.mean() - losses[train].mean())
        return Timed(losses.mean() + np.mean(gaps[:-1]), taken)

    peers = {f"scikit-learn, {s}": lambda s=s: refitting(s) for s in ("lbfgs", "newton-cholesky")}
    job = f"{classes} classes, {resamples} bootstraps, {rows:,} × {width}"
    show(job, seconds, mine, peers, 1e-4)


def first_calls(folder):
    for name in ("compiling", "loading the compiled code"):
        cold = apart(
            [sys.executable, "-c", FIRST], Path.cwd(), NUMBA_CACHE_DIR=str(folder / "cache")
        )
        print(
            f"| The first lasso of a process, 2,000 × 50, {name} | {duration(cold.seconds)} |||||"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("jobs", nargs="*", default=[*LASSOS, "mixed", "multinomial", "first"])
    parser.add_argument("--adelie")
    asked = parser.parse_args()
    print(HEADER)
    with tempfile.TemporaryDirectory() as name:
        others = {"mixed": mixed, "multinomial": lambda _: multinomial(), "first": first_calls}
        for job in asked.jobs:
            if job in LASSOS:
                lasso(*LASSOS[job], Path(name), asked.adelie)
            else:
                others[job](Path(name))
