"""Other columns for the same fit, where a Gram matrix of the design's own would lose digits."""

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.linalg.basis import Basis

WELL_CONDITIONED = 1e5  # a Gram matrix of this condition number leaves eleven digits
PENALISED_CONDITION = 1e8  # a penalty keeps the rank, so only digits are at stake
# A column is redundant if rounding its inputs at about 15 digits could account for what it adds.
REDUNDANT = 1e-13
LEAST_SPREAD = 1e-9  # of a column's magnitude; less may be rounding


def condition(gram: Floats) -> float:
    """The condition number once the diagonal is scaled to ones."""
    if not len(gram):
        return 1.0
    norms = np.sqrt(gram.diagonal())
    spectrum = np.linalg.eigvalsh(gram / norms / norms[:, None])
    return float(spectrum[-1] / spectrum[0]) if spectrum[0] > 0 else np.inf


def conditioned(basis: Basis) -> Basis:
    """This basis if it is safe, or else orthonormal columns that span the same space."""
    sizes = basis.magnitudes
    if basis.width < basis.length:
        gram = basis.gram[:-1, :-1]
        varied = (np.sqrt(gram.diagonal()) > LEAST_SPREAD * sizes).all()
        if varied and condition(gram) < WELL_CONDITIONED:
            return basis
    back, null, redundant = _orthonormalised(triangle_of(basis)[: basis.width, :-1] / sizes)
    derived = basis.derived(back / sizes[:, None])
    derived.null, derived.redundant = null / sizes[:, None], redundant
    return derived


def triangle_of(basis: Basis) -> Floats:
    """R of the QR decomposition of the weighted columns and, last, y."""
    triangle = np.empty((0, basis.width + 1))
    for rows in basis.slices():
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, basis.weighted(rows)]), mode="r"))
    return triangle


def rotated(basis: Basis, scales: Floats) -> Basis:
    """The principal axes of the columns divided by `scales`: at most one a row. A ridge penalty
    is the same on them as on the scaled columns."""
    free = int(basis.intercept)
    _, sizes, axes = np.linalg.svd(basis.columns()[:, free:] / scales, full_matrices=False)
    axes = axes[sizes > 1e-15 * sizes[0]]
    back = np.eye(basis.width, free + len(axes))
    back[free:, free:] = axes.T / scales[:, None]
    return basis.derived(back)


def _orthonormalised(columns: Floats) -> tuple[Floats, Floats, list[int]]:
    """Gram–Schmidt in the formula's order, so that of two equal columns the later is redundant."""
    height, width = columns.shape
    axes, recipes = np.zeros((height, height)), np.zeros((height, width))
    null, redundant, rank = [], [], 0
    for position, rest in enumerate(columns.T.copy()):
        recipe = np.eye(1, width, position)[0]
        for _ in range(2):  # the second pass removes the first one's rounding error
            overlap = axes[:rank] @ rest
            rest, recipe = rest - overlap @ axes[:rank], recipe - overlap @ recipes[:rank]
        size = np.linalg.norm(rest)
        if rank < height and size > REDUNDANT * np.linalg.norm(recipe):
            axes[rank], recipes[rank] = rest / size, recipe / size
            rank += 1
        else:
            null.append(recipe)
            redundant.append(position)
    return recipes[:rank].T, np.reshape(null, (-1, width)).T, redundant
