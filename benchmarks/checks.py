"""How often each check raises a false alarm, and how often it finds a planted fault.

Run `python -m benchmarks.checks [datasets]`.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.neighbors import KNeighborsRegressor

import trueerror as te

CODES = (
    *("target_leak", "repeated_identifier", "tied_rows", "time_order", "copied_rows"),
    *("dominant_row", "heavy_tails", "no_better_than_baseline"),
)
LOGISTIC = te.linear("y ~ .", family="binomial")


def base(rng, rows=200, noise=None, signal=1.0):
    data = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("x")
    return data.assign(
        y=signal * (data.x0 + data.x1) + (rng.normal(size=rows) if noise is None else noise)
    )


def events(rng, rows=300):
    data = base(rng, rows)
    return data.assign(y=rng.binomial(1, expit(data.x0 + data.x1)))


def survey(rng):
    """Whole numbers and categories with real effects, none of them an identifier."""
    age, town, grade = (
        rng.integers(20, 70, 300),
        rng.integers(15, size=300),
        rng.integers(1, 6, 300),
    )
    y = (
        (age - 45) / 10
        + ((age - 45) / 25) ** 2
        + np.sin(town**2)
        + grade / 2
        + rng.normal(size=300)
    )
    return pd.DataFrame(
        {"age": age, "town": [f"t{k}" for k in town], "grade": grade, "y": y.round(1)}
    )


def clustered(rng, name):
    unit = rng.integers(40, size=200)
    return base(rng, noise=0.7 * rng.normal(size=40)[unit] + rng.normal(size=200)).assign(
        **{name: unit}
    )


def sites(rng):
    site = rng.integers(40, size=200)
    lat, lon, own = rng.normal(size=(3, 40))[:, site]
    return base(rng, noise=own + rng.normal(size=200)).assign(lat=lat.round(2), lon=lon.round(2))


def serial(rng):
    return base(rng, noise=lfilter([1], [1, -0.4], rng.normal(size=200)))


def spoiled(rng):
    data = base(rng)
    data.loc[rng.integers(200), "y"] += 12
    return data


PLAIN = "y ~ x0 + x1 + x2 + x3"
CLEAN = {
    "40 rows": ("y ~ .", lambda rng: base(rng, 40)),
    "200 rows": ("y ~ .", base),
    "2,000 rows": ("y ~ .", lambda rng: base(rng, 2000)),
    "sorted by the target": ("y ~ .", lambda rng: base(rng).sort_values("y")),
    "a curve, sorted by x": (
        "y ~ .",
        lambda rng: base(rng).eval("y = y + sin(2 * x0)").sort_values("x0"),
    ),
    "ages and towns": ("y ~ .", survey),
    "logistic": (LOGISTIC, events),
    "nearest neighbours": (KNeighborsRegressor(10), base),
}
TAILS = {"dominant_row", "heavy_tails"}
PLANTED = {
    "the target, blurred by 5%": (
        {"target_leak"},
        ("y ~ .", lambda rng: base(rng).assign(leak=lambda d: d.y + rng.normal(0, 0.09, 200))),
    ),
    "what the event was cut from": (
        {"target_leak"},
        (LOGISTIC, lambda rng: base(rng).assign(leak=lambda d: d.y, y=lambda d: d.y > 0.5)),
    ),
    "patient_id, a third of the noise": (
        {"repeated_identifier"},
        (PLAIN, lambda rng: clustered(rng, "patient_id")),
    ),
    "the same under a bland name": (
        {"repeated_identifier"},
        (PLAIN, lambda rng: clustered(rng, "k")),
    ),
    "sites known only by two coordinates": ({"tied_rows"}, ("y ~ .", sites)),
    "AR(0.4) errors": ({"time_order"}, ("y ~ .", serial)),
    "a tenth of the rows copied": (
        {"copied_rows"},
        ("y ~ .", lambda rng: base(rng).iloc[rng.permutation(220) % 200]),
    ),
    "one row 12 sd out": (TAILS, ("y ~ .", spoiled)),
    "lognormal noise": (TAILS, ("y ~ .", lambda rng: base(rng, noise=rng.lognormal(size=200) / 2))),
    "t₃ noise, 500 rows": (TAILS, ("y ~ .", lambda rng: base(rng, 500, rng.standard_t(3, 500)))),
    "no signal": ({"no_better_than_baseline"}, ("y ~ .", lambda rng: base(rng, signal=0))),
}


def report_of(case, seed):
    model, draw = case
    target = "y" if hasattr(model, "predict") else None
    return te.assess(
        model, draw(np.random.default_rng(seed)), target, methods=te.Training(), effort="quick"
    )


def codes_of(case, seed):
    return {caution.code for caution in report_of(case, seed).cautions}.intersection(CODES)


def main(datasets=500):
    print("| Clean data | Most frequent false alarm | Rate | Split changed |\n|---|---|--:|--:|")
    for name, case in CLEAN.items():
        reports = [report_of(case, seed) for seed in range(datasets)]
        alarms = Counter(c.code for report in reports for c in report.cautions if c.code in CODES)
        changed = np.mean([report.as_given is not None for report in reports])
        code, count = (alarms.most_common(1) or [("none", 0)])[0]
        print(f"| {name} | {code} | {count / datasets:.1%} | {changed:.1%} |", flush=True)
    print("\n| Planted fault | Check | Found |\n|---|---|--:|")
    for name, (codes, case) in PLANTED.items():
        found = sum(bool(codes & codes_of(case, seed)) for seed in range(datasets))
        print(f"| {name} | {' or '.join(sorted(codes))} | {found / datasets:.1%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
