"""Coverage of the true error, with large public tables as populations.

Run `python -m benchmarks.real [development | unseen]`. Finished cases are kept in runs/, so a
stopped run resumes; delete that folder after changing a method.
"""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.real.populations import HALVES
from benchmarks.real.trials import SAMPLES, SIZES, cases, trial
from trueerror.display.save import write_atomically

RUNS = Path(__file__).parent / "runs"
METHODS = {"default": "trueerror", "naive": "Naive", "corrected": "Corrected t", "nested": "Nested"}


def trials_of(population, model, rows):
    path = RUNS / f"{population.name.replace('::', ' ')} {model} {rows}.json"
    if not path.exists():
        found = (trial(population, model, rows, number) for number in range(SAMPLES[model]))
        write_atomically(path, json.dumps(list(filter(None, found))).encode())
    return json.loads(path.read_text())


def summary(trials, method="default"):
    """Coverage of the intervals that were given, their median width over the truth, and the share
    of samples that got none."""
    rows = np.array([[each["truth"], *each[method]] for each in trials if method in each])
    if not len(rows) or not (given := np.isfinite(rows[:, 2])).any():
        return np.nan, np.nan, 1.0
    truth, _, low, high = rows[given].T
    covers = np.mean((low <= truth) & (truth <= high))
    return 100 * covers, np.median((high - low) / truth), 1 - given.mean()


def print_models(found):
    print(f"| Model | Cases | At 90% or more | No interval | {' | '.join(METHODS.values())} |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for model in (*SAMPLES, "all"):
        own = [trials for (_, name, _), trials in found.items() if model in (name, "all")]
        figures = {m: np.array([summary(trials, m) for trials in own]).T for m in METHODS}
        covers, _, none = figures["default"]
        cells = [
            f"{np.nanmean(each[0]):.1f} ({np.nanmedian(each[1]):.2f})"
            if method != "nested" or model == "least squares"
            else "–"
            for method, each in figures.items()
        ]
        counts = f"{len(own)} | {np.sum(covers >= 90)} | {none.mean():.1%}"
        print(f"| {model} | {counts} | {' | '.join(cells)} |")


def print_tables(found):
    def cell(name, model):
        if (name, model, SIZES[0]) not in found:
            return "–"
        figures = [summary(found[name, model, rows]) for rows in SIZES]
        marked = (f"{c:.0f}".replace("nan", "") + "†" * int(none > 0.2) for c, _, none in figures)
        return ", ".join(marked)

    print(f"\n| Table | {' | '.join(SAMPLES)} |\n|---|{'--:|' * len(SAMPLES)}")
    for name in dict.fromkeys(name for name, _, _ in found):
        print(f"| `{name}` | {' | '.join(cell(name, model) for model in SAMPLES)} |")


if __name__ == "__main__":
    RUNS.mkdir(exist_ok=True)
    for half in sys.argv[1:] or HALVES:
        found = {(p.name, *rest): trials_of(p, *rest) for p, *rest in cases(HALVES[half])}
        print(f"\n{half.title()}\n")
        print_models(found)
        print_tables(found)
