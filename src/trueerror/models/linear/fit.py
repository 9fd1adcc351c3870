"""One fit of a linear or generalised linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints, Rows
from trueerror.data.columns import Columns
from trueerror.data.formulas.design import Design
from trueerror.data.formulas.predictors import columns_of, total_offset
from trueerror.data.imputation import Imputation, indicator_name
from trueerror.data.matrix import SparseMatrix
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.data.table import Table
from trueerror.errors import InputError
from trueerror.linalg.basis import Basis
from trueerror.linalg.conditioning import (
    PENALISED_CONDITION,
    WELL_CONDITIONED,
    condition,
    conditioned,
    rotated,
)
from trueerror.linalg.equations import ByRows, Equations
from trueerror.linalg.levels import ByLevels, LevelBasis
from trueerror.linalg.newton import Likelihood
from trueerror.models.base import FitLog, Fitted
from trueerror.models.families import Family, Link


@dataclass(frozen=True)
class Objective:
    """What a fit minimises: the deviance plus `ridge` times the squared coefficients."""

    family: Family
    link: Link
    ridge: float = 0.0
    standardise: bool = True

    @property
    def is_least_squares(self) -> bool:
        return self.family.name == "gaussian"

    @property
    def rescales(self) -> bool:
        """Whether the penalty on each column depends on the training rows."""
        return bool(self.ridge) and self.standardise


class Problem:
    """An objective on one sample's design. Each step of the algebra waits until it is needed."""

    def __init__(self, objective: Objective, sample: Sample) -> None:
        self.objective, self.sample = objective, sample
        x = sample.x
        columns, self.imputation = x.columns, None
        if x.imputed is not None:
            self.imputation = Imputation.learn(columns, sample.weights, x.imputed)
            columns = self.imputation.apply(columns)
        self.design = Design(x.intercept, x.terms, columns, sample.weights, sample.ids)
        # A GLM's basis holds no target: zeros take its place.
        y: Floats = np.zeros(len(sample))
        if objective.is_least_squares:
            y = sample.y if sample.offset is None else sample.y - sample.offset
        matrix, others = self.design.matrix, (x.intercept, y, sample.prior_weights)
        self.centred = (
            LevelBasis(matrix, *others)
            if isinstance(matrix, SparseMatrix)
            else Basis(matrix, *others)
        )

    @property
    def has_fixed_span(self) -> bool:
        """Whether the columns span the same space whichever rows they are learned from. Beside a
        column's indicator, it matters not what fills its gaps, unless other columns multiply it."""
        design, imputed = self.design, set(self.sample.x.imputed or ())
        if not imputed:
            return design.is_fixed
        read = [columns_of([term]) for term in design.terms]
        tied = [names for names in read if len(names) > 1]
        tied += [list(factor.expression.columns) for factor in design.factors]
        tied += [[name] for name in imputed if [indicator_name(name)] not in read]
        return design.is_fixed and all(map(imputed.isdisjoint, tied))

    @cached_property
    def variances(self) -> Floats:
        standardise = self.objective.standardise
        return self.centred.variances if standardise else np.ones(self.design.width)

    def penalties(self, variances: Floats) -> Floats:
        """For columns of these variances, the penalty on each coefficient, the intercept's too."""
        free = np.zeros((*variances.shape[:-1], int(self.design.intercept)))
        return np.concatenate([free, self.objective.ridge * variances], axis=-1)

    @cached_property
    def stiffness(self) -> float:
        """How many times the penalty the columns' sums of squares are, all together."""
        spread = (self.centred.variances / self.variances).sum()
        return float(spread * self.sample.weights.sum() / self.objective.ridge)

    @property
    def is_wide(self) -> bool:
        return bool(self.objective.ridge) and self.centred.width > len(self.sample)

    @cached_property
    def equations(self) -> Equations:
        """In the cheapest form that is safe."""
        centred, ridge = self.centred, self.objective.ridge
        penalty = self.penalties(self.variances) if ridge else np.zeros(centred.width)
        if isinstance(centred, LevelBasis) and not self.is_wide:
            by_levels = ByLevels(centred, penalty)
            if by_levels.condition() < (PENALISED_CONDITION if ridge else WELL_CONDITIONED):
                return by_levels
        if not ridge:
            basis = conditioned(centred)
            return Equations(basis, np.zeros(basis.width))
        if self.is_wide:
            if centred.intercept and self.stiffness < PENALISED_CONDITION:
                return ByRows.of(centred, penalty)
        elif condition((plain := Equations(centred, penalty)).matrix) < PENALISED_CONDITION:
            return plain
        basis = rotated(centred, np.sqrt(self.variances))
        return Equations(basis, self.penalties(np.ones(basis.width - centred.intercept)))

    @property
    def basis(self) -> Basis:
        """The columns in which to solve."""
        return self.equations.basis

    @property
    def penalty(self) -> Floats:
        return self.equations.penalty

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.likelihood_in(self.basis)

    def likelihood_in(self, basis: Basis) -> Likelihood:
        sample = self.sample
        return Likelihood(self.objective.link, basis, sample.y, sample.weights, sample.offset)

    @cached_property
    def solution(self) -> tuple[Floats, bool]:
        """The coefficients in `basis`, and whether the fit met separation."""
        if self.objective.is_least_squares:
            return self.equations.least_squares(), False
        return self.likelihood.solve(self.equations)

    def with_offset(self, eta: Floats, rows: Rows = slice(None)) -> Floats:
        return eta if self.sample.offset is None else eta + self.sample.offset[rows]

    @cached_property
    def eta(self) -> Floats:
        return self.with_offset(self.basis.predict(self.solution[0][None])[0])

    @cached_property
    def hessian(self) -> Equations:
        """Of half the objective, at the solution. Its `mass` is each row's curvature."""
        if self.objective.is_least_squares:
            return self.equations
        curvatures = self.objective.link.curvature(self.sample.y, self.eta)
        return self.equations.at(self.sample.weights * curvatures)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """The rank or, under a penalty, the trace of the hat matrix."""
        return self.hessian.degrees_of_freedom() if self.objective.ridge else self.basis.width


def means_of(link: Link, eta: Floats) -> Floats:
    if link.name in ("logit", "probit"):
        # Equal rows must tie in a ranking, whichever way BLAS rounded each.
        eta = (eta + 4096.0) - 4096.0
    return link.mean(eta)


class LinearFit(Fitted):
    """`coefficients` are by name, a redundant column's being zero; `terms` are the formula's."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        basis, (solved, separated) = problem.basis, problem.solution
        self._beta = solved if basis.back is None else basis.back @ solved
        if basis.null.size and problem.design.factors:
            self._beta = _settled(self._beta, basis.null, problem)
        self.events = ("separation",) * separated

    @property
    def terms(self) -> list[str]:
        return self.problem.design.labels

    @property
    def coefficients(self) -> dict[str, float]:
        design, centred = self.problem.design, self.problem.centred
        slopes = self._beta[int(design.intercept) :]
        named = dict(zip(design.names, slopes.tolist(), strict=True))
        if not design.intercept:
            return named
        name = "(Intercept)" if "Intercept" in named else "Intercept"
        return {name: float(self._beta[0] + centred.centre - centred.shift @ slopes), **named}

    def __repr__(self) -> str:
        return f"<{self.problem.objective.family.name} fit: {' + '.join(self.terms) or '1'}>"

    def predict(self, new_rows: Any) -> Floats:
        """One prediction a row; NaN for a row that lacks a value that the formula needs."""
        table, x = Table(new_rows), self.problem.sample.x
        trained = self.problem.sample.source.table
        if not table.is_frame and not trained.is_frame and table.names != trained.names:
            raise InputError(
                f"The new rows have {len(table.names)} columns, not {len(trained.names)}."
            )
        used = set(columns_of(x.terms, x.offsets))
        names = [name for name in x.columns.all_names if used & {name, indicator_name(name)}]
        columns = Columns.read(table, names)
        needed = used if x.imputed is None else columns_of((), x.offsets)
        gaps = [rows for name, rows in columns.gaps().items() if name in needed]
        whole = ~np.any([np.zeros(table.length, dtype=bool), *gaps], axis=0)
        ids, predictions = np.flatnonzero(whole), np.full(table.length, np.nan)
        if len(ids):
            columns = columns.take(ids).typed_like(x.columns)
            predictions[ids] = self._means(
                columns, total_offset(x.offsets, columns, ids), ids, FitLog()
            )
        return predictions

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return sample.predictions(self._means(sample.x.columns, sample.offset, sample.ids, log))

    def _means(self, columns: Columns, offset: Floats | None, ids: Ints, log: FitLog) -> Floats:
        centred = self.problem.centred
        if self.problem.imputation is not None:
            columns = self.problem.imputation.apply(columns)
        matrix, unseen = self.problem.design.apply(columns, ids)
        log.unseen.update(ids[unseen].tolist())
        eta = centred.predict(self._beta[None], matrix)[0]
        return means_of(self.problem.objective.link, eta if offset is None else eta + offset)


def _settled(beta: Floats, null: Floats, problem: Problem) -> Floats:
    """Of the coefficients that fit equally well, those whose last terms have the least effect.

    An empty cell of an interaction thus gets the main effects alone, whatever its levels' names.
    """
    sizes, free = problem.centred.magnitudes, int(problem.design.intercept)
    null = np.linalg.qr(null * sizes[:, None])[0]
    for span, departures in reversed(list(problem.design.departures())):
        term = slice(span.start + free, span.stop + free)
        _, reach, axes = np.linalg.svd(null[term])
        count = int((reach > 1e-7).sum())
        if count:
            moves, null = null @ axes[:count].T / sizes[:, None], null @ axes[count:].T
            beta = (
                beta - moves @ np.linalg.lstsq(departures @ moves[term], departures @ beta[term])[0]
            )
    return beta
