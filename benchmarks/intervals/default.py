"""The default interval alone in every world, as a quick check after a change.

Run `python -m benchmarks.intervals.default [share of each world's data sets]`.
"""

import sys
from dataclasses import replace

from joblib import Parallel, delayed

from benchmarks.intervals.__main__ import cell, summary
from benchmarks.intervals.later_worlds import LATER_WORLDS
from benchmarks.intervals.trials import trial
from benchmarks.intervals.worlds import WORLDS


def row(world, share):
    world, count = replace(world, metrics=world.metrics[:1]), round(share * world.datasets)
    trials = [trial(world, number, rivals=False) for number in range(count)]
    found = cell(summary(trials, world.metrics[0], "default"))
    return f"| {world.name} | {world.rows}, {world.predictors} | {count} | {found} |"


if __name__ == "__main__":
    share = float(sys.argv[1]) if sys.argv[1:] else 1.0
    print("| World | n, p | Data sets | Default |\n|---|---|--:|--:|")
    rows = (delayed(row)(world, share) for world in WORLDS + LATER_WORLDS)
    for line in Parallel(-1, return_as="generator", batch_size=1)(rows):
        print(line, flush=True)
