"""Each kind of model, as trueerror takes it and as its peers fit it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trueerror as te
from benchmarks import peers
from benchmarks.grid import given


@dataclass
class Kind:
    """`learners` are (name, learner) pairs. `learner(x, y)` prepares what all splits share, and
    returns a function from training and test rows to predictions. `each_out` are (name, function)
    pairs that give the leave-one-out error at once. `other(value)` is the kind at another value of
    its `setting`. `words` say the same on the command line."""

    model: object
    x: object
    y: np.ndarray
    learners: list
    tolerance: float = 1e-6
    each_out: list = field(default_factory=list)
    criteria: Callable | None = None
    setting: str | None = None
    values: tuple = ()
    other: Callable | None = None
    words: tuple = ()


def refitting(fit):
    return lambda x, y: lambda train, test: fit(x[train], y[train])(x[test])


def estimator(model):
    def fit(x, y):
        fitted = clone(model).fit(x, y)
        if hasattr(fitted, "predict_proba"):
            return lambda new: fitted.predict_proba(new)[:, 1]
        return fitted.predict

    return "scikit-learn", refitting(fit)


def scaled(shape, model):
    return make_pipeline(StandardScaler(with_mean=not shape.levels), model)


def least_squares(shape, ridge=0):
    if ridge:
        models = [scaled(shape, Ridge(ridge))]
    else:  # a ridge of next to nothing is scikit-learn's fastest way on tall data
        models = [LinearRegression(), *[Ridge(1e-12)] * (not shape.levels)]
    grams = [("cvmatrix", partial(peers.by_cvmatrix, ridge=ridge))] * (not shape.is_wide)
    each_out = [("scikit-learn", peers.by_ridge_cv), ("statsmodels", peers.press)]
    return Kind(
        te.linear(shape.formula, ridge=ridge),
        shape.design,
        shape.y,
        [*map(estimator, models), *grams],
        tolerance=1e-3 if shape.levels else 1e-6,  # sparse solvers stop early
        each_out=[] if ridge else each_out,
        criteria=None if ridge else peers.criteria,
        setting="ridge",
        values=(30, 300, 3000),
        other=partial(least_squares, shape),
        words=("--ridge", str(ridge)),
    )


def logistic(shape, ridge=0):
    solver = partial(LogisticRegression, C=1 / ridge if ridge else np.inf, max_iter=1000)
    models = [scaled(shape, solver(tol=1e-5))]
    if not shape.is_wide:
        newton = solver(solver="newton-cholesky")
        models.append(scaled(shape, newton) if ridge else newton)
    return Kind(
        te.linear(shape.formula, "binomial", ridge=ridge),
        shape.design,
        shape.events,
        [*map(estimator, models)],
        tolerance=2e-3,
        setting="ridge",
        values=(30, 300, 3000),
        other=partial(logistic, shape),
        words=("--family", "binomial", "--ridge", str(ridge)),
    )


def selection(shape):
    terms = [[k] for k in range(shape.columns)]
    terms += [list(range(shape.columns, shape.design.shape[1]))] * bool(shape.levels)
    learners = [("statsmodels", refitting(partial(peers.stepwise, terms=terms)))]
    model = te.stepwise(te.linear(shape.formula))
    return Kind(model, shape.design, shape.y, learners, words=("--select", "backward"))


def tree(shape, depth=3):
    return Kind(
        given.tree(depth),
        shape.x,
        shape.y,
        [estimator(given.tree(depth))],
        setting="max_depth",
        values=(1, 2, 3),
        other=partial(tree, shape),
        words=(f"{given.__name__}:tree", f"{given.__name__}:stump"),
    )


def function(shape):
    def loop(x, y):
        rows = pd.DataFrame(x, copy=False).add_prefix("x")
        whole = rows.assign(y=y)
        return lambda train, test: given.line(whole.iloc[train])(rows.iloc[test])

    words = (f"{given.__name__}:line",)
    return Kind(given.line, shape.x, shape.y, [("a bare loop", loop)], words=words)


def kinds_for(shape):
    kinds = {
        "Least squares": least_squares(shape),
        "Ridge": least_squares(shape, 100),
        "Logistic": logistic(shape, 100 * shape.is_wide),
        "Stepwise": selection(shape),
        "Tree": tree(shape),
        "Function": function(shape),
    }
    if shape.is_wide:  # where they have no fit
        del kinds["Least squares"], kinds["Stepwise"]
    return kinds
