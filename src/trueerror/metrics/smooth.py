"""The smooth calibration curve, and the integrated calibration index that is read from it."""

from dataclasses import dataclass

import numpy as np

from trueerror.data.arrays import Floats, Ints, totals
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.metrics.metric import Metric, each_set

_SPAN, _SKIPPED = 2 / 3, 0.01  # the defaults of R's lowess: of the rows, and of the range
_MOST_VALUES = 5_000  # more distinct predictions are gathered into this many bins
_DRAWS = 400
_SCALES = np.linspace(0, 1, 60) ** 2


@dataclass(frozen=True)
class Lowess:
    """Local lines with tricube weights and no robust steps, as `rms::val.prob` fits them.

    The rows are gathered by `codes` at the rising values `x`. The curve at the `knots` is `hat`
    times the sums of weighted outcomes there, and is straight between them.
    """

    x: Floats
    codes: Ints
    masses: Floats
    knots: Floats
    hat: Floats

    @classmethod
    def of(cls, predicted: Floats, weights: Floats) -> "Lowess":
        x, codes = np.unique(predicted, return_inverse=True)
        if len(x) > _MOST_VALUES:
            codes = codes * _MOST_VALUES // len(x)
            x = totals(codes, predicted) / np.bincount(codes)
        masses, knots = totals(codes, weights), _knots(x)
        gaps = x - knots[:, None]
        nearest = np.argsort(np.abs(gaps), axis=1, kind="stable")
        wanted = max(int(_SPAN * len(codes) + 1e-7), 2) / len(codes) * masses.sum() * (1 - 1e-12)
        last = (np.cumsum(masses[nearest], axis=1) < wanted).sum(axis=1)
        radii = np.abs(np.take_along_axis(gaps, np.take_along_axis(nearest, last[:, None], 1), 1))
        distances = np.abs(gaps) / np.maximum(radii, 1e-300)
        kernel = np.where(distances <= 0.999, (1 - np.minimum(distances, 1) ** 3) ** 3, 0)
        kernel[distances <= 0.001] = 1
        kernel /= np.maximum(kernel @ masses, 1e-300)[:, None]
        centres = (kernel * gaps) @ masses
        gaps -= centres[:, None]
        spreads = (kernel * gaps**2) @ masses
        tilted = spreads > (0.001 * np.ptp(x)) ** 2
        tilts = np.divide(-centres, spreads, out=np.zeros(len(knots)), where=tilted)
        return cls(x, codes, masses, knots, kernel * (1 + tilts[:, None] * gaps))

    def at_knots(self, weighted: Floats) -> Floats:
        return self.hat @ totals(self.codes, weighted)

    def variances(self, weighted_residuals: Floats) -> Floats:
        """Of the sums at each `x`."""
        return totals(self.codes, np.square(weighted_residuals))

    def at_values(self, curve: Floats) -> Floats:
        return np.interp(self.x, self.knots, curve)


def _knots(x: Floats) -> Floats:
    """Each is the last value within a hundredth of the range, or else the next."""
    places, step = [0], _SKIPPED * np.ptp(x)
    while (last := places[-1]) < len(x) - 1:
        within = int(np.searchsorted(x, x[last] + step, side="right")) - 1
        places.append(max(last + 1, min(within, len(x) - 2)))
    return x[places]


@dataclass(frozen=True, kw_only=True)
class CalibrationIndex(Metric):
    """The mean gap between a prediction and the smooth curve of outcomes at it."""

    def value(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        def of(predicted: Floats, own: Floats) -> float:
            if len(rows := np.flatnonzero(own)) < 3:
                return np.nan
            smooth = Lowess.of(predicted[rows], own[rows])
            curve = smooth.at_values(smooth.at_knots((own * y.values)[rows]))
            return float(np.average(np.abs(curve - smooth.x), weights=smooth.masses))

        return each_set(of, p.scores, weights)

    def influence(self, y: Response, p: Predictions, weights: Floats) -> Floats:
        smooth = Lowess.of(p.scores, weights)
        curve = smooth.at_knots(weights * y.values)
        pulls = (np.sign(curve - smooth.knots) * _knot_shares(smooth)) @ smooth.hat
        fitted = smooth.at_values(curve)[smooth.codes]
        gaps = np.abs(fitted - p.scores)
        own = (gaps - np.average(gaps, weights=weights)) / weights.sum()
        return weights * (pulls[smooth.codes] * (y.values - fitted) + own)

    def own_interval(
        self, y: Response, p: Predictions, weights: Floats, design_effect: float, level: float
    ) -> tuple[float, float]:
        """Noise alone gives a gap, so the index runs high. The ends are the sizes of a true gap of
        the shape seen that, with noise, would seldom give an index so large or so small."""
        smooth = Lowess.of(p.scores, weights)
        curve, shares = smooth.at_knots(weights * y.values), _knot_shares(smooth)
        residuals = weights * (y.values - smooth.at_values(curve)[smooth.codes])
        covariance = design_effect * (smooth.hat * smooth.variances(residuals)) @ smooth.hat.T
        spreads, axes = np.linalg.eigh(covariance)
        normal = np.random.default_rng(0).normal(size=(_DRAWS // 2, len(curve)))
        noise = np.vstack([normal, -normal]) * np.sqrt(np.maximum(spreads, 0)) @ axes.T
        gaps = curve - smooth.knots
        seen = max(float(np.abs(gaps) @ shares), 1e-300)
        sizes = _SCALES * (seen + 2 * (np.abs(noise) @ shares).max())
        given = np.abs(sizes[:, None, None] * gaps / seen + noise) @ shares
        high, low = np.quantile(given, [(1 + level) / 2, (1 - level) / 2], axis=1)
        least, most = (np.interp(seen, np.maximum.accumulate(ends), sizes) for ends in (high, low))
        # No sample can show a gap to be smaller than its own noise, which a fit to it inherits.
        floor = max(np.quantile(given[0], level), self.value(y, p, weights))
        return float(least), float(max(most, floor))


def _knot_shares(smooth: Lowess) -> Floats:
    """The share of the rows that each knot stands for."""
    places = np.interp(smooth.x, smooth.knots, np.arange(len(smooth.knots)))
    below, count = places.astype(int), len(smooth.knots) + 1
    above = smooth.masses * (places - below)
    masses = totals(below, smooth.masses - above, count) + totals(below + 1, above, count)
    return masses[:-1] / masses.sum()
