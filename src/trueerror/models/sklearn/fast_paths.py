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

from trueerror.data import limits
from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.columns import Columns
from trueerror.data.formulas.expression import column
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.data.table import Table
from trueerror.errors import InputError
from trueerror.linalg.grams import LEAST_SHARE
from trueerror.models.base import Engine, FitLog, Model
from trueerror.models.families import FAMILIES
from trueerror.models.linear.engine import LinearEngine
from trueerror.models.linear.glm import Glm
from trueerror.models.linear.least_squares import LeastSquares
from trueerror.models.linear.model import engine_class
from trueerror.models.linear.problem import L2Penalty, Objective, Problem
from trueerror.models.sklearn.introspection import library
from trueerror.models.sklearn.tuned_path import SCORINGS, PathSearch, TunedPath
from trueerror.splits.plans import Plan

_LOGIT_GAP = 0.02  # how far a solver may stop from the optimum, in any row's log odds
_LOGIT_MOVE = 3.0  # how far a split may move any row's log odds before it counts as near separation
_STIFFEST = 1e9
_DESCENT_COLUMNS = 500

ANY = None
_DESCENT: dict[str, tuple[Any, ...] | None] = {
    **dict.fromkeys(("alpha", "l1_ratio", "copy_X", "max_iter", "random_state", "tol"), ANY),
    **dict.fromkeys(("alphas", "cv", "eps", "n_jobs", "verbose"), ANY),
    "fit_intercept": (True,),
    "positive": (False,),
    "precompute": (False, "auto"),
    "selection": ("cyclic",),
    "warm_start": (False,),
}
_DESCENDING = (
    *(linear_model.Lasso, linear_model.ElasticNet),
    *(linear_model.LassoCV, linear_model.ElasticNetCV),
)
_LOOSEST_DESCENT = 1e-8  # at a larger `tol`, coordinate descent stops visibly short of the optimum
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
    **dict.fromkeys(_DESCENDING, _DESCENT),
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
    if known is None:
        return False
    try:
        estimator._validate_params()  # no fit may ever run to refuse a bad value
    except (ValueError, AttributeError):
        return False
    return all(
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
    if type(last) in (GridSearchCV, *_DESCENDING):
        find = _alpha_search if type(last) is GridSearchCV else _own_search
        search = find(last, scaled) if sample.prior_weights is None else None
        if search and search.descent and not _suits_descent(search.descent, columns):
            return None
        return TunedPath(model, sample, search, columns.numbers) if search else None
    logistic = type(last) is linear_model.LogisticRegression
    ridge = getattr(last, "alpha", 0.0)
    if logistic and getattr(last, "penalty", "l2") is not None:
        ridge = 1 / last.C
    if np.ndim(ridge) or not 0 <= ridge < np.inf or (hasattr(last, "alpha") and not ridge):
        return None
    # A pipeline's scaler gets no weights, and its centring would stand in for an intercept.
    if sample.response.multiclass or (
        scaled and (not last.fit_intercept or (ridge and sample.prior_weights is not None))
    ):
        return None
    by_rows = ridge and len(sample) <= limits.GRAM_COLUMNS
    if columns.numbers.width > (limits.COLUMNS if by_rows else limits.GRAM_COLUMNS):
        return None  # these limits are of our algebra, not of the estimator
    family = FAMILIES["binomial" if logistic else "gaussian"]
    terms = tuple((column(name),) for name in columns.names)
    as_linear = replace(sample, x=Predictors(columns, last.fit_intercept, terms, ()))
    problem = Problem(Objective(family.loss(), L2Penalty(float(ridge), scaled)), as_linear)
    if scaled and _is_nearly_constant(problem):
        return None
    if not logistic and not ridge:
        return _Regression(model, sample, problem, getattr(last, "tol", 1e-6), scaled)
    if not ridge and problem.basis.redundant:
        return None
    kind = engine_class(problem)
    if logistic:
        engine = _Logistic(model, sample, problem)
        return engine if kind is Glm and engine.is_reached_by_solver() else None
    # Past this, a solver that squares the design would give another answer.
    if (problem.is_wide or problem.basis is not problem.centred) and problem.stiffness > _STIFFEST:
        return None
    return kind(model, sample, problem) if kind is not LinearEngine else None


def _numeric(x: Any) -> Columns | None:
    """The predictors, if scikit-learn would take them as complete double-precision numbers."""
    types = set(x.dtypes) if isinstance(x, pd.DataFrame) else {x.dtype}
    exact = all(isinstance(t, np.dtype) and (t.kind in "iub" or t == np.float64) for t in types)
    if not exact or hasattr(x, "tocsr") or x.ndim != 2:
        return None
    table = Table(x)
    columns = Columns.read(table, table.names)
    try:
        return None if columns.gaps() else columns
    except InputError:  # infinite or huge values, which are the estimator's to judge
        return None


def _is_nearly_constant(problem: Problem) -> bool:
    """Whether StandardScaler may take a column's spread for rounding, in any training set that the
    algebra would vouch for."""
    basis = problem.centred
    rounding = len(problem.sample) * np.finfo(float).eps * basis.shift
    return bool((LEAST_SHARE * basis.variances <= rounding**2)[~basis.is_constant].any())


def _alpha_search(search: Any, scaled: bool) -> PathSearch | None:
    inner, within = _unwrapped(search.estimator)
    step = f"{search.estimator.steps[-1][0]}__" if type(search.estimator) is Pipeline else ""
    name, grid = f"{step}alpha", search.param_grid
    if not hasattr(inner, "alpha") or not isinstance(grid, dict) or list(grid) != [name]:
        return None
    if hasattr(search.cv, "split") and library(search.cv) != "sklearn":
        return None  # it may read X, which it must get as the search would hand it
    alphas = np.asarray(grid[name])
    if alphas.ndim != 1 or alphas.dtype.kind not in "fi" or not (len(alphas) and alphas.min() > 0):
        return None
    descent = inner if type(inner) in _DESCENDING else None
    return PathSearch(name, alphas, search.cv, search.scoring, scaled or within, within, descent)


def _own_search(last: Any, scaled: bool) -> PathSearch | None:
    """A lasso or an elastic net: over its own grid, or at its one penalty."""
    cv, alphas = getattr(last, "cv", None), last.alphas if hasattr(last, "cv") else [last.alpha]
    if hasattr(cv, "split") and library(cv) != "sklearn":
        return None
    if np.ndim(alphas):
        alphas = np.sort(np.asarray(alphas, dtype=float))[::-1]
    if not np.size(alphas) or not np.min(alphas) > 0:
        return None
    return PathSearch("", alphas, cv, "neg_mean_squared_error", scaled, False, last)


def _suits_descent(last: Any, columns: Columns) -> bool:
    """Whether its solver can be trusted to reach an optimum, of which there is only one."""
    mix, width = getattr(last, "l1_ratio", 1), columns.numbers.width
    is_narrow = width < min(len(columns), _DESCENT_COLUMNS)
    return bool(is_narrow and last.tol <= _LOOSEST_DESCENT and not np.ndim(mix) and mix > 0)


class _Logistic(Glm):
    """Near separation the loss is flat, and scikit-learn stops far short of the optimum."""

    def is_reached_by_solver(self) -> bool:
        """One real fit shows whether the solver gets to the optimum, with iterations to spare."""
        fitted: Any = self.fitted
        last = _unwrapped(fitted.estimator)[0]
        sign = 1 if last.classes_[1] == self.sample.response.event else -1
        eta = sign * fitted.estimator.decision_function(self.sample.x.copy())
        close = np.abs(eta - self.problem.eta).max() <= _LOGIT_GAP
        return bool(close and last.n_iter_.max() <= 0.6 * last.max_iter)

    def coefficients(self, plan: Plan, splits: Ints, log: FitLog) -> tuple[Floats, Bools]:
        coefficients, sound = super().coefficients(plan, splits, log)
        moves = np.abs(self.basis.predict(coefficients) - self.problem.eta).max(axis=1)
        return coefficients, sound & (moves < _LOGIT_MOVE)


class _Regression(LeastSquares):
    """LinearRegression drops directions with a singular value below `cutoff` times the largest."""

    def __init__(self, model: Model, sample: Sample, problem: Problem, cutoff: float, scaled: bool):
        super().__init__(model, sample, problem)
        self._cutoff, self._scaled = max(cutoff, 1e-7), scaled

    @cached_property
    def least_share(self) -> float:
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
    def training(self) -> Predictions:
        return super().training if self.fast else self.fitted.predict_sample(self.sample, FitLog())

    def shortcut(self, plan: Plan, predictions: Floats, log: FitLog) -> Ints:
        self.anticipate(plan)
        return super().shortcut(plan, predictions, log) if self.fast else np.arange(plan.size)
