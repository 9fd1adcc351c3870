"""A random intercept's likelihood, profiled to one ratio of variances, for a batch of fits.

With the ratio γ of the groups' variance to the residual one, generalised least squares is least
squares within groups, plus each group's mean as a row of weight W / (1 + γW).
"""

from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Bools, Floats

_GRID = np.arange(-9.0, 28.0, 3.0)  # of log γW, for the usual group's weight W
_STEPS = 60


@dataclass(frozen=True)
class Components:
    """`deviance` is −2 log-likelihood, apart from the weights' and the design's own terms."""

    coefficients: Floats
    effects: Floats
    ratio: Floats
    residual_variance: Floats
    deviance: Floats


@dataclass(frozen=True)
class GroupSums:
    """Each has a first axis, of fits. `within` is the Gram matrix of [X, y] about the groups'
    `means`. A group that a fit lacks has a weight of zero."""

    within: Floats
    means: Floats
    weights: Floats
    rows: Floats
    restricted: bool = True

    def take(self, fits: Bools) -> "GroupSums":
        return GroupSums(self.within[fits], self.means[fits], self.weights[fits], self.rows[fits])

    @property
    def _df(self) -> Floats:
        return self.rows - self.restricted * (self.within.shape[-1] - 1)

    def _at(self, ratio: Floats) -> tuple[Components, Floats]:
        """The fits at these ratios, and the deviance's slope in γ."""
        damping = 1 + ratio[:, None] * self.weights
        shrunk = self.weights / damping
        weighted = self.means * shrunk[:, :, None]
        gram = self.within + weighted.mT @ self.means
        inverse = np.linalg.inv(gram[:, :-1, :-1])
        beta = np.vecdot(inverse, gram[:, None, -1, :-1])
        left = gram[:, -1, -1] - np.vecdot(beta, gram[:, -1, :-1])
        left = np.maximum(left, 1e-15 * gram[:, -1, -1] + 1e-300)
        pulls = (weighted @ np.append(-beta, np.ones((len(beta), 1)), axis=1)[:, :, None])[:, :, 0]
        variance = left / self._df
        deviance = self._df * (np.log(2 * np.pi * variance) + 1) + np.log(damping).sum(axis=1)
        slope = shrunk.sum(axis=1) - np.vecdot(pulls, pulls) / variance
        if self.restricted:
            deviance += np.linalg.slogdet(gram[:, :-1, :-1]).logabsdet
            slope -= (inverse * (weighted.mT @ weighted)[:, :-1, :-1]).sum(axis=(1, 2))
        return Components(beta, ratio[:, None] * pulls, ratio, variance, deviance), slope

    def maximum(self) -> Components:
        """The likelihood may have two peaks, so a grid brackets the higher before regula falsi
        (Anderson and Björck) finds it. A ratio of zero is a candidate like any other."""
        usual = self.weights.sum(axis=1) / np.count_nonzero(self.weights, axis=1)
        each, places = np.arange(len(usual)), np.log1p(np.append(0, np.exp(_GRID)))

        def at(place: Floats) -> tuple[Components, Floats]:
            found, slope = self._at(np.expm1(place) / usual)
            return found, slope * np.exp(place) / usual  # in log(1 + γW), where it is straighter

        tried = [(f.deviance, s) for f, s in (at(np.full(len(each), place)) for place in places)]
        deviances, slopes = np.array(tried).transpose(1, 0, 2)
        # Where the groups' effects cannot be told from the terms', the likelihood is flat.
        best = np.argmax(deviances <= deviances.min(axis=0) + 1e-9 * self.rows, axis=0)
        other = np.clip(np.where(slopes[best, each] < 0, best + 1, best - 1), 0, len(places) - 1)
        (a, at_a), (b, at_b) = ((places[k], slopes[k, each]) for k in (other, best))
        moving = (at_a * at_b < 0) & (np.abs(at_b) > 1e-11 * self.rows)
        for _ in range(_STEPS):
            with np.errstate(all="ignore"):
                c = np.where(moving, b - at_b * (b - a) / (at_b - at_a), b)
                found, at_c = at(c)
                crossed, factor = at_c * at_b < 0, 1 - at_c / at_b
            moving &= (np.abs(c - b) > 1e-9) & (np.abs(at_c) > 1e-11 * self.rows)
            if not moving.any():
                break
            at_a = np.where(crossed, at_b, at_a * np.where(factor > 0, factor, 0.5))
            a, b, at_b = np.where(crossed, b, a), c, at_c
        return found
