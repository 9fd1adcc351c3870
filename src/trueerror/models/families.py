"""The families of `linear`, and how each link turns a linear predictor η into a mean."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Bools, Floats
from trueerror.data.response import Response
from trueerror.errors import InputError, unknown
from trueerror.metrics.losses import LEAST_PROBABILITY, cross_entropy

Pointwise = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Link:
    """`cost(y, η)` is minus a row's log-likelihood, up to terms in y alone; it is convex in η.
    `score` is minus its first derivative, and `curvature` its second. The cost
    `has_units` if it shrinks with the units of y."""

    name: str
    of_mean: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    cost: Pointwise
    score: Pointwise
    curvature: Pointwise
    has_units: bool = False
    longest_step: Callable[[Floats], Floats | float] = lambda eta: 1.0  # that is still local


@dataclass(frozen=True)
class Family:
    """The first link is the default. `log_likelihood(y, means, weights)` follows R's logLik.

    A family with a dispersion has `profile(deviance, rows, total weight)`: −2 log-likelihood up to
    a constant, with the dispersion estimated. In the others the deviance itself is that.
    """

    name: str
    links: tuple[Link, ...]
    unit_deviance: Pointwise
    log_likelihood: Callable[[Floats, Floats, Floats], float]
    allows: Callable[[Floats], Bools]
    domain: str
    profile: Callable[[Floats, Floats, Floats], Floats] | None = None

    @property
    def has_dispersion(self) -> bool:
        return self.profile is not None

    def link(self, name: str | None) -> Link:
        by_name = {link.name: link for link in self.links}
        if name is not None and name not in by_name:
            raise unknown(f"{self.name} link", name, by_name)
        return self.links[0] if name is None else by_name[name]

    def response(self, name: str, values: Floats) -> Response:
        return Response(name, values, distribution=None if self.name == "gaussian" else self)

    def deviances(self, y: Floats, means: Floats) -> Floats:
        # Rounding can take a perfect prediction's below zero.
        return np.maximum(self.unit_deviance(y, means), 0)

    def deviance(self, y: Floats, means: Floats, weights: Floats) -> float:
        return float(weights @ self.deviances(y, means))


def _y_log_y(y: Floats) -> Floats:
    return y * np.log(np.where(y > 0, y, 1))


def _positive(family: str, y: Floats, means: Floats) -> Floats:
    if (means < 0).any():
        raise InputError(
            f"The {family} deviance is undefined because a prediction is negative. "
            "Use link='log', or another metric."
        )
    return np.maximum(means, LEAST_PROBABILITY * y.mean())


def _binomial_deviance(y: Floats, means: Floats) -> Floats:
    return 2 * (cross_entropy(y, means) + (_y_log_y(y) + _y_log_y(1 - y)))


def _poisson_deviance(y: Floats, means: Floats) -> Floats:
    means = _positive("poisson", y, means)
    return 2 * (_y_log_y(y) - y * np.log(means) - y + means)


def _gamma_deviance(y: Floats, means: Floats) -> Floats:
    ratios = y / _positive("gamma", y, means)
    return 2 * (ratios - np.log(ratios) - 1)


def _logistic(eta: Floats) -> Floats:
    with np.errstate(over="ignore"):
        odds_against = np.exp(-eta)
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def _logistic_curvature(y: Floats, eta: Floats) -> Floats:
    odds = np.exp(-np.abs(eta))
    return odds / (1 + odds) ** 2


def _special(name: str) -> Callable[[Floats], Floats]:
    def function(x: Floats) -> Floats:
        import scipy.special

        return getattr(scipy.special, name)(x)

    return function


_log_gamma, _log_normal_tail = _special("gammaln"), _special("log_ndtr")


def _mills(eta: Floats) -> Floats:
    """φ(η)/Φ(η), without underflow."""
    return np.sqrt(2 / np.pi) / _special("erfcx")(-eta / np.sqrt(2))


def _probit_curvature(y: Floats, eta: Floats) -> Floats:
    up, down = _mills(eta), _mills(-eta)
    return y * up * (up + eta) + (1 - y) * down * (down - eta)


def _gaussian_likelihood(y: Floats, means: Floats, weights: Floats) -> float:
    variance = weights @ (y - means) ** 2 / len(y)
    return float(np.log(weights).sum() - len(y) * (np.log(2 * np.pi * variance) + 1)) / 2


def _binomial_likelihood(y: Floats, means: Floats, trials: Floats) -> float:
    ways = _log_gamma(trials + 1) - _log_gamma(trials * y + 1) - _log_gamma(trials * (1 - y) + 1)
    saturated = ways.sum() + trials @ (_y_log_y(y) + _y_log_y(1 - y))
    return float(saturated - FAMILIES["binomial"].deviance(y, means, trials) / 2)


def _poisson_likelihood(y: Floats, means: Floats, weights: Floats) -> float:
    saturated = weights @ (_y_log_y(y) - y - _log_gamma(y + 1))
    return float(saturated - FAMILIES["poisson"].deviance(y, means, weights) / 2)


def _gamma_likelihood(y: Floats, means: Floats, weights: Floats) -> float:
    shape = weights.sum() / FAMILIES["gamma"].deviance(y, means, weights)
    scaled = shape * y / means
    return float(weights @ (shape * np.log(scaled) - scaled - np.log(y) - _log_gamma(shape)))


def _gamma_profile(deviance: Floats, rows: Floats, weight: Floats) -> Floats:
    shape = weight / np.clip(deviance, 1e-6, 1e100)
    return 2 * weight * (_log_gamma(shape) + shape - shape * np.log(shape))


_IDENTITY = Link(
    "identity",
    of_mean=lambda mean: mean,
    mean=lambda eta: eta,
    cost=lambda y, eta: (y - eta) ** 2 / 2,
    score=lambda y, eta: y - eta,
    curvature=lambda y, eta: np.ones_like(eta),
    longest_step=lambda eta: np.inf,
)
_LOGIT = Link(
    "logit",
    of_mean=lambda mean: np.log(mean / (1 - mean)),
    mean=_logistic,
    cost=lambda y, eta: np.maximum(eta, 0) - y * eta + np.log1p(np.exp(-np.abs(eta))),
    score=lambda y, eta: y - _logistic(eta),
    curvature=_logistic_curvature,
)
_PROBIT = Link(
    "probit",
    of_mean=_special("ndtri"),
    mean=_special("ndtr"),
    cost=lambda y, eta: -y * _log_normal_tail(eta) - (1 - y) * _log_normal_tail(-eta),
    score=lambda y, eta: y * _mills(eta) - (1 - y) * _mills(-eta),
    curvature=_probit_curvature,
)
_POISSON_LOG = Link(
    "log",
    of_mean=np.log,
    mean=lambda eta: np.exp(np.minimum(eta, 300)),  # so that its square is finite
    cost=lambda y, eta: np.exp(eta) - y * eta,
    score=lambda y, eta: y - np.exp(eta),
    curvature=lambda y, eta: np.exp(eta),
    has_units=True,
)
_GAMMA_LOG = Link(
    "log",
    of_mean=np.log,
    mean=_POISSON_LOG.mean,
    cost=lambda y, eta: y * np.exp(-eta) + eta,
    score=lambda y, eta: y * np.exp(-eta) - 1,
    curvature=lambda y, eta: y * np.exp(-eta),
)
_GAMMA_INVERSE = Link(
    "inverse",
    of_mean=lambda mean: 1 / mean,
    mean=lambda eta: 1 / eta,
    cost=lambda y, eta: y * eta - np.log(eta),
    score=lambda y, eta: 1 / np.where(eta > 0, eta, np.nan) - y,
    curvature=lambda y, eta: eta**-2.0,
    longest_step=lambda eta: np.abs(eta) / 2,
)

FAMILIES = {
    family.name: family
    for family in (
        Family("gaussian", (_IDENTITY,), lambda y, means: np.square(y - means),
               _gaussian_likelihood, np.isfinite, "numbers",
               lambda deviance, rows, weight: rows * np.log(deviance)),
        Family("binomial", (_LOGIT, _PROBIT), _binomial_deviance, _binomial_likelihood,
               lambda y: (y >= 0) & (y <= 1), "two classes, or proportions"),
        Family("poisson", (_POISSON_LOG,), _poisson_deviance, _poisson_likelihood,
               lambda y: y >= 0, "counts or rates of zero or more"),
        Family("gamma", (_GAMMA_LOG, _GAMMA_INVERSE), _gamma_deviance, _gamma_likelihood,
               lambda y: y > 0, "numbers above zero", _gamma_profile),
    )
}  # fmt: skip
