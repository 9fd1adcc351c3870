"""The same jobs from a CSV file, as whole processes."""

from functools import cache

import polars as pl

from benchmarks.grid.rivals import Cost
from benchmarks.race import seconds_of

MODULES = {
    "scikit-learn": "sklearn.linear_model",
    "statsmodels": "statsmodels.api",
    "cvmatrix": "cvmatrix.cvmatrix",
    "a bare loop": "numpy",
}


def written(shape, folder):
    table = shape.inputs["polars"].with_columns(y=pl.Series(shape.y), event=pl.Series(shape.events))
    table.write_csv(path := folder / f"{shape.rows}.csv", float_precision=7)
    return path


@cache
def start_of(peer, path):
    """What a peer's script costs before its first fit, by the faster of pandas' readers."""
    script = f"import pandas, {MODULES[peer]}; pandas.read_csv({str(path)!r}, engine={{!r}})"
    return min(seconds_of("-c", script.format(engine)) for engine in ("pyarrow", "c"))


def commands(shape, kind, rivals):
    """For each command, its words after the file, and the cost of the peer's fits."""
    target = "event" if kind.y is shape.events else "y"
    if named := [word for word in kind.words if ":" in word]:
        model = ["--target", target, "--model", named[0], "--drop", "event"]
        other = ["--model", named[-1]]
    else:
        formula = f"{target} {shape.formula or '~ . - ' + {'y': 'event', 'event': 'y'}[target]}"
        model, other = [formula, *kind.words], [f"{formula} - x0"]
    yield "assess", model, rivals.table
    yield "audit", [*model, "--shuffles", shape.many], rivals.reruns
    if kind.setting:
        over = f"{kind.setting}={','.join(map(str, kind.values))}"
        yield "compare", [*model, *other], lambda: rivals.headline() + rivals.headline()
        yield "curve", [*model, "--over", over], lambda: rivals.over(lambda each: each.headline())


def timed(command, path, words, cost: Cost):
    """Our seconds, and the peer's cost with its start."""
    start = Cost(cost.peer, start_of(cost.peer, path))
    return seconds_of("-m", "trueerror", command, path, *words), cost + start
