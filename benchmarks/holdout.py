"""Time `score` and `seal` beside their yardsticks, and simulate the best of 50 adaptive looks.

Run `python benchmarks/holdout.py [--rows N] [--repeats N] [--worlds N]`.
"""

import argparse
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.metrics import roc_auc_score

import trueerror as te

LOOKS = 50
FEATURES = 50


def race(runners: dict[str, Callable[[], Any]], repeats: int) -> list[Any]:
    """Prints each runner's best time beside the first's, and returns their answers."""
    best, answers = dict.fromkeys(runners, np.inf), {}
    for _ in range(repeats):
        for name, runner in runners.items():
            start = perf_counter()
            answers[name] = runner()
            best[name] = min(best[name], perf_counter() - start)
    for name, seconds in best.items():
        print(f"  {name:<40}{seconds:7.3f} s{seconds / next(iter(best.values())):7.2f} ×")
    return list(answers.values())


def time_auc(rows: int, repeats: int) -> None:
    rng = np.random.default_rng(0)
    chances = rng.random(rows)
    y = (rng.random(rows) < chances).astype(int)
    for name, p in (("distinct", chances), ("tied", chances.round(3))):
        print(f"AUC of {rows:,} {name} scores")
        theirs, ours = race(
            {
                "roc_auc_score, no interval": lambda p=p: roc_auc_score(y, p),
                "te.score, with its interval": lambda p=p: te.score(y, p, metrics="auc"),
            },
            repeats,
        )
        assert abs(ours.headline.value - theirs) < 1e-9 and ours.headline.low is not None


def time_sealing(rows: int, repeats: int, folder: Path) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"x{j}": rng.normal(0, 10, rows).round(4) for j in range(8)})
    table = table.assign(id=np.arange(rows), region=rng.choice(["north", "south", "east"], rows))
    source, paths = folder / "rows.csv", (folder / f"{number}.seal" for number in count())
    style = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), source, style)
    print(f"Sealing {rows:,} rows of 10 columns, {source.stat().st_size / 1e6:,.0f} MB as CSV")
    *_, by_key, by_content = race(
        {
            "te.read": lambda: te.read(source),
            "pandas.read_csv": lambda: pd.read_csv(source),
            "te.seal, by key": lambda: te.seal(table, next(paths), key="id"),
            "te.seal, by content": lambda: te.seal(table, next(paths)),
        },
        repeats,
    )
    for seal in (by_key, by_content):
        train = te.open_seal(seal.path).train
        pd.testing.assert_frame_equal(train, table.loc[train.index])


def climb(rng: np.random.Generator, path: Path, ladder: bool, real: float) -> list[float]:
    """An analyst adds one feature a look, and keeps it if the error shown falls.

    Every feature is standard normal, so the true error of any coefficients is known exactly.
    """
    x = rng.normal(size=(334, FEATURES))
    step = 0.1 * rng.choice([-1, 1], FEATURES)
    true = step * (rng.random(FEATURES) < real)
    data = {"id": np.arange(len(x)), "y": x @ true + rng.normal(size=len(x))}
    seal = te.seal(data, path, key="id", looks=LOOKS, target="y", ladder=ladder)
    ids = seal.predictors().id.to_numpy()
    kept, best = np.zeros(FEATURES), None
    for look in range(LOOKS):
        tried = kept + step * (np.arange(FEATURES) == look - 1)
        table = {"id": ids, "p": x[ids] @ tried}
        shown = seal.score_predictions(table, metrics="mse").headline
        if best is None or shown.value < best.value:
            kept, best = tried, shown
    error = 1 + np.sum((kept - true) ** 2)
    return [best.value, error, best.value - error, best.low <= error <= best.high]


def simulate(worlds: int, folder: Path) -> None:
    print(f"\nThe best of {LOOKS} adaptive looks at about 100 sealed rows, {worlds} worlds a row\n")
    print("| Real features | Mode | MSE shown | True MSE | Bias (SE) | Interval covers |")
    print("| --- | --- | --- | --- | --- | --- |")
    for real in (0.0, 0.5):
        for ladder in (False, True):
            runs = np.array(
                [
                    climb(
                        np.random.default_rng(seed), folder / f"{real}{ladder}{seed}", ladder, real
                    )
                    for seed in range(worlds)
                ]
            )
            shown, true, bias, covers = runs.mean(axis=0)
            error = runs[:, 2].std(ddof=1) / worlds**0.5
            print(
                f"| {real:.0%} | {'Ladder' if ladder else 'plain'} | {shown:.3f} | {true:.3f} "
                f"| {bias:+.3f} ({error:.3f}) | {covers:.0%} |",
                flush=True,
            )


def main(rows: int = 1_000_000, repeats: int = 3, worlds: int = 50) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if repeats:
            time_auc(rows, repeats)
            time_sealing(rows, repeats, Path(folder))
        if worlds:
            simulate(worlds, Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("rows", "repeats", "worlds"):
        parser.add_argument(f"--{name}", type=int, default=argparse.SUPPRESS)
    main(**vars(parser.parse_args()))
