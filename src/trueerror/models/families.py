"""The families of `linear`, their links, and the loss that a family and a link make together."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from trueerror.data.arrays import Bools, Floats
from trueerror.data.predictions import Output
from trueerror.data.response import Response
from trueerror.errors import InputError, unknown
from trueerror.metrics.losses import LEAST_PROBABILITY, cross_entropy


@dataclass(frozen=True)
class Link:
    """`mean` turns a linear predictor η into a mean, `of_mean` undoes that, and `derivative` is
    that of `mean`. Fits pickle if these are functions with names."""

    name: str
    of_mean: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Family(ABC):
    """A distribution of the target. The first link is the default."""

    links: tuple[Link, ...]

    name: ClassVar[str]
    domain: ClassVar[str]
    output: ClassVar[Output] = "number"
    has_dispersion: ClassVar[bool] = False

    @abstractmethod
    def allows(self, y: Floats) -> Bools: ...

    @abstractmethod
    def variance(self, means: Floats) -> Floats:
        """Up to the dispersion."""

    @abstractmethod
    def unit_deviance(self, y: Floats, means: Floats) -> Floats: ...

    @abstractmethod
    def log_likelihood(self, y: Floats, means: Floats, weights: Floats) -> float:
        """As R's logLik."""

    def profile(self, deviance: Floats, rows: Floats, total_weight: Floats) -> Floats:
        """−2 log-likelihood up to a constant, with any dispersion estimated."""
        return deviance

    def deviance_scale(self, y: Floats, weights: Floats) -> float:
        """About one row's deviance, where that depends on the units of y."""
        return 1.0

    def loss(self, link: str | None = None) -> "Loss":
        by_name = {each.name: each for each in self.links}
        if link is not None and link not in by_name:
            raise unknown(f"{self.name} link", link, by_name)
        chosen = self.links[0] if link is None else by_name[link]
        return _CLOSED_FORMS.get((type(self), chosen), Loss)(self, chosen)

    def response(self, name: str, values: Floats) -> Response:
        return Response(name, values, distribution=self)

    def deviances(self, y: Floats, means: Floats) -> Floats:
        # Rounding can take a perfect prediction's below zero.
        return np.maximum(self.unit_deviance(y, means), 0)

    def deviance(self, y: Floats, means: Floats, weights: Floats) -> float:
        return float(weights @ self.deviances(y, means))

    def pearson(self, y: Floats, means: Floats) -> Floats:
        """Each row's squared Pearson residual."""
        return (y - means) ** 2 / self.variance(means)

    def _positive(self, y: Floats, means: Floats) -> Floats:
        if (means < 0).any():
            raise InputError(
                f"The {self.name} deviance is undefined because a prediction is negative. "
                "Use link='log', or another metric."
            )
        return np.maximum(means, LEAST_PROBABILITY * y.mean())


class Gaussian(Family):
    name, domain, has_dispersion = "gaussian", "numbers", True

    def allows(self, y: Floats) -> Bools:
        return np.isfinite(y)

    def variance(self, means: Floats) -> Floats:
        return np.ones_like(means)

    def unit_deviance(self, y: Floats, means: Floats) -> Floats:
        return np.square(y - means)

    def log_likelihood(self, y: Floats, means: Floats, weights: Floats) -> float:
        variance = self.deviance(y, means, weights) / len(y)
        return float(np.log(weights).sum() - len(y) * (np.log(2 * np.pi * variance) + 1)) / 2

    def profile(self, deviance: Floats, rows: Floats, total_weight: Floats) -> Floats:
        return rows * np.log(deviance)

    def deviance_scale(self, y: Floats, weights: Floats) -> float:
        return float(y.var()) or 1.0

    def response(self, name: str, values: Floats) -> Response:
        return Response(name, values)


class Binomial(Family):
    name, domain, output = "binomial", "two classes, or proportions", "probability"

    def allows(self, y: Floats) -> Bools:
        return (y >= 0) & (y <= 1)

    def variance(self, means: Floats) -> Floats:
        return means * (1 - means)

    def unit_deviance(self, y: Floats, means: Floats) -> Floats:
        return 2 * (cross_entropy(y, means) + (_y_log_y(y) + _y_log_y(1 - y)))

    def log_likelihood(self, y: Floats, means: Floats, weights: Floats) -> float:
        hits, misses = weights * y, weights * (1 - y)
        ways = _log_gamma(weights + 1) - _log_gamma(hits + 1) - _log_gamma(misses + 1)
        saturated = ways.sum() + weights @ (_y_log_y(y) + _y_log_y(1 - y))
        return float(saturated - self.deviance(y, means, weights) / 2)


class Poisson(Family):
    name, domain = "poisson", "counts or rates of zero or more"

    def allows(self, y: Floats) -> Bools:
        return y >= 0

    def variance(self, means: Floats) -> Floats:
        return means

    def unit_deviance(self, y: Floats, means: Floats) -> Floats:
        means = self._positive(y, means)
        return 2 * (_y_log_y(y) - y * np.log(means) - y + means)

    def log_likelihood(self, y: Floats, means: Floats, weights: Floats) -> float:
        saturated = weights @ (_y_log_y(y) - y - _log_gamma(y + 1))
        return float(saturated - self.deviance(y, means, weights) / 2)

    def deviance_scale(self, y: Floats, weights: Floats) -> float:
        return min(float(weights @ y / weights.sum()), 1.0) or 1.0


class Gamma(Family):
    name, domain, has_dispersion = "gamma", "numbers above zero", True

    def allows(self, y: Floats) -> Bools:
        return y > 0

    def variance(self, means: Floats) -> Floats:
        return means**2

    def unit_deviance(self, y: Floats, means: Floats) -> Floats:
        ratios = y / self._positive(y, means)
        return 2 * (ratios - np.log(ratios) - 1)

    def log_likelihood(self, y: Floats, means: Floats, weights: Floats) -> float:
        shape = weights.sum() / self.deviance(y, means, weights)
        scaled = shape * y / means
        return float(weights @ (shape * np.log(scaled) - scaled - np.log(y) - _log_gamma(shape)))

    def profile(self, deviance: Floats, rows: Floats, total_weight: Floats) -> Floats:
        shape = total_weight / np.clip(deviance, 1e-6, 1e100)
        return 2 * total_weight * (_log_gamma(shape) + shape - shape * np.log(shape))


@dataclass(frozen=True)
class Loss:
    """A row's `cost` as a function of η: half its deviance, up to terms in y alone. `score` is
    minus its slope.

    As it stands it serves any link, by Fisher scoring: its `curvature` is the expected one, which
    is positive even where the cost is not convex. Each subclass is convex, and gives its true
    second derivative. Only these are fitted in batches, which start from the fit to all rows.
    """

    family: Family
    link: Link

    is_convex: ClassVar[bool] = False
    is_least_squares: ClassVar[bool] = False
    is_self_concordant: ClassVar[bool] = False  # the third derivative is at most the second

    def cost(self, y: Floats, eta: Floats) -> Floats:
        means = self.link.mean(eta)
        valid = self.family.allows(means)
        return np.where(valid, self.family.unit_deviance(y, np.where(valid, means, y)) / 2, np.inf)

    def score(self, y: Floats, eta: Floats) -> Floats:
        means = self.link.mean(eta)
        return (y - means) * self.link.derivative(eta) / self.family.variance(means)

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return self.link.derivative(eta) ** 2 / self.family.variance(self.link.mean(eta))

    def information(self, eta: Floats) -> Floats:
        """The expected curvature, which R and statsmodels take for the covariance."""
        return self.curvature(self.link.mean(eta), eta)

    def means(self, eta: Floats) -> Floats:
        if self.family.output == "probability":
            # Equal rows must tie in a ranking, whichever way BLAS rounded each.
            eta = (eta + 4096.0) - 4096.0
        return self.link.mean(eta)

    def start(self, mean: float) -> Floats:
        """The η that predicts this mean, or a half if the link cannot reach it."""
        eta = self.link.of_mean(np.array([mean, 0.5]))
        return eta[np.isfinite(eta)][:1]

    def scale(self, y: Floats, weights: Floats) -> float:
        """About one row's weighted deviance, so that small units do not pass for convergence."""
        return float(weights.mean()) * self.family.deviance_scale(y, weights)

    def longest_step(self, eta: Floats) -> Floats | float:
        """In η, that is still local."""
        return 1.0


class _SquaredError(Loss):
    is_convex = is_least_squares = True

    def longest_step(self, eta: Floats) -> float:
        return np.inf


class _Logistic(Loss):
    is_convex = is_self_concordant = True

    def cost(self, y: Floats, eta: Floats) -> Floats:
        return np.maximum(eta, 0) - y * eta + np.log1p(np.exp(-np.abs(eta)))

    def score(self, y: Floats, eta: Floats) -> Floats:
        return y - _expit(eta)

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return _logistic_density(eta)


class _Probit(Loss):
    is_convex = True

    def cost(self, y: Floats, eta: Floats) -> Floats:
        return -y * _special("log_ndtr", eta) - (1 - y) * _special("log_ndtr", -eta)

    def score(self, y: Floats, eta: Floats) -> Floats:
        return y * _mills(eta) - (1 - y) * _mills(-eta)

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        up, down = _mills(eta), _mills(-eta)
        return y * up * (up + eta) + (1 - y) * down * (down - eta)


class _PoissonLog(Loss):
    is_convex = is_self_concordant = True

    def cost(self, y: Floats, eta: Floats) -> Floats:
        return np.exp(eta) - y * eta

    def score(self, y: Floats, eta: Floats) -> Floats:
        return y - np.exp(eta)

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return np.exp(eta)


class _GammaLog(Loss):
    is_convex = is_self_concordant = True

    def cost(self, y: Floats, eta: Floats) -> Floats:
        return y * np.exp(-eta) + eta

    def score(self, y: Floats, eta: Floats) -> Floats:
        return y * np.exp(-eta) - 1

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return y * np.exp(-eta)


class _GammaInverse(Loss):
    is_convex = True

    def cost(self, y: Floats, eta: Floats) -> Floats:
        return y * eta - np.log(eta)

    def score(self, y: Floats, eta: Floats) -> Floats:
        return 1 / np.where(eta > 0, eta, np.nan) - y

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return eta**-2.0

    def longest_step(self, eta: Floats) -> Floats:
        return np.abs(eta) / 2


def _special(name: str, x: Floats) -> Floats:
    import scipy.special

    return getattr(scipy.special, name)(x)


_log_gamma = partial(_special, "gammaln")


def _y_log_y(y: Floats) -> Floats:
    return y * np.log(np.where(y > 0, y, 1))


def _mills(eta: Floats) -> Floats:
    """φ(η)/Φ(η), without underflow."""
    return np.sqrt(2 / np.pi) / _special("erfcx", -eta / np.sqrt(2))


def _exp(eta: Floats) -> Floats:
    return np.exp(np.minimum(eta, 300))  # so that its square is finite


def _logit(means: Floats) -> Floats:
    return np.log(means / (1 - means))


def _expit(eta: Floats) -> Floats:
    with np.errstate(over="ignore"):
        odds_against = np.exp(-eta)
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def _logistic_density(eta: Floats) -> Floats:
    odds = np.exp(-np.abs(eta))
    return odds / (1 + odds) ** 2


def _normal_quantile(means: Floats) -> Floats:
    return _special("ndtri", means)


def _normal_cdf(eta: Floats) -> Floats:
    return _special("ndtr", eta)


def _normal_density(eta: Floats) -> Floats:
    return np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)


def _reciprocal_slope(eta: Floats) -> Floats:
    return -(eta**-2.0)


IDENTITY = Link("identity", np.asarray, np.asarray, np.ones_like)
LOGIT = Link("logit", _logit, _expit, _logistic_density)
PROBIT = Link("probit", _normal_quantile, _normal_cdf, _normal_density)
LOG = Link("log", np.log, _exp, _exp)
INVERSE = Link("inverse", np.reciprocal, np.reciprocal, _reciprocal_slope)

_CLOSED_FORMS: dict[tuple[type[Family], Link], type[Loss]] = {
    (Gaussian, IDENTITY): _SquaredError,
    (Binomial, LOGIT): _Logistic,
    (Binomial, PROBIT): _Probit,
    (Poisson, LOG): _PoissonLog,
    (Gamma, LOG): _GammaLog,
    (Gamma, INVERSE): _GammaInverse,
}
FAMILIES = {
    family.name: family
    for family in (
        Gaussian(links=(IDENTITY,)),
        Binomial(links=(LOGIT, PROBIT)),
        Poisson(links=(LOG,)),
        Gamma(links=(LOG, INVERSE)),
    )
}
