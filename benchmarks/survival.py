"""Cox's model beside R's rms and survival, lifelines and scikit-survival; and its coverage.

Run `python -m benchmarks.survival speed`, or `python -m benchmarks.survival coverage [datasets]`.
"""

import shutil
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from scipy.optimize import brentq

import trueerror as te
from benchmarks.race import HEADER, Timed, in_r, race

FORMULA = "Surv(time, event) ~ ."
RESAMPLES, LOOPED = 200, 10


def cohort(rows, width, random, censoring=0.4):
    """Weibull times, with uniform censoring of about this share. Also the true times."""
    x = random.normal(size=(rows, width))
    eta = x @ (0.9 * 0.7 ** np.arange(width) * 0.51**0.5)
    ends = (random.exponential(size=rows) / np.exp(eta)) ** (1 / 1.3)
    lost = random.uniform(0, longest(censoring), rows)
    data = pd.DataFrame(x).add_prefix("x")
    return data.assign(time=np.minimum(ends, lost), event=(ends <= lost).astype(int)), ends


@cache
def longest(censoring):
    random = np.random.default_rng(0)
    ends = (random.exponential(size=100_000) / np.exp(0.9 * random.normal(size=100_000))) ** (
        1 / 1.3
    )
    return brentq(lambda end: np.minimum(ends / end, 1).mean() - censoring, 1e-3, 1e3)


def looped(data, fit, concordance):
    """Times a few resamples, and scales them to all."""

    def run():
        random, start = np.random.default_rng(0), perf_counter()
        gaps = []
        for _ in range(LOOPED):
            drawn = data.iloc[random.integers(len(data), size=len(data))].reset_index(drop=True)
            predict = fit(drawn)
            gaps.append(concordance(drawn, predict(drawn)) - concordance(data, predict(data)))
        seconds = (perf_counter() - start) * RESAMPLES / LOOPED
        return Timed(concordance(data, fit(data)(data)) - np.mean(gaps), seconds)

    return run


def python_peers(data):
    names = [name for name in data if name.startswith("x")]
    if find_spec("lifelines"):
        from lifelines import CoxPHFitter
        from lifelines.utils import concordance_index

        yield (
            "lifelines, in a loop",
            looped(
                data,
                lambda rows: CoxPHFitter().fit(rows, "time", "event").predict_log_partial_hazard,
                lambda rows, eta: concordance_index(rows.time, -eta, rows.event),
            ),
        )
    if find_spec("sksurv"):
        from sksurv.linear_model import CoxPHSurvivalAnalysis
        from sksurv.metrics import concordance_index_censored
        from sksurv.util import Surv

        def fit(rows):
            y = Surv.from_arrays(rows.event == 1, rows.time)
            fitted = CoxPHSurvivalAnalysis(ties="efron").fit(rows[names], y)
            return lambda new: fitted.predict(new[names])

        yield (
            "scikit-survival, in a loop",
            looped(
                data,
                fit,
                lambda rows, eta: concordance_index_censored(rows.event == 1, rows.time, eta)[0],
            ),
        )


def in_days(rows, width):
    data = cohort(rows, width, np.random.default_rng(0))[0]
    return data.assign(time=np.ceil(365 * data.time))


def speed(folder):
    print(HEADER)
    has_r, method = shutil.which("Rscript"), te.Bootstrap("optimism", RESAMPLES)
    data = in_days(3_000, 15)
    te.estimate(FORMULA, data, method=method)  # Numba compiles its loops once
    peers = {name: (run, 0.015) for name, run in python_peers(data)}
    if has_r:
        terms = " + ".join(name for name in data if name.startswith("x"))
        work = f"v <- validate(cph(Surv(time, event) ~ {terms}, d, x=TRUE, y=TRUE), B={RESAMPLES})"
        validate = in_r(data, "library(rms)", work, "v['Dxy', 5] / 2 + 0.5", folder)
        peers = {"rms::validate": (validate, 0.004), **peers}
    race(
        "Cox, 200 optimism bootstraps, 3,000 × 15, tied days",
        lambda: te.estimate(FORMULA, data, method=method).value,
        peers,
    )
    large = in_days(1_000_000, 1).round(6)
    work = "k <- concordance(Surv(time, event) ~ x0, d, reverse=TRUE)"
    race(
        "Concordance with its interval, 1,000,000 rows",
        lambda: (
            te.score(
                te.censored(large.time, large.event), large.x0, metrics="concordance"
            ).headline.value
        ),
        {"survival::concordance": in_r(large, "library(survival)", work, "k$concordance", folder)}
        if has_r
        else {},
    )


def coverage(datasets):
    """The truth is the fitted model's on 30,000 new rows; its Brier score, on their true times."""
    print("| Rows × predictors | Censored | Concordance | Brier score |\n|---|--:|--:|--:|")
    for rows, width in ((150, 5), (500, 10)):
        for censoring in (0.8, 0.5, 0.2):
            random = np.random.default_rng([rows, int(10 * censoring)])
            fresh, ends = cohort(30_000, width, random, censoring)
            at, target, hits = float(fresh.time.median()), te.censored(fresh.time, fresh.event), []
            for seed in range(datasets):
                data = cohort(rows, width, random, censoring)[0]
                risks = te.fit(FORMULA, data).predict(fresh, at=at)
                truths = {
                    "concordance": te.score(target, risks, metrics="concordance").headline.value,
                    "brier": np.mean(((ends <= at) - risks) ** 2),
                }
                how = {"metrics": list(truths), "methods": te.Training(), "at": at, "seed": seed}
                report = te.assess(FORMULA, data, **how)
                found = [e for e in report.estimates if e.method == report.headline.method]
                hits.append([e.low <= truths[e.metric] <= e.high for e in found])
            shares = " | ".join(f"{share:.1%}" for share in np.mean(hits, axis=0))
            print(f"| {rows} × {width} | {censoring:.0%} | {shares} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "coverage":
        coverage(int(sys.argv[2]) if sys.argv[2:] else 400)
    else:
        with tempfile.TemporaryDirectory() as place:
            speed(Path(place))
