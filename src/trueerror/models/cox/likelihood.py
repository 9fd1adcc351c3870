"""Maximises the penalised partial likelihood: of one set of rows, or of many from a near start."""

from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Bools, Floats
from trueerror.linalg.risk_sets import RiskSets, Sums

_REDUNDANT = 1e-11  # the share of a column's information that those before it must leave
_ITERATIONS = 60
_FLAT = 1e-10  # the gain in log-likelihood at which Newton's method stops
_ENDLESS = 0.02  # a step in η that is still this long, where nothing more is gained
_SETTLED = 1e-9  # a step's length, in standard errors
_ROUNDS, _STEPS_A_ROUND = 6, 5
_LEAST_INFORMATION = 1e-3  # in any direction, as a share of the start's


@dataclass(frozen=True)
class Maximum:
    """`free` are the columns that are not redundant, and `information` is theirs, with the penalty.
    If `monotone`, the likelihood rises for ever along some direction."""

    coefficients: Floats
    free: Bools
    information: Floats
    log_likelihood: float
    monotone: bool


@dataclass(frozen=True, eq=False)
class Likelihood:
    """`x` has standardised columns. It, the `offset` and all counts are in the order of `sets`.
    The objective is the log-likelihood less half of Σ penalty × β²."""

    sets: RiskSets
    x: Floats
    offset: Floats | None

    def eta(self, coefficients: Floats) -> Floats:
        eta = coefficients @ self.x.T
        return eta if self.offset is None else eta + self.offset

    def sums(self, coefficients: Floats, counts: Floats, with_likelihood: bool = True) -> Sums:
        return self.sets.sums(self.eta(coefficients), counts, with_likelihood)

    def information(self, coefficients: Floats, counts: Floats) -> Floats:
        return self.sets.information(self.x, self.eta(coefficients), counts)

    def maximum(self, penalty: Floats, wanted: Bools | None = None) -> Maximum:
        """Of all rows and the `wanted` columns, by Newton's method from zero with step halving."""
        counts, beta = np.ones(len(self.x)), np.zeros(self.x.shape[1])
        whole = self.information(beta, counts) + np.diag(penalty)
        events = float(self.sets.events @ self.sets.weights)
        free = _independent(whole, np.ones(len(beta), bool) if wanted is None else wanted, events)
        own, sums, step = np.ix_(free, free), self.sums(beta, counts), np.zeros(len(beta))

        def objective(at: Floats, found: Sums) -> float:
            return float(found.log_likelihood[0] - penalty @ at**2 / 2)

        for _ in range(_ITERATIONS):
            gradient = (sums.scores[0] @ self.x - penalty * beta)[free]
            step[free] = _solved(whole[own], gradient, events)
            is_flat, least = gradient @ step[free] < _FLAT, objective(beta, sums)
            for share in 0.5 ** np.arange(30):
                tried = self.sums(trial := beta + share * step, counts)
                if objective(trial, tried) >= least - 1e-12 * (1 + abs(least)):
                    beta, sums = trial, tried
                    break
            whole = self.information(beta, counts) + np.diag(penalty)
            if is_flat or share < 1e-4:
                break
        monotone = not penalty.any() and np.ptp(self.x @ step) > _ENDLESS
        return Maximum(beta, free, whole[own], float(sums.log_likelihood[0]), bool(monotone))

    def near(self, start: Maximum, counts: Floats, penalties: Floats) -> tuple[Floats, Bools]:
        """The maximum of each set of counts, and whether it is the one that a plain fit would find.
        The first steps use the start's information, and later ones each set's own."""
        beta, sound = np.tile(start.coefficients, (len(counts), 1)), np.zeros(len(counts), bool)
        whitener = np.linalg.inv(np.linalg.cholesky(start.information)).T
        shares = counts @ (self.sets.events * self.sets.weights)
        shares /= self.sets.events @ self.sets.weights
        active = np.flatnonzero(shares > 0)
        inverses = (whitener @ whitener.T) / shares[active, None, None]
        for turn in range(_ROUNDS):
            own, drawn, penalty = beta[active], counts[active], penalties[active]
            lengths = self.climb(own, drawn, penalty, inverses, _STEPS_A_ROUND if turn else 2)
            beta[active] = own
            sound[active] = (lengths < _SETTLED) & (turn > 0)
            if not len(active := active[~sound[active]]):
                break
            found = [self.information(beta[k], counts[k]) + np.diag(penalties[k]) for k in active]
            sizes, axes = np.linalg.eigh(np.nan_to_num(whitener.T @ found @ whitener))
            firm = sizes.min(axis=1, initial=np.inf) > _LEAST_INFORMATION * shares[active]
            axes, active = whitener @ axes[firm], active[firm]
            inverses = axes / sizes[firm, None] @ axes.transpose(0, 2, 1)
            if not len(active):
                break
        return np.where(sound[:, None], beta, 0), sound

    def climb(
        self,
        beta: Floats,
        counts: Floats,
        penalties: Floats,
        inverses: Floats,
        steps: int,
        settled: float = _SETTLED,
    ) -> Floats:
        """Moves `beta` by fixed inverses of the information. Gives the last step's length."""
        for _ in range(steps):
            gradient = self.sums(beta, counts, False).scores @ self.x - penalties * beta
            step = (inverses @ gradient[..., None])[..., 0]
            lengths = np.sqrt(np.abs(np.vecdot(step, gradient)))
            beta += step / np.maximum(np.abs(step).max(axis=1, keepdims=True, initial=0), 1)
            if lengths.max(initial=0) < settled:
                break
        return lengths


def _independent(information: Floats, wanted: Bools, events: float) -> Bools:
    """The columns that add something to those before them."""
    left, free = information.copy(), np.zeros(len(wanted), dtype=bool)
    for k in np.flatnonzero(wanted):
        if left[k, k] > _REDUNDANT * max(information[k, k], events):
            free[k] = True
            left[k:, k:] -= np.outer(left[k:, k], left[k, k:] / left[k, k])
    return free


def _solved(information: Floats, gradient: Floats, events: float) -> Floats:
    """Along an endless direction, rounding may leave the information at zero or below."""
    sizes, axes = np.linalg.eigh(information)
    return axes @ (gradient @ axes / np.maximum(sizes, 1e-15 * events))
