"""Runs plain scikit-learn linear models on the fast engines, where the answer is the same.

Anything in doubt is refitted: it is the user's model that is measured, faults included.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from trueerror.data.arrays import Floats, Ints
from trueerror.data.columns import Columns
from trueerror.data.formulas.expression import column
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.sample import Sample
from trueerror.data.table import Table
from trueerror.models.families import FAMILIES
from trueerror.models.grams import LEAST_SHARE
from trueerror.models.least_squares import LeastSquares
from trueerror.models.linear import engine_class
from trueerror.models.linear_engine import LinearEngine
from trueerror.models.linear_fit import Objective, Problem
from trueerror.models.protocol import Engine, Facts, Model
from trueerror.models.tuned_ridge import SCORINGS, RidgeSearch, TunedRidge
from trueerror.splits.plans import Plan

ANY = None
# For each class, every option that we know, with the values that leave its objective as ours.
_OPTIONS: dict[type, dict[str, tuple[Any, ...] | None]] = {
    StandardScaler: {"copy": ANY, "with_mean": ANY, "with_std": (True,)},
    linear_model.LinearRegression: {
        **dict.fromkeys(("copy_X", "fit_intercept", "n_jobs", "tol"), ANY),
        "positive": (False,),
    },
    linear_model.Ridge: {
        **dict.fromkeys(("alpha", "copy_X", "max_iter", "random_state", "tol"), ANY),
        "fit_intercept": (True,),
        "positive": (False,),
        "solver": ("auto", "cholesky", "svd"),
    },
    linear_model.RidgeCV: {
        **dict.fromkeys(("alphas", "cv", "gcv_mode", "store_cv_results"), ANY),
        "fit_intercept": (True,),
        "alpha_per_target": (False,),
        "scoring": tuple(SCORINGS),
    },
    linear_model.LogisticRegression: {
        **dict.fromkeys(("C", "intercept_scaling", "max_iter", "n_jobs", "random_state"), ANY),
        **dict.fromkeys(("tol", "verbose", "warm_start"), ANY),
        "fit_intercept": (True,),
        "class_weight": (None,),
        "dual": (False,),
        "penalty": ("l2", "deprecated", None),
        "l1_ratio": (None, 0),
        "solver": ("lbfgs", "newton-cg", "newton-cholesky"),
        "multi_class": ("deprecated",),
    },
    GridSearchCV: {
        **dict.fromkeys(
            ("estimator", "param_grid", "cv", "n_jobs", "verbose", "pre_dispatch"), ANY
        ),
        **dict.fromkeys(("error_score", "return_train_score"), ANY),
        "refit": (True,),
        "scoring": tuple(SCORINGS),
    },
}


def _is_plain(estimator: Any) -> bool:
    known = _OPTIONS.get(type(estimator))
    return known is not None and all(
        name in known and (known[name] is ANY or value in (known[name] or ()))
        for name, value in estimator.get_params(deep=False).items()
    )


def _unwrapped(estimator: Any) -> tuple[Any, bool]:
    """The last step, if it is plain and at most a plain scaler precedes it; and if one does."""
    steps = [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]
    scaled = len(steps) == 2 and type(steps[0]) is StandardScaler
    return steps[-1] if len(steps) == 1 + scaled and all(map(_is_plain, steps)) else None, scaled


def recognised_engine(model: Model, estimator: Any, sample: Sample) -> Engine | None:
    last, scaled = _unwrapped(estimator)
    if last is None or type(last) is StandardScaler or (columns := _numeric(sample.x)) is None:
        return None
    if type(last) in (GridSearchCV, linear_model.RidgeCV):
        search = _ridge_search(last, scaled)
        suits = sample.weights is None and columns.numbers.width <= max(len(sample) / 2, 200)
        return TunedRidge(model, sample, search, columns.numbers) if search and suits else None
    logistic = type(last) is linear_model.LogisticRegression
    ridge = getattr(last, "alpha", 0.0)
    if logistic and last.penalty is not None:
        ridge = 1 / last.C if last.C > 0 else -1
    if np.ndim(ridge) or not 0 <= ridge < np.inf or (hasattr(last, "alpha") and not ridge):
        return None
    # A pipeline's scaler gets no weights, and its centring would stand in for an intercept.
    if sample.target.multiclass or (
        scaled and (not last.fit_intercept or (ridge and sample.weights is not None))
    ):
        return None
    family = FAMILIES["binomial" if logistic else "gaussian"]
    sample = replace(sample, target=replace(sample.target, labelled=False))
    terms = tuple((column(name),) for name in columns.names)
    as_linear = replace(sample, x=Predictors(columns, last.fit_intercept, terms, ()))
    problem = Problem(Objective(family, family.link(None), float(ridge), scaled), as_linear)
    if not logistic and not ridge:
        return _Regression(model, sample, problem, getattr(last, "tol", 1e-6), scaled)
    if not ridge and problem.basis.redundant:
        return None
    engine = engine_class(problem)(model, sample, problem)
    return engine if engine.fast and (not logistic or _solver_agrees(engine, last)) else None


def _numeric(x: Any) -> Columns | None:
    """The predictors, if scikit-learn would take them as complete double-precision numbers."""
    types = set(x.dtypes) if isinstance(x, pd.DataFrame) else {x.dtype}
    exact = all(isinstance(t, np.dtype) and (t.kind in "iub" or t == np.float64) for t in types)
    if not exact or hasattr(x, "tocsr"):
        return None
    table = Table(x)
    columns = Columns.read(table, table.names)
    return None if columns.gaps() else columns


def _solver_agrees(engine: LinearEngine, estimator: Any) -> bool:
    """One real fit shows whether the solver gets to the optimum, with iterations to spare."""
    fitted: Any = engine.fitted
    last = fitted.estimator.steps[-1][1] if hasattr(fitted.estimator, "steps") else fitted.estimator
    gap = np.abs(fitted.predict_sample(engine.sample, Facts()) - engine.training).max()
    return bool(last.n_iter_.max() <= 0.6 * estimator.max_iter and gap <= 50 * estimator.tol + 1e-7)


def _ridge_search(search: Any, scaled: bool) -> RidgeSearch | None:
    if type(search) is linear_model.RidgeCV:
        alphas, within = np.atleast_1d(search.alphas), False
        if search.cv is None and search.scoring not in (None, "neg_mean_squared_error"):
            return None
    else:
        inner, within = _unwrapped(search.estimator)
        grid = search.param_grid
        name = (
            f"{search.estimator.steps[-1][0]}__alpha"
            if type(search.estimator) is Pipeline
            else "alpha"
        )
        if (
            type(inner) is not linear_model.Ridge
            or not isinstance(grid, dict)
            or list(grid) != [name]
        ):
            return None
        alphas = np.asarray(grid[name])
    if (
        alphas.ndim != 1
        or alphas.dtype.kind not in "fi"
        or not len(alphas)
        or not (alphas > 0).all()
    ):
        return None
    each_row = type(search) is linear_model.RidgeCV and search.cv is None
    label = name if type(search) is GridSearchCV else "alpha"
    return RidgeSearch(label, alphas, search.cv, search.scoring, each_row, scaled or within, within)


class _Regression(LeastSquares):
    """LinearRegression drops directions whose singular value is below `cutoff` times the largest."""

    def __init__(self, model: Model, sample: Sample, problem: Problem, cutoff: float, scaled: bool):
        super().__init__(model, sample, problem)
        self._cutoff, self._scaled = max(cutoff, 1e-7), scaled

    @cached_property
    def least_share(self) -> float:  # type: ignore[override]
        gram = self.problem.centred.gram[:-1, :-1]
        if self.problem.design.intercept:
            gram = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]
        if self._scaled:
            scales = np.sqrt(self.problem.centred.variances)
            gram = gram / np.outer(scales, scales)
        least, most = np.linalg.eigvalsh(gram)[[0, -1]]
        return max(LEAST_SHARE, 10 * self._cutoff**2 * most / least) if least > 0 else np.inf

    @cached_property
    def fast(self) -> bool:  # type: ignore[override]
        return self.problem.centred.width < len(self.sample) and self.least_share < 0.1

    @cached_property
    def training(self) -> Floats:
        return self.problem.eta if self.fast else self.fitted.predict_sample(self.sample, Facts())

    def shortcut(self, plan: Plan, predictions: Floats, facts: Facts) -> Ints:
        self.anticipate(plan)
        return super().shortcut(plan, predictions, facts) if self.fast else np.arange(plan.size)
