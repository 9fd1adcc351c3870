"""GLM submodels. Sweeps of the Hessian give each a start and a bound; Newton makes it exact."""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints, blocks
from trueerror.linalg.grams import pair_products
from trueerror.models.linear.problem import Problem
from trueerror.selection.terms.submodels import Fits, Layout, Submodels, flipped
from trueerror.selection.terms.sweeps import changes, inverses_in, sweep_terms, swept_on


class GlmSubmodels(Submodels):
    """`anchor` is the fit, to all rows, of the terms from which the search starts."""

    def __init__(
        self, layout: Layout, problem: Problem, counts: Floats, anchor: Floats, share: float
    ) -> None:
        self.loss, self.likelihood = problem.objective.loss, problem.centred_likelihood
        self.counts, self.anchor = problem.normalised(counts), anchor
        loss, y, weights = self.loss, problem.sample.y, problem.sample.weights
        rows, distinct = counts.sum(axis=1), (counts > 0).sum(axis=1).astype(float)
        super().__init__(layout, loss.family, rows, distinct, self.counts @ weights)
        eta = self.likelihood.predictor(anchor[None])[0]
        squares = (weights * loss.curvature(y, eta)) @ self.likelihood.columns**2
        self.floors, self.cells = share * squares + 1e-300, len(y)
        # A cost differs from half the deviance only by a term in y.
        self._saturated = loss.cost(y, eta) - loss.family.deviances(y, loss.link.mean(eta)) / 2

    def start(self, terms: Bools) -> Fits:
        origin = np.arange(len(terms))
        near = self._at(origin, terms, np.tile(self.anchor, (len(origin), 1)))
        return self._refined(origin, terms, near.swept)

    def toggled(self, fits: Fits, which: Ints, terms: Ints) -> Fits:
        swept, sound = sweep_terms(fits, which, terms, self.layout, self.floors)
        self.sound[fits.origin[which[~sound]]] = False
        return self._refined(fits.origin[which], flipped(fits, which, terms), swept)

    def _refined(self, origin: Ints, included: Bools, swept: Floats) -> Fits:
        columns = self.layout.columns(included)
        inverses = inverses_in(swept, columns)
        starts = swept[:, -1, :-1] * columns
        found, converged = self.likelihood.refine(
            self.counts[origin], starts, inverses, np.zeros_like(starts)
        )
        self.sound[origin[~converged]] = False
        return self._at(origin, included, np.where(converged[:, None], found, self.anchor))

    def _at(self, origin: Ints, included: Bools, coefficients: Floats) -> Fits:
        """The deviance at these coefficients, and the swept Gram matrix of the next Newton step."""
        likelihood, loss, y = self.likelihood, self.loss, self.likelihood.y
        weights, eta = self.counts[origin] * likelihood.weights, likelihood.predictor(coefficients)
        with np.errstate(all="ignore"):
            hessians = likelihood.information(weights * loss.curvature(y, eta))
            sides = (weights * loss.score(y, eta)) @ likelihood.columns + (
                hessians @ coefficients[:, :, None]
            )[..., 0]
            deviance = 2 * np.vecdot(weights, loss.cost(y, eta) - self._saturated)
        columns = self.layout.columns(included)
        swept, sound = swept_on(hessians, sides, np.zeros(len(origin)), columns, self.floors)
        self.sound[origin[~sound]] = False
        return Fits(
            origin, included, np.maximum(deviance, 1e-12), columns.sum(axis=1), coefficients, swept
        )

    def bounds(self, fits: Fits) -> tuple[Floats, Floats]:
        """Dropping a term costs about its Wald statistic. Where curvature changes no faster than
        exp(|Δη|), that bounds the cost from both sides (Bach 2010, proposition 1)."""
        deviance = fits.deviance[:, None]
        if not self.loss.is_self_concordant:
            return np.where(fits.included, deviance, 1e-12), np.full(fits.included.shape, np.inf)
        wald = np.maximum(changes(fits, self.layout, self.floors)[0], 0)
        largest_se = np.sqrt(self._largest_variances(fits))[:, None] + 1e-3
        moved = np.minimum(largest_se * np.sqrt(wald), 300)
        low, high = (2 * (np.expm1(m) - m) / largest_se**2 for m in (-moved, moved))
        return np.where(fits.included, deviance + low, 1e-12), np.where(
            fits.included, deviance + high, np.inf
        )

    def _largest_variances(self, fits: Fits) -> Floats:
        """For each fit, the largest xᵀH⁻¹x of any row."""
        columns, rows = self.layout.columns(fits.included), self.likelihood.columns
        inverses = inverses_in(fits.swept, columns)
        left, right = np.triu_indices(rows.shape[1])
        packed = inverses[:, left, right] * np.where(left == right, 1, 2)
        parts = blocks(len(rows), max(len(left), len(fits)), least=16)
        return np.max(
            [(packed @ pair_products(rows[part])).max(axis=1, initial=0) for part in parts], axis=0
        )

    def tests(self) -> tuple[Floats, Floats]:
        """Wald's, from the expected information as R and statsmodels take it."""
        full, widths, likelihood = self.full, self.layout.widths, self.likelihood
        eta = likelihood.predictor(full.coefficients)
        with np.errstate(all="ignore"):
            means = self.loss.link.mean(eta)
            curvatures = self.counts * likelihood.weights * self.loss.information(eta)
            expected = likelihood.information(curvatures)
        sides = (expected @ full.coefficients[:, :, None])[..., 0]
        columns = self.layout.columns(full.included)
        swept, sound = swept_on(expected, sides, np.zeros(len(full)), columns, self.floors)
        self.sound &= sound
        gains = changes(replace(full, swept=swept), self.layout, self.floors)[0]
        wald = gains / np.maximum(widths, 1)
        if self.family.has_dispersion:
            pearson = (self.counts * self.family.pearson(likelihood.y, means)) @ likelihood.weights
            wald /= (pearson / np.maximum(self.rows - full.rank, 1))[:, None]
        return wald, np.broadcast_to(widths, wald.shape)
