"""Ridge or elastic-net fits of one training set for many penalties at once."""

from typing import Any

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.linalg.active_set import penalised_minima

_EPSILON = np.finfo(float).eps


class RidgePath:
    """A column for each of `alphas`. The penalty is on the columns of `x` divided by `scales` or,
    with None, by their spread."""

    def __init__(
        self, x: Floats, y: Floats, alphas: Floats, scales: Any = 1.0, weights: Floats | None = None
    ) -> None:
        mass = np.ones(len(x)) if weights is None else weights
        self.means, self.level = mass @ x / mass.sum(), mass @ y / mass.sum()
        z, roots = x - self.means, np.sqrt(mass)
        if weights is not None:
            z *= roots[:, None]
        if scales is None:
            spread = np.sqrt(np.einsum("np,np->p", z, z) / mass.sum())
            varied = spread > len(x) * _EPSILON * np.abs(self.means)  # StandardScaler's rule
            scales = np.where(varied, spread, 1.0)
        self.scales = scales * np.ones(x.shape[1])
        if (self.scales != 1).any():
            z /= self.scales
        self._slopes = self._solved(z, roots * (y - self.level), alphas) / self.scales[:, None]

    def _solved(self, z: Floats, side: Floats, alphas: Floats) -> Floats:
        """From one eigendecomposition."""
        is_wide = z.shape[1] > len(z)
        sizes, axes = np.linalg.eigh(z @ z.T if is_wide else z.T @ z)
        damping = 1 / (np.maximum(sizes, 0)[:, None] + alphas)
        self.condition = max(sizes[-1] * damping.max(), 1.0)
        along = (side if is_wide else side @ z) @ axes
        solved = axes @ (damping * along[:, None])
        return z.T @ solved if is_wide else solved

    def predict(self, x: Floats) -> Floats:
        return np.asarray(self.level + (x - self.means) @ self._slopes)


class ElasticNetPath(RidgePath):
    """The penalty is on the mean squared error, as scikit-learn's is. `condition` is that of the
    columns' correlations, which sets the pace of coordinate descent."""

    def __init__(self, x: Floats, y: Floats, alphas: Floats, scales: Any, mix: float) -> None:
        self._mix = mix
        super().__init__(x, y, alphas, scales)

    def _solved(self, z: Floats, side: Floats, alphas: Floats) -> Floats:
        gram, sides, width = z.T @ z / len(z), side[None] @ z / len(z), z.shape[1]
        spreads = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
        least, most = np.linalg.eigvalsh(gram / spreads / spreads[:, None])[[0, -1]]
        self.condition = most / least if least > 0 else np.inf
        self.steepest = float(np.abs(sides).max())
        l1, l2 = self._mix * alphas, (1.0 - self._mix) * alphas
        return penalised_minima(gram, sides, np.ones(width), 1.0 * l1, l2, np.zeros(width)).T
