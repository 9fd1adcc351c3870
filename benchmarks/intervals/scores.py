"""How often `score`'s 95% intervals hold the truth, which millions of rows of each world give.

Run `python benchmarks/intervals/scores.py [--datasets N]`.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import trueerror as te

TRUTH_ROWS = 2_000_000
GROUP = 5

Draw = tuple[np.ndarray, np.ndarray, np.ndarray]  # the actual values, and two sets of predictions
World = Callable[[int, np.random.Generator], Draw]


def normal(rows: int, rng: np.random.Generator, shared: float = 0.0) -> np.ndarray:
    """Standard normal values, with a share of their variance common to each group."""
    common = np.repeat(rng.normal(size=-(-rows // GROUP)), GROUP)[:rows]
    return shared**0.5 * common + (1 - shared) ** 0.5 * rng.normal(size=rows)


def numbers(rows: int, rng: np.random.Generator, noise: str = "normal", shared: float = 0) -> Draw:
    x = normal(rows, rng, shared)
    errors = {
        "normal": lambda: normal(rows, rng, shared),
        "exponential": lambda: rng.exponential(size=rows) - 1,
        "t5": lambda: rng.standard_t(5, rows),
        "unequal": lambda: rng.normal(size=rows) * (0.5 + np.abs(x) / 2),
        "lognormal": lambda: rng.lognormal(size=rows) - np.exp(0.5),
    }[noise]()
    return x + errors, 0.9 * x + 0.1, x + 0.5 * rng.normal(size=rows)


def events(
    rows: int, rng: np.random.Generator, slope: float = 1.5, base: float = 0, shared: float = 0
) -> Draw:
    eta = base + slope * normal(rows, rng, shared)
    y = rng.random(rows) < expit(eta + 2 * shared * normal(rows, rng, 1))
    return y.astype(int), expit(1.1 * eta), expit(eta + rng.normal(size=rows))


NUMBERS: dict[str, tuple[World, tuple[int, ...]]] = {
    "normal": (numbers, (30, 300)),
    "unequal variance": (partial(numbers, noise="unequal"), (100,)),
    "exponential": (partial(numbers, noise="exponential"), (50, 300)),
    "t₅": (partial(numbers, noise="t5"), (200,)),
    "lognormal": (partial(numbers, noise="lognormal"), (200,)),
    "groups of 5": (partial(numbers, shared=0.5), (200,)),
}
EVENTS: dict[str, tuple[World, tuple[int, ...]]] = {
    "balanced": (events, (40, 150, 1000)),
    "weak": (partial(events, slope=0.4), (200,)),
    "strong (AUC 0.97)": (partial(events, slope=5), (60, 300)),
    "rare (3%)": (partial(events, slope=1.2, base=-4.1), (400, 2000)),
    "groups of 5": (partial(events, shared=0.5), (300,)),
}


def truth(y: np.ndarray, p: np.ndarray) -> dict[str, float]:
    """By scikit-learn and NumPy, so that no fault of ours is on both sides."""
    if y.dtype.kind == "f":
        return {
            "mse": metrics.mean_squared_error(y, p),
            "mae": metrics.mean_absolute_error(y, p),
            "r2": metrics.r2_score(y, p),
            **dict(zip(("calibration_slope", "calibration_intercept"), np.polyfit(p, y, 1))),  # noqa: B905
        }
    p = p.clip(1e-15, 1 - 1e-15)
    line = LogisticRegression(C=1e12, solver="newton-cholesky")
    line.fit(np.log(p / (1 - p))[:, None], y)
    return {
        "brier": np.mean((y - p) ** 2),
        "log_loss": -np.mean(np.log(np.where(y, p, 1 - p))),
        "error_rate": np.mean(y != (p > 0.5)),
        "auc": metrics.roc_auc_score(y, p),
        "calibration_slope": line.coef_[0, 0],
        "calibration_intercept": line.intercept_[0],
    }


def coverage(name: str, world: World, sizes: tuple[int, ...], datasets: int) -> list[dict]:
    rng = np.random.default_rng(list(name.encode()))
    y, first, second = world(TRUTH_ROWS, rng)
    true = truth(y, first)
    loss = next(iter(true))
    gaps = {loss: true[loss] - np.mean((y - second) ** 2)}
    if "auc" in true:
        gaps["auc"] = true["auc"] - metrics.roc_auc_score(y, second)
    table = []
    for rows in sizes:
        hits = defaultdict(list)
        group = np.arange(rows) // GROUP if name.startswith("groups") else None
        for _ in range(datasets):
            y, first, second = world(rows, rng)
            if y.min() == y.max():
                continue
            alone = te.score(y, first, metrics=list(true), group=group)
            both = te.score(y, {"a": first, "b": second}, metrics=list(gaps), group=group)
            for found in alone.estimates:
                if found.low is not None:
                    hits[found.metric].append(found.low <= true[found.metric] <= found.high)
            for gap in both.differences:
                if gap.low is not None:
                    hits[f"Δ {gap.metric}"].append(gap.low <= gaps[gap.metric] <= gap.high)
            if loss == "mse":
                hits["(mse held or cautioned)"].append(hits[loss][-1] or bool(alone.cautions))
            if "auc" in true and group is None:
                area = next(e.value for e in alone.estimates if e.metric == "auc")
                reach = 1.959964 * alone.auc_variances["predictions"] ** 0.5
                hits["(auc ± z·SE)"].append(abs(area - true["auc"]) <= reach)
        table.append(
            {"world": name, "rows": rows} | {k: f"{np.mean(v):.1%}" for k, v in hits.items()}
        )
    return table


def main(datasets: int = 600) -> None:
    for worlds in (NUMBERS, EVENTS):
        table = [row for name, each in worlds.items() for row in coverage(name, *each, datasets)]
        header = list(dict.fromkeys(key for row in table for key in row))
        lines = [
            [key.replace("calibration_", "") for key in header],
            ["---"] * len(header),
            *([str(row.get(key, "")) for key in header] for row in table),
        ]
        print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
    error = (0.95 * 0.05 / datasets) ** 0.5
    print(
        f"{datasets:,} data sets a row, so each figure has a standard error of about {error:.1%}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=argparse.SUPPRESS)
    main(**vars(parser.parse_args()))
