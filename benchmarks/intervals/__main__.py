"""Coverage of the true error in every world.

Run `python -m benchmarks.intervals [figure.png]`. Finished chunks are kept in runs/, so a stopped
run resumes; delete that folder after changing a method.
"""

import json
import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.intervals.later_worlds import LATER_WORLDS
from benchmarks.intervals.trials import trial
from benchmarks.intervals.worlds import WORLDS
from trueerror.display.save import write_atomically

RUNS = Path(__file__).parent / "runs"
CHUNK = 100
RIVALS = {"naive": "Naive", "corrected": "Corrected t", "nested": "Nested", "other": "Other"}
SHORT = {"r2": "R²", "mae": "MAE", "error_rate": "error", "auc": "AUC", "log_loss": "log loss"}


def path_of(world, start):
    return RUNS / f"{world.name} {world.rows} {world.predictors} {start}.json"


def run_chunk(world, start):
    trials = [trial(world, number) for number in range(start, start + CHUNK)]
    write_atomically(path_of(world, start), json.dumps(trials).encode())


def trials_of(world):
    return [
        each
        for start in range(0, world.datasets, CHUNK)
        for each in json.loads(path_of(world, start).read_text())
    ]


def summary(trials, metric, method):
    """Coverage, mean width over the mean truth, and the relative bias; or None."""
    rows = [
        [each[metric]["truth"], *each[metric][method]] for each in trials if method in each[metric]
    ]
    if not rows:
        return None
    truth, value, low, high = np.array(rows).T
    return (
        np.mean((low <= truth) & (truth <= high)),
        np.mean(high - low) / truth.mean(),
        value.mean() / truth.mean() - 1,
    )


def cell(found):
    return "–" if found is None else f"{100 * found[0]:.1f} ({found[1]:.2f})"


def print_table(worlds):
    print(
        f"\n| World | n, p | Bias | **Default** | {' | '.join(RIVALS.values())} "
        "| Default, other metrics |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    for world in worlds:
        trials, (first, *others) = trials_of(world), world.metrics
        default = summary(trials, first, "default")
        more = [f"{SHORT[name]} {100 * summary(trials, name, 'default')[0]:.1f}" for name in others]
        if world.is_heavy:
            more.append(f"cautioned {np.mean([each[first]['cautioned'] for each in trials]):.0%}")
        rivals = " | ".join(cell(summary(trials, first, name)) for name in RIVALS)
        print(
            f"| {world.name} | {world.rows}, {world.predictors} | {default[2]:+.1%} | "
            f"**{cell(default)}** | {rivals} | {', '.join(more)} |"
        )


def print_widths(worlds):
    """On the data sets that both were run on, in the worlds where nested cross-validation
    covers."""
    ratios = []
    for world in worlds:
        first = world.metrics[0]
        trials = [each for each in trials_of(world) if "nested" in each[first]]
        if trials and (nested := summary(trials, first, "nested"))[0] >= 0.93:
            ratios.append(summary(trials, first, "default")[1] / nested[1])
    print(
        f"\nWidth over nested cross-validation's, in the {len(ratios)} worlds where it covers 93%: "
        f"mean {np.mean(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}."
    )


def draw(worlds, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.2 * len(worlds) + 1.2), layout="constrained")
    axes, every = figure.subplots(), [trials_of(world) for world in worlds]
    axes.axvspan(93, 98, color="0.92")
    styles = {
        "naive": ("Naive", "x", "#d55e00"),
        "corrected": ("Corrected t", "+", "#009e73"),
        "nested": ("Nested", "d", "0.6"),
        "default": ("trueerror", "o", "#0072b2"),
    }
    for method, (label, marker, colour) in styles.items():
        found = [
            summary(trials, world.metrics[0], method)
            for world, trials in zip(worlds, every, strict=True)
        ]
        axes.plot(
            [100 * each[0] if each else np.nan for each in found],
            range(len(worlds)),
            marker,
            color=colour,
            label=label,
            markersize=5,
        )
    axes.set_yticks(
        range(len(worlds)), [f"{w.name} ({w.rows}, {w.predictors})" for w in worlds], fontsize=8
    )
    axes.axhline(len(WORLDS) - 0.5, color="0.3", linewidth=0.8, linestyle="--")
    axes.set(
        xlabel="coverage of a 95% interval, %; later worlds below the line", ylim=(len(worlds), -1)
    )
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    RUNS.mkdir(exist_ok=True)
    worlds = WORLDS + LATER_WORLDS
    chunks = [
        (w, start)
        for start in range(0, 1000, CHUNK)
        for w in worlds
        if start < w.datasets and not path_of(w, start).exists()
    ]
    Parallel(-1, verbose=1, batch_size=1)(delayed(run_chunk)(*chunk) for chunk in chunks)
    print_table(WORLDS)
    print_table(LATER_WORLDS)
    print_widths(worlds)
    if sys.argv[1:]:
        draw(worlds, sys.argv[1])
