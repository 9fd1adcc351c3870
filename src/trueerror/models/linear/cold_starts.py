"""Unpenalised GLMs whose splits meet separation, or lose a level, fitted a batch at a time."""

from typing import Self

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, blocks
from trueerror.linalg.batched_newton import Absorbed, Fits, solve_each
from trueerror.linalg.levels import LevelBasis
from trueerror.models.base import FitLog
from trueerror.models.linear.problem import Problem
from trueerror.splits.plans import Plan, Resamples

_CELLS = 100_000  # a step holds a dozen such arrays
_MOST_PRODUCTS = 30_000_000
_STILL = 1e-8
_MOST_COLUMNS = 100
LEAST_SPLITS = 4  # fewer do not repay the setting up


class ColdStarts:
    """The widest factor is absorbed, if it enters only as a main effect. Its unseen levels get the
    average effect, as in a refit."""

    def __init__(self, problem: Problem, columns: Floats, absorbed: int | None) -> None:
        self._problem, every = problem, problem.design.codes
        self._others = [
            codes for k, codes in enumerate(every) if k != absorbed or problem.basis.redundant
        ]
        codes = np.zeros(len(columns), dtype=np.intp) if absorbed is None else every[absorbed]
        self._design = Absorbed(columns, codes)

    @classmethod
    def of(cls, problem: Problem) -> Self | None:
        objective, design, basis = problem.objective, problem.design, problem.centred
        plain = (
            objective.loss.is_convex and not objective.is_least_squares and not objective.penalty
        )
        if not plain or not design.intercept or not problem.has_fixed_span:
            return None
        spans = {
            k: [s for s, c in zip(design.spans, design.codings, strict=True) if factor in dict(c)]
            for k, factor in enumerate(design.factors)
        }
        alone = [
            k
            for k, own in spans.items()
            if len(own) == 1 and len(design.codings[design.spans.index(own[0])]) == 1
        ]
        absorbed = max(alone, key=lambda k: design.factors[k].width, default=None)
        is_sparse = (
            isinstance(basis, LevelBasis)
            and absorbed is not None
            and spans[absorbed][0].start + 1 == basis.span.start
        )
        width = len(basis.others) if is_sparse and isinstance(basis, LevelBasis) else basis.width
        if width > _MOST_COLUMNS or basis.length * width**2 > 2 * _MOST_PRODUCTS:
            return None
        columns = basis.rest if is_sparse and isinstance(basis, LevelBasis) else basis.columns()
        return cls(
            problem, columns if isinstance(columns, np.ndarray) else columns.toarray(), absorbed
        )

    def shortcut(self, plan: Plan, splits: Ints, predictions: Floats, log: FitLog) -> Ints:
        """Fills in these splits, and returns those that must be refitted after all."""
        problem, left = self._problem, np.zeros(plan.size, dtype=bool)
        for codes in self._others:
            left |= plan.lacks_level(codes)
        tried = splits[~left[splits]]
        cells = max(plan.length, self._design.count * self._design.width)
        for batch in blocks(len(tried), cells, _CELLS):
            some = tried[batch]
            weights = problem.normalised(plan.counts(some)) * problem.sample.weights
            sound = self._design.keep_rank(weights, problem.sample.weights) & weights.any(axis=1)
            left[some[~sound]] = True
            if sound.any():
                fits = solve_each(problem.centred_likelihood, self._design, weights[sound])
                left[some[sound]] = ~self._fill(
                    plan, some[sound], weights[sound], fits, predictions, log
                )
        return splits[left[splits]]

    def _fill(
        self,
        plan: Plan,
        splits: Ints,
        weights: Floats,
        fits: Fits,
        predictions: Floats,
        log: FitLog,
    ) -> Bools:
        problem, design = self._problem, self._design
        unseen = design.by_level(weights)[:, design.codes] == 0
        if unseen.any():
            slopes_part = fits.slopes @ design.whole.T
            average = np.vecdot(weights, fits.eta - slopes_part) / weights.sum(axis=1)
            np.copyto(fits.eta, average[:, None] + slopes_part, where=unseen)
            drift = np.vecdot(weights, np.abs(fits.last)) / weights.sum(axis=1)
            np.copyto(fits.last, drift[:, None], where=unseen)
        done = fits.converged & np.isfinite(fits.eta).all(axis=1)
        for k in np.flatnonzero(done):
            entries = splits[k] if isinstance(plan, Resamples) else plan.entries(splits[k])
            rows = slice(None) if isinstance(plan, Resamples) else plan.rows[entries]
            eta, means = problem.with_offset(fits.eta[k, rows], rows), problem.objective.loss.means
            predictions[entries] = found = means(eta)
            # A row on the separating boundary never settles, nor does an average of levels that
            # run off, so rounding decides them.
            if fits.separated[k] and np.abs(found - means(eta - fits.last[k, rows])).max() > _STILL:
                done[k] = False
                continue
            log.unseen.update(problem.sample.ids[rows][unseen[k, rows]].tolist())
        if separated := int(fits.separated[done].sum()):
            log.events["separation"] += separated
        return done
