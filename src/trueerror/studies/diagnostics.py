"""Charts of predictions against what happened."""

import numpy as np

from trueerror.display.page import Chart, Series
from trueerror.inference.held_out import HeldOut
from trueerror.results.section import Section

_POINTS = 600
_BINS = 10
_ROWS_FOR_EDGES = 20_000


def diagnostics(held_out: HeldOut) -> Section:
    return Section(charts=_charts(held_out))


def _charts(held_out: HeldOut) -> list[Chart]:
    """Calibration for probabilities, and residuals for numbers."""
    target, weights, kind = held_out.actual, held_out.weights, held_out.sample.output
    y, scores = target.values, held_out.predictions.scores
    if kind == "number":
        some = slice(None, None, -(-len(y) // _POINTS))
        ends = [float(scores[some].min()), float(scores[some].max())]
        points = Series("", scores[some].tolist(), (y - scores)[some].tolist(), "points")
        series = [points, Series("", ends, [0, 0], "guide")]
        return [
            Chart("Errors on unseen rows", f"predicted {target.name}", "actual − predicted", series)
        ]
    if kind != "probability":
        return []
    if target.multiclass:
        y, scores = np.equal(y, scores.argmax(axis=1)).astype(float), scores.max(axis=1)
    count = min(_BINS, max(len(y) // 15, 2))
    edges = np.quantile(scores[:: -(-len(y) // _ROWS_FOR_EDGES)], np.arange(1, count) / count)
    bins = sum((scores > edge).view(np.uint8) for edge in edges)  # faster than a binary search
    masses = np.bincount(bins, weights)
    predicted, observed = (
        np.bincount(bins, weights * values)[masses > 0] / masses[masses > 0]
        for values in (scores, y)
    )
    ends = [float(min(*predicted, *observed)), float(max(*predicted, *observed))]
    series = [
        Series("perfect", ends, ends, "guide"),
        Series("", predicted.tolist(), observed.tolist()),
    ]
    series.append(Series("", predicted.tolist(), observed.tolist(), "points"))
    return [Chart("Calibration on unseen rows", "predicted probability", "observed share", series)]
