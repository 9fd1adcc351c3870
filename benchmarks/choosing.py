"""Selection on noise, and comparisons among equal and unequal models, against the known truth.

Run `python -m benchmarks.choosing [datasets]`.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import trueerror as te
from trueerror.studies.demos import pure_noise


def screened_noise(seed):
    data, model = pure_noise(100, np.random.default_rng(seed)), te.screen("y ~ .")
    fitted, audit = te.fit(model, data), te.audit(model, data, shuffles=199, seed=seed)
    return {
        "first R²": te.criteria("y ~ .", data).r2,
        "survivors": len(fitted.terms),
        "second regression significant": audit.real["f_pvalue"] < 0.05,
        "headline": te.estimate(model, data, seed=seed).value,
        "truth": 1 + np.sum(np.square(list(fitted.coefficients.values()))),
        "audit rejects": audit.p_value <= 0.05,
    }


def five_by_two(data, first, second, rng):
    """Dietterich's t and Alpaydin's F, as p-values."""
    gaps = np.array(
        [
            [
                np.subtract(
                    *(te.estimate(f, data, method=te.Holdout(side)).value for f in (first, second))
                )
                for side in (half, ~half)
            ]
            for half in (rng.permutation(len(data)) % 2 == 0 for _ in range(5))
        ]
    )
    variance = gaps.var(axis=1, ddof=1).mean()
    return 2 * stats.t.sf(abs(gaps[0, 0]) / variance**0.5, 5), stats.f.sf(
        np.mean(gaps**2) / variance, 10, 5
    )


def contest(seed, rows, slopes, each):
    """Each model has its own `each` predictors, which all have that model's slope."""
    rng, true = np.random.default_rng(seed), np.repeat(slopes, each)
    data = pd.DataFrame(rng.normal(size=(rows, len(true)))).add_prefix("x")
    data["y"] = data.to_numpy() @ true + rng.normal(size=rows)
    formulas = [
        "y ~ " + " + ".join(data.columns[k * each : (k + 1) * each]) for k in range(len(slopes))
    ]
    found = te.compare(formulas, data, seed=seed)
    fitted = pd.Series(te.fit(found.best, data).coefficients)
    truth = (
        1
        + fitted.Intercept**2
        + np.sum((fitted.reindex(data.columns[:-1], fill_value=0) - true) ** 2)
    )
    result = {
        "sole winner": len(found.tied) == 1,
        "winner's own score": found.candidates[0].value / truth - 1,
        "headline": found.headline.value / truth - 1,
        "headline covers": found.headline.low <= truth <= found.headline.high,
    }
    if len(slopes) == 2:
        result |= dict(
            zip(
                ("5×2cv t", "5×2cv F"),
                np.less(five_by_two(data, *formulas, rng), 0.05),
                strict=True,
            )
        )
    return result


CONTESTS = {
    "2 equal models, 100 rows": (100, [0.5, 0.5], 3),
    "2 models of noise, 100 rows": (100, [0, 0], 10),
    "10 equal models, 100 rows": (100, [0.3] * 10, 1),
    "a gap of 38%, 100 rows": (100, [0.5, 0.3], 3),
    "a gap of 38%, 300 rows": (300, [0.5, 0.3], 3),
}


def main(datasets=1000):
    print(pd.DataFrame(map(screened_noise, range(datasets))).mean().round(3).to_string())
    rates = {
        name: pd.DataFrame(contest(seed, *case) for seed in range(datasets)).mean()
        for name, case in CONTESTS.items()
    }
    print((100 * pd.DataFrame(rates).T).round(1).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
