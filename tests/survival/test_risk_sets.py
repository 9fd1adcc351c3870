"""The partial likelihood and its derivatives, against the textbook's loop."""

import numpy as np
import pytest

from trueerror.linalg.risk_sets import RiskSets


def efron(times, events, strata, weights, eta):
    total = 0.0
    for stratum, time in {*zip(strata[events], times[events], strict=True)}:
        at_risk = (strata == stratum) & (times >= time)
        tied = at_risk & events & (times == time)
        risks, shares = weights * np.exp(eta), np.arange(tied.sum()) / tied.sum()
        sums = risks[at_risk].sum() - shares * risks[tied].sum()
        total += weights[tied] @ eta[tied] - weights[tied].mean() * np.log(sums).sum()
    return total


@pytest.mark.parametrize("seed", range(4))
def test_counts_are_copies_and_derivatives_are_the_likelihoods(seed):
    random, n = np.random.default_rng(seed), 60
    times, events = random.integers(0, 4 + 20 * seed, n) + 0.0, random.random(n) < 0.7
    strata, weights = random.integers(0, 1 + seed, n), random.uniform(0.5, 2, n)
    x, beta, counts = random.normal(size=(n, 3)), random.normal(size=3), random.poisson(1, n)
    rows = np.repeat(np.arange(n), counts)

    def plain(b):
        return efron(times[rows], events[rows], strata[rows], weights[rows], x[rows] @ b)

    def slopes(function, b):
        return np.array([function(b + h) - function(b - h) for h in 1e-4 * np.eye(3)]) / 2e-4

    sets = RiskSets(times, events, strata, weights)
    own, drawn = x[sets.order], counts[sets.order] + 0.0
    sums = sets.sums(own @ beta, drawn)
    assert sums.log_likelihood[0] == pytest.approx(plain(beta), rel=1e-12)
    assert sums.scores[0] @ own == pytest.approx(slopes(plain, beta), rel=1e-6)
    residuals = sets.score_residuals(own, own @ beta, drawn)
    assert residuals.sum(axis=0) == pytest.approx(slopes(plain, beta), rel=1e-6)
    hessian = slopes(lambda b: slopes(plain, b), beta)
    assert sets.information(own, own @ beta, drawn) == pytest.approx(-hessian, rel=1e-4, abs=1e-4)
