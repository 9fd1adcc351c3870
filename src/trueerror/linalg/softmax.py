"""Newton's method for the softmax of several linear predictors, on a batch of weightings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats
from trueerror.linalg.grams import inverses_of, pair_products, weighted_grams

_SETTLED = 1e-14  # a step's squared length, for each unit of weight


def softmax(eta: Floats) -> Floats:
    """Over the last axis but one, where a first class whose η is zero is added."""
    odds = np.zeros((*eta.shape[:-2], eta.shape[-2] + 1, eta.shape[-1]))
    odds[..., 1:, :] = eta
    if np.abs(eta).max(initial=0) > 300:
        odds -= odds.max(axis=-2, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=-2, keepdims=True)
    return odds


@dataclass(frozen=True, eq=False)
class Softmax:
    """Minimises the weighted cross-entropy, plus half of `penalty` times the squares of each
    column's coefficients about their mean over the classes. So no class is special.

    `hits` are classes by rows. Coefficients are fits by classes after the first by columns.
    """

    columns: Floats
    hits: Floats
    penalty: Floats

    @cached_property
    def _products(self) -> Floats | None:
        is_small = self.columns.size * self.columns.shape[1] <= 2 * BATCH_CELLS
        return pair_products(self.columns) if is_small else None

    @cached_property
    def _ridge(self) -> Floats:
        classes = len(self.hits)
        return np.kron(np.eye(classes - 1) - 1 / classes, np.diag(self.penalty))

    def eta(self, beta: Floats) -> Floats:
        flat = beta.reshape(-1, beta.shape[-1]) @ self.columns.T
        return flat.reshape(*beta.shape[:-1], -1)

    def hessians(self, shares: Floats, weights: Floats) -> Floats:
        """Each block is a sum of Gram matrices weighted by a pair of classes' probabilities."""
        classes, width = len(self.hits), self.columns.shape[1]
        blocks = np.zeros((len(weights), classes, width, classes, width))
        for a in range(classes - 1):
            pairs = (weights * shares[:, a])[:, None] * shares[:, a + 1 :]
            grams = weighted_grams(self.columns, pairs.reshape(-1, pairs.shape[2]), self._products)
            for b, gram in enumerate(
                grams.reshape(len(weights), -1, width, width).swapaxes(0, 1), a + 1
            ):
                blocks[:, a, :, b] = blocks[:, b, :, a] = -gram
                blocks[:, a, :, a] += gram
                blocks[:, b, :, b] += gram
        return blocks[:, 1:, :, 1:].reshape(len(weights), *self._ridge.shape) + self._ridge

    def _slopes(self, beta: Floats, shares: Floats, weights: Floats) -> Floats:
        """Minus the gradients, a flat row each."""
        misses = (self.hits[1:] - shares[:, 1:]) * weights[:, None]
        slopes = (misses.reshape(-1, misses.shape[2]) @ self.columns).reshape(len(weights), -1)
        return slopes - beta.reshape(len(beta), -1) @ self._ridge

    def _objective(self, beta: Floats, weights: Floats) -> float:
        with np.errstate(divide="ignore"):
            logs = np.log((softmax(self.eta(beta)) * self.hits).sum(axis=1))
        return float(beta.ravel() @ self._ridge @ beta.ravel() / 2 - np.vdot(weights, logs))

    def solve(self, weights: Floats) -> tuple[Floats, bool]:
        """One fit, by damped steps; and whether its classes are separated, which shows as steps
        that stay long while they gain nothing."""
        beta, weights = np.zeros((1, len(self.hits) - 1, self.columns.shape[1])), weights[None]
        now = self._objective(beta, weights)
        for _ in range(200):
            shares = softmax(self.eta(beta))
            slopes, hessian = (
                self._slopes(beta, shares, weights)[0],
                self.hessians(shares, weights)[0],
            )
            hessian[np.diag_indices_from(hessian)] *= 1 + 1e-13
            step = np.linalg.solve(hessian + 1e-300 * np.eye(len(slopes)), slopes).reshape(
                beta.shape
            )
            if step.ravel() @ slopes <= _SETTLED * weights.sum():
                break
            for share in 0.5 ** np.arange(40):
                if (after := self._objective(beta + share * step, weights)) <= now * (1 + 1e-14):
                    beta, now = beta + share * step, after
                    break
            else:
                break
        separated = bool(np.abs(self.eta(step)).max() > 0.05)
        return (beta if separated else beta + step), separated

    def nearby(self, start: Floats, weights: Floats) -> tuple[Floats, Bools]:
        """A fit for each row of weights, from the `start` of a like one; and which converged."""
        shares = softmax(self.eta(start))
        inverses = inverses_of(self.hessians(shares, weights.mean(axis=0, keepdims=True)))
        beta, sound = np.repeat(start, len(weights), axis=0), np.zeros(len(weights), dtype=bool)
        inverses = np.repeat(inverses, len(weights), axis=0)
        live, last = np.arange(len(weights)), np.full(len(weights), np.inf)
        stale = np.zeros(len(weights), dtype=bool)
        with np.errstate(all="ignore"):
            for count in range(14):
                own = weights[live]
                if stale.any():
                    inverses[live[stale]] = inverses_of(self.hessians(shares[stale], own[stale]))
                slopes = self._slopes(beta[live], shares, own)
                steps = np.vecdot(inverses[live], slopes[:, None])
                lengths = np.vecdot(steps, slopes) / own.sum(axis=1)
                beta[live] += steps.reshape(-1, *start.shape[1:])
                sound[live] = (np.abs(lengths) <= _SETTLED) & (count > 0)
                going = ~sound[live] & (np.abs(lengths) <= 4 * last)
                stale, last = ((lengths > last / 300) | (count == 0))[going], lengths[going]
                if not len(live := live[going]):
                    break
                shares = softmax(self.eta(beta[live]))
        return np.where(sound[:, None, None], beta, start), sound
