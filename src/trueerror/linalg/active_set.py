"""Quadratics with an elastic-net penalty, minimised exactly by an active set.

The method is that of Osborne, Presnell and Turlach (2000). Unlike coordinate descent, it does not
slow down on correlated columns, and it has no tolerance to choose.
"""

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.execution.compiled import compiled

_DEPENDENT = 1e-12  # of its sum of squares, what a column keeps beside the active ones
_SLACK = 1e-11  # of the steepest slope: a smaller excess is rounding


@compiled
def penalised_minima(
    gram: Floats, sides: Floats, scales: Floats, l1: Floats, l2: Floats, start: Floats
) -> Floats:
    """For each k, the b that minimises bᵀGb/2 − sides[k]·b + l1[k]·‖sb‖₁ + l2[k]·‖sb‖²/2.

    One row of `sides` may serve for all. A scale s of zero leaves a coefficient free, and an
    infinite one keeps it out. Each search starts where the last one ended.
    """
    width = len(scales)
    found, beta = np.empty((len(l1), width)), start.copy()
    # The active columns' Cholesky factor, and its transpose, so that both solves run along rows.
    upper, lower = np.empty((width, width)), np.empty((width, width))
    active, waiting = np.empty(width, np.intp), np.empty(width + 1, np.intp)
    signs, is_active = np.zeros(width), np.zeros(width, np.bool_)
    slopes, wanted, step = np.empty(width), np.empty(width), np.empty(width)
    size = 0

    def solve_lower(count: int) -> None:
        for a in range(count):
            value = step[a] = step[a] / upper[a, a]
            rest, row = step[a + 1 : count], upper[a, a + 1 : count]
            for b in range(len(rest)):
                rest[b] -= value * row[b]

    def find_slopes(side: Floats) -> None:
        for j in range(width):
            slopes[j] = side[j]
        for j in range(width):
            value = beta[j]
            if value != 0:
                for i in range(width):
                    slopes[i] -= value * gram[j, i]

    for k in range(len(l1)):
        side, queued, slack = sides[k % len(sides)], 0, 0.0
        if k < len(sides):
            find_slopes(side)
        is_stale = k == 0 or l2[k] != l2[k - 1]
        if is_stale:
            size = 0
        for j in range(width):
            if scales[j]:
                slack = max(slack, _SLACK * abs(side[j]) / scales[j])
            if is_stale:
                is_active[j] = False
                if beta[j] or not scales[j]:
                    waiting[queued], signs[j] = j, 1.0 if beta[j] > 0 else -1.0
                    queued += 1

        for _ in range(100 + 10 * width):  # each round descends, so only rounding could cycle
            for place in range(queued):
                j = waiting[place]
                if is_active[j]:
                    continue
                for a in range(size):
                    step[a] = gram[j, active[a]]
                solve_lower(size)
                pivot = whole = gram[j, j] + l2[k] * scales[j] ** 2
                for a in range(size):
                    pivot -= step[a] ** 2
                    upper[a, size] = lower[size, a] = step[a]
                # A dependent column enters only if it is the steepest. Its tiny pivot makes a long
                # step, which ends where another column leaves.
                if whole > 0 and (pivot > _DEPENDENT * whole or not place or beta[j]):
                    upper[size, size] = np.sqrt(max(pivot, _DEPENDENT * whole))
                    active[size], is_active[j] = j, True
                    size += 1

            for a in range(size):
                j = active[a]
                wanted[a] = slopes[j] - scales[j] * (l1[k] * signs[j] + l2[k] * scales[j] * beta[j])
            while True:
                for a in range(size):
                    step[a] = wanted[a]
                solve_lower(size)
                for a in range(size - 1, -1, -1):
                    value = step[a] = step[a] / upper[a, a]
                    for b in range(a):
                        step[b] -= value * lower[a, b]
                share, leaving = 1.0, -1
                for a in range(size):
                    j = active[a]
                    if scales[j] and signs[j] * (beta[j] + share * step[a]) < 0:
                        share, leaving = max(-beta[j] / step[a], 0.0), a
                for a in range(size):
                    beta[active[a]] += share * step[a]
                    wanted[a] *= 1 - share
                if leaving < 0:
                    break
                beta[active[leaving]], is_active[active[leaving]] = 0.0, False
                size -= 1
                for a in range(size + 1):
                    for b in range(max(a - 1, leaving), size):
                        upper[a, b] = upper[a, b + 1]
                for a in range(leaving, size):  # Givens rotations make it a triangle again
                    active[a], wanted[a] = active[a + 1], wanted[a + 1]
                    top, below = upper[a, a:size], upper[a + 1, a:size]
                    length = np.sqrt(top[0] ** 2 + below[0] ** 2)
                    cos, sin = top[0] / length, below[0] / length
                    for b in range(len(top)):
                        over, under = top[b], below[b]
                        top[b], below[b] = cos * over + sin * under, cos * under - sin * over
                for a in range(leaving, size):
                    for b in range(a):
                        lower[a, b] = upper[b, a]

            find_slopes(side)
            queued, steepest = 1, 0.0
            for j in range(width):
                if not is_active[j] and abs(slopes[j]) > scales[j] * (l1[k] + slack):
                    waiting[queued], signs[j] = j, 1.0 if slopes[j] > 0 else -1.0
                    queued += 1
                    if queued == 2 or abs(slopes[j]) > scales[j] * (steepest + slack):
                        waiting[0], steepest = j, abs(slopes[j]) / scales[j]
            if queued == 1:
                break
        for j in range(width):
            found[k, j] = beta[j]
    return found
