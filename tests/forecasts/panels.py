"""Small panels, and forecasts of them by plain refitting and recursion."""

import numpy as np
import pandas as pd


def panel(series=3, times=40, seed=0, ragged=False):
    """Shuffled. If `ragged`, series start late, end early and have gaps."""
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(times, series)), np.zeros((times, series))
    for t in range(times):
        y[t] = 0.7 * y[t - 1] + 0.5 * x[t] + random.normal(size=series)
    steps, shops = np.indices(y.shape)
    data = pd.DataFrame(
        {"t": steps.ravel(), "shop": [f"s{k}" for k in shops.ravel()], "x": x.ravel()}
    ).assign(y=y.ravel() + 20)
    if ragged:
        late, early = (data.shop == "s1") & (data.t < 26), (data.shop == "s2") & (data.t > 33)
        data = data[~late & ~early & ~((data.shop == "s2") & (data.t == 24))]
        data.loc[(data.shop == "s0") & (data.t == 31), "y"] = np.nan
    return data.sample(frac=1, random_state=seed).reset_index(drop=True)


def least_squares(x, y):
    slopes = np.linalg.lstsq(np.c_[np.ones(len(x)), x], y)[0]
    return lambda row: slopes[0] + np.dot(row, slopes[1:])


def by_loop(data, features, lags, origins, horizon, gap=0, window=None, fit=least_squares):
    """Forecasts by (row, steps ahead). `features(row, past)` gets the target's lags as a dict."""
    actual = {(r.shop, r.t): r.y for r in data.itertuples() if not np.isnan(r.y)}
    rows = [
        r
        for r in data.sort_values("t", kind="stable").itertuples()
        if all((r.shop, r.t - k) in actual for k in (0, *lags))
    ]
    found = {}
    for origin in origins:
        known = {key: value for key, value in actual.items() if key[1] <= origin}

        def inputs(r, known=known):
            return features(r, {k: known[r.shop, r.t - k] for k in lags})

        train = [r for r in rows if origin - (window or 10**6) < r.t <= origin]
        predict = fit(np.array([inputs(r) for r in train]), np.array([r.y for r in train]))
        for r in rows:
            ahead = r.t - origin
            if 0 < ahead <= gap + horizon and all((r.shop, r.t - k) in known for k in lags):
                known[r.shop, r.t] = float(predict(inputs(r)))
                if ahead > gap:
                    found[r.Index, ahead] = known[r.shop, r.t]
    return found


def forecasts_of(result):
    table = result.predictions
    return dict(zip(zip(table.row, table.horizon, strict=True), table.predicted, strict=True))
