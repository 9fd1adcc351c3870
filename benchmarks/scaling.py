"""Time at ten times the rows, memory on tall data, and the command's start.

Run `python -m benchmarks.scaling`.
"""

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import trueerror as te
from benchmarks.grid.given import tree
from benchmarks.race import best_time, duration, seconds_of
from benchmarks.speed import frame, made

LOGISTIC = te.linear(family="binomial")


def job(verb, model, events=False, **options):
    def at(rows):
        given = {name: of_rows(np.arange(rows)) for name, of_rows in options.items()}
        return partial(verb, model, *made(rows, 30, events), **given)

    return at


def on_levels(rows):
    x, y = made(rows, 5)
    codes = np.random.default_rng(0).integers(500, size=rows)
    return partial(te.assess, "y ~ .", frame(x, y + np.sin(codes)).assign(g=codes.astype(str)))


TALL = (2_000, 20_000, 200_000, 2_000_000)
RIDGES = {"ridge": [1, 100, 10_000]}
DEFAULTS = {
    "assess, least squares": (job(te.assess, te.linear()), TALL),
    "assess, ridge": (job(te.assess, te.linear(ridge=10)), TALL),
    "assess, logistic": (job(te.assess, LOGISTIC, True), (200, *TALL)),
    "assess, 5 predictors and 500 levels": (on_levels, TALL),
    "assess, groups of 5": (job(te.assess, te.linear(), group=lambda rows: rows // 5), TALL),
    "assess, in time": (job(te.assess, te.linear(), time=lambda rows: rows), TALL),
    "assess, backward selection": (job(te.assess, te.stepwise(te.linear())), TALL),
    "assess, a small tree": (job(te.assess, tree()), TALL[:3]),
    "estimate, least squares": (job(te.estimate, te.linear()), TALL),
    "estimate, logistic": (job(te.estimate, LOGISTIC, True), (200, *TALL)),
    "compare": (job(te.compare, [te.linear(), te.linear(ridge=10)]), TALL),
    "curve": (job(partial(te.curve, over=RIDGES), te.linear()), TALL),
    "audit": (job(te.audit, te.screen(te.linear())), TALL),
    "learning_curve": (job(te.learning_curve, te.linear()), TALL),
}


def growth():
    print("| Default, 30 predictors | Rows: time | Worst tenfold step |\n|---|---|--:|")
    for name, (at, sizes) in DEFAULTS.items():
        times = [best_time(at(rows), budget=3)[1] for rows in sizes]
        steps = "; ".join(f"{rows:,}: {duration(t)}" for rows, t in zip(sizes, times, strict=True))
        print(f"| {name} | {steps} | {max(np.divide(times[1:], times[:-1])):.1f}× |", flush=True)


def memory():
    x, y = made(2_000_000, 30)
    table, events = frame(x, y), (y > np.median(y)).astype(float)
    for name, given in {
        "arrays": (te.linear(), x, y),
        "pandas": ("y ~ .", table),
        "polars": ("y ~ .", pl.from_pandas(table)),
        "ridge": (te.linear(ridge=10), x, y),
        "logistic": (LOGISTIC, x, events),
        "backward selection": (te.stepwise(te.linear()), x, y),
    }.items():
        tracemalloc.start()
        te.assess(*given)
        peak = tracemalloc.get_traced_memory()[1] / (x.nbytes + y.nbytes)
        print(f"assess, 2,000,000 × 30, {name}: {peak:.2f}× the data")
        tracemalloc.stop()


def start():
    with tempfile.TemporaryDirectory() as folder:
        te.example("homes").to_csv(path := Path(folder, "homes.csv"), index=False)
        commands = {
            "import pandas, formulaic": ["-c", "import pandas, formulaic"],
            "assess a small CSV": [
                "-m",
                "trueerror",
                "assess",
                path,
                "price ~ poly(area, 2) + district",
            ],
            "--help": ["-m", "trueerror", "--help"],
        }
        times = {name: seconds_of(*words, budget=6) for name, words in commands.items()}
    for name, seconds in times.items():
        print(f"{name}: {duration(seconds)}, {seconds / next(iter(times.values())):.2f}×")


if __name__ == "__main__":
    for part in (growth, memory, start):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
