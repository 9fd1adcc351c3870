"""How often each check speaks on public tables: as published, shuffled, and with a fault planted.

Run `python -m benchmarks.real.checks [tables] [seed]`. The target is the last numeric column.
"""

import sys
from collections import Counter

import numpy as np
from scipy.signal import lfilter

import trueerror as te
from benchmarks.public_tables import drawn
from trueerror.checks.identifiers import is_named_as_time

MOST_ROWS, MOST_COLUMNS, MOST_LEVELS, ROWS_TO_PLANT = 2_000, 25, 60, 100


def cautions_of(data, target):
    report = te.assess(
        te.linear(), data, target, methods=te.Training(), effort="quick", progress=False
    )
    return {caution.code: caution for caution in report.cautions if not caution.quiet}


def planted(data, target, rng):
    """For each check, the shuffled table with its fault."""
    y, noise = data[target], rng.normal(size=len(data))
    return {
        "target_leak": data.assign(planted=y + 0.05 * y.std() * noise),
        "time_order": data.assign(**{target: y + y.std() * lfilter([1], [1, -0.6], noise)}),
    }


def main(tables=300, seed=2):
    rng, loud, shares, results = np.random.default_rng(0), Counter(), {}, 0
    for name, data, targets in drawn(tables, np.random.default_rng(seed)):
        if "plain" not in targets or data.shape[1] > MOST_COLUMNS or len(data) > MOST_ROWS:
            continue
        if data.select_dtypes(exclude="number").nunique().sum() > MOST_LEVELS:
            continue
        target = [c for c in data.select_dtypes("number") if data[c].nunique() > 2][-1]
        shuffled = data.sample(frac=1, random_state=rng, ignore_index=True)
        try:
            found, in_any_order = cautions_of(data, target), cautions_of(shuffled, target)
        except te.Error:
            continue
        results += 1
        loud.update([*found, *["any"] * bool(found)])
        for code in found.keys() & {"target_leak", "time_order"}:
            print(code, name, target, *found[code].columns[:6], file=sys.stderr)
        alarm = in_any_order.get("time_order")
        if not any(map(is_named_as_time, data.columns)):
            shares.setdefault("time_order, shuffled, with no times", []).append(bool(alarm))
        if len(data.dropna()) >= ROWS_TO_PLANT:
            for code, faulty in planted(shuffled, target, rng).items():
                shares.setdefault(f"{code}, planted", []).append(
                    code in cautions_of(faulty, target)
                )
    print(f"| Of {results} tables | Raised |\n|---|--:|")
    for code, count in loud.most_common():
        print(f"| {code} | {count} |")
    for label, each in shares.items():
        print(f"| {label} | {sum(each)} of {len(each)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
