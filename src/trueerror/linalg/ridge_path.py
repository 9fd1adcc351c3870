"""Ridge fits of one training set for many penalties, from one eigendecomposition."""

from typing import Any

import numpy as np

from trueerror.data.arrays import Floats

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
        is_wide = x.shape[1] > len(x)
        sizes, axes = np.linalg.eigh(z @ z.T if is_wide else z.T @ z)
        damping = 1 / (np.maximum(sizes, 0)[:, None] + alphas)
        self.condition = max(sizes[-1] * damping.max(), 1.0)
        side = roots * (y - self.level)
        along = (side if is_wide else side @ z) @ axes
        solved = axes @ (damping * along[:, None])
        self._slopes = (z.T @ solved if is_wide else solved) / self.scales[:, None]

    def predict(self, x: Floats) -> Floats:
        return np.asarray(self.level + (x - self.means) @ self._slopes)
