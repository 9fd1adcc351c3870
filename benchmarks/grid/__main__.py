"""Every verb and method, on each shape and kind of model, beside the fastest peer.

Run `python -m benchmarks.grid [shape [pattern]]`. The pattern picks cells, as in "Ridge.*fold".
"""

import re
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import trueerror as te
from benchmarks.grid.commands import commands, timed, written
from benchmarks.grid.kinds import kinds_for
from benchmarks.grid.rivals import MOST_FITS, Cost, Rivals
from benchmarks.grid.shapes import SHAPES
from benchmarks.race import best_time, duration, peer_time, times

TEN_FOLD = te.CrossValidation(10)
MARKS = {"scikit-learn": "k", "statsmodels": "s", "cvmatrix": "c"}


def estimates(shape, kind, rivals):
    """For each job, our work as a function of the data, and the peer's cost."""
    methods = {
        "Training": te.Training(),
        "Holdout": te.Holdout(),
        "10-fold": TEN_FOLD,
        "Leave-one-out": te.LeaveOneOut(),
        "Forward": te.Forward(horizon=shape.rows // 20),
        "Bootstrap": te.Bootstrap(resamples=shape.many),
        "Nested": te.NestedInterval(repeats=max(shape.many // 40, 1)),
    }
    objective = getattr(kind.model, "objective", None)
    if shape.rows > MOST_FITS and not (objective and objective.is_least_squares):
        del methods["Leave-one-out"]
    for job, method in methods.items():
        options = {"time": np.arange(shape.rows)} if job == "Forward" else {}
        work = partial(te.estimate, kind.model, target=kind.y, method=method, **options)
        yield job, lambda data, work=work: work(data).value, partial(rivals.of, method, **options)


def verbs(shape, kind, rivals):
    def ours(verb, model=kind.model, **options):
        return lambda data: verb(model, data, kind.y, **options)

    def criteria():
        if kind.criteria is None:
            return rivals.of(te.Training())
        return Cost("statsmodels", peer_time(partial(kind.criteria, kind.x, kind.y), 0.3)[1])

    def splits():
        for rows in (np.random.default_rng(k).permutation(shape.rows) for k in range(10)):
            test, train = np.split(rows, [shape.rows // 10])
            for size in sizes:
                yield np.sort(train[:size]), np.concatenate([test, np.sort(train[:size])])

    sizes = [int(share * shape.rows) for share in (0.4, 0.6, 0.8)]
    fitted = ours(te.fit)
    yield "`fit`", lambda data: fitted(data).predict(data), partial(rivals.of, te.Training())
    yield "`criteria`", ours(te.criteria), criteria
    yield "`assess`", ours(te.assess), rivals.table
    yield "`audit`", ours(te.audit, shuffles=shape.many), rivals.reruns
    yield (
        "`learning_curve`",
        ours(te.learning_curve, sizes=sizes),
        lambda: rivals.on_splits(splits, 30),
    )
    if kind.setting:
        models = [other.kind.model for other in rivals.others]
        contest = partial(rivals.over, lambda other: other.of(TEN_FOLD))
        yield "`compare`", ours(te.compare, models, method=TEN_FOLD), contest
        yield "`curve`", ours(te.curve, over={kind.setting: kind.values}, method=TEN_FOLD), contest


def called(shape, kind, work, peer):
    """Each interface's seconds beside the peer's cost. The peer must first make an array."""
    cost = peer()
    for form, data in shape.inputs.items():
        answer, seconds = best_time(partial(work, data), 0.3)
        if isinstance(answer, float) and cost.answer is not None:
            assert abs(answer / cost.answer - 1) <= kind.tolerance, (answer, cost)
        yield form, seconds, cost + Cost(cost.peer, shape.conversions[form])


def cell(name, runs):
    """The worst of the interfaces. All go to standard error."""
    _, seconds, cost = min(runs, key=lambda run: run[2].seconds / run[1])
    shown = "≈" * cost.is_scaled + times(ratio := cost.seconds / seconds)
    each = ", ".join(f"{form} {duration(own)}" for form, own, _ in runs)
    print(f"{name}: {each}; {cost.peer} {duration(cost.seconds)}: {shown}", file=sys.stderr)
    if cost.peer not in MARKS:  # a bare loop is a floor, so slower is no loss
        return f"{duration(seconds)}, {shown}"
    return f"{duration(seconds)}, {f'**{shown}**' if ratio < 1 else shown} {MARKS[cost.peer]}"


def table(shape, pattern, folder):
    kinds, rows, path = kinds_for(shape), {}, written(shape, folder)
    for label, kind in kinds.items():
        given = shape, kind, Rivals(shape, kind)
        for job, work, peer in (*estimates(*given), *verbs(*given)):
            if re.search(pattern, name := f"{label}, {job}"):
                rows.setdefault(job, {})[label] = cell(name, [*called(shape, kind, work, peer)])
        for command, words, peer in commands(*given):
            if re.search(pattern, name := f"{label}, $ {command}"):
                run = "command", *timed(command, path, words, peer())
                rows.setdefault(f"`$ {command}`", {})[label] = cell(name, [run])
    print(f"\n| {shape} | {' | '.join(kinds)} |\n|---|{'--:|' * len(kinds)}")
    for job, cells in rows.items():
        print(f"| {job} | {' | '.join(cells.get(label, '–') for label in kinds)} |", flush=True)


def main(only=None, pattern=""):
    warnings.simplefilter("ignore")  # the peers' notes on conditioning
    with tempfile.TemporaryDirectory() as folder:
        for make in SHAPES.values() if only is None else [SHAPES[only]]:
            table(make(), pattern, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
