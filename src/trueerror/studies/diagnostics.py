"""A report's section on predictions against what happened."""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import Floats, totals
from trueerror.data.predictions import Predictions
from trueerror.data.response import Response
from trueerror.display.page import Cell, Chart, PageTable, Series
from trueerror.inference.held_out import HeldOut
from trueerror.inference.intervals import quantile
from trueerror.metrics.metric import Metric
from trueerror.metrics.ranking import curves
from trueerror.metrics.smooth import Lowess
from trueerror.results.section import Section

_POINTS = 600
_ROWS_DRAWN = 20_000
_BINS = 25
_MOST_CLASSES = 20


def diagnostics(metric: Metric, held_out: HeldOut) -> Section:
    """Residuals for numbers. For classes: the confusion matrix, calibration and discrimination."""
    y, p, weights = held_out.actual, held_out.predictions, held_out.weights
    if held_out.sample.output == "number":
        return Section(charts=[_residuals(y, p.scores)])
    section = _confusion(held_out, metric.decided(p), metric.threshold) if y.classes else Section()
    if len(y) > _ROWS_DRAWN:
        some = held_out.sample.settings.random("charts").choice(len(y), _ROWS_DRAWN, replace=False)
    else:
        some = np.arange(len(y))
    y, p, weights = y.take(some), p[some], weights[some]
    charts = []
    if p.kind == "probability":
        units = held_out.sample.unit_codes[held_out.plan.rows[some]]
        charts.append(_calibration(y, p, weights, units, held_out.sample.settings.level))
    if p.kind != "label" and len(y.classes) == 2 and np.ptp(y.values):
        charts += _discrimination(y, p, weights)
    return replace(section, charts=charts)


def _residuals(y: Response, scores: Floats) -> Chart:
    some = slice(None, None, -(-len(y) // _POINTS))
    ends = [float(scores[some].min()), float(scores[some].max())]
    points = Series("", scores[some].tolist(), (y.values[some] - scores[some]).tolist(), "points")
    series = [points, Series("", ends, [0, 0], "guide")]
    return Chart("Errors on unseen rows", f"predicted {y.name}", "actual − predicted", series)


def _confusion(held_out: HeldOut, p: Predictions, threshold: float | None) -> Section:
    y, count, every = held_out.actual, len(held_out.actual.classes), held_out.sample.y
    facts, record = [], {}
    if y.event is not None:
        record["events"] = events = int(every.sum())
        facts.append(("Events", f"{events:,} of {len(every):,} rows ({events / len(every):.1%})"))
    if count > _MOST_CLASSES:
        return Section(facts=facts, record=record)
    cells = np.bincount((y.values * count + p.labels).astype(int), minlength=count**2)
    names, matrix = [str(label) for label in y.classes], cells.reshape(count, count).tolist()
    rows: list[list[Cell]] = [[name, *row] for name, row in zip(names, matrix, strict=True)]
    rule = "the likeliest class" if y.multiclass else "a probability above 0.5"
    if threshold is not None or (p.own_labels is not None and not y.multiclass):
        rule = (
            "the model's own labels"
            if threshold is None
            else f"a probability of {threshold:g} or more"
        )
    note = f"Counts of unseen rows, each once, by {rule}."
    table = PageTable(
        "Confusion matrix", ("Actual", *(f"said {name}" for name in names)), rows, note
    )
    return Section(
        facts=facts,
        more_tables=[table],
        record={**record, "confusion": {"classes": names, "counts": matrix}},
    )


def _calibration(
    y: Response, p: Predictions, weights: Floats, units: np.ndarray, level: float
) -> Chart:
    """Of the event, or of the likeliest class. The band is pointwise, and allows for groups."""
    risks, outcomes = p.scores, y.values
    if y.multiclass:
        risks, outcomes = p.scores.max(axis=1), 1.0 * (y.values == p.scores.argmax(axis=1))
    smooth = Lowess.of(risks, weights)
    curve = smooth.at_knots(weights * outcomes)
    residuals = weights * (outcomes - smooth.at_values(curve)[smooth.codes])
    if len(np.unique(units)) == len(units):
        variances = np.square(smooth.hat) @ smooth.variances(residuals)
    else:
        moves = (totals(units, row[smooth.codes] * residuals) for row in smooth.hat)
        variances = np.array([each @ each for each in moves])
    half = quantile(np.inf, level) * np.sqrt(variances)
    low, middle, high = (np.clip(curve + side, 0, 1).tolist() for side in (-half, 0, half))
    top = max(*high, risks.max(), 1e-9)
    masses, edges = np.histogram(risks, _BINS, (0, top), weights=weights)
    heights = masses / masses.max() * top / 6
    series = [
        Series("perfect", [0, top], [0, top], "guide"),
        Series("observed, smoothed", smooth.knots.tolist(), middle, "line", low, high),
        Series("rows", ((edges[1:] + edges[:-1]) / 2).tolist(), heights.tolist(), "bars"),
    ]
    return Chart("Calibration on unseen rows", "predicted probability", "observed share", series)


def _discrimination(y: Response, p: Predictions, weights: Floats) -> list[Chart]:
    hits, alarms = curves(y, p, weights)
    some = np.unique(np.linspace(0, len(hits) - 1, _POINTS // 2).astype(int))
    recalls, precisions = (hits / hits[-1])[some].tolist(), (hits / (hits + alarms))[some].tolist()
    roc = Series("", [0, *(alarms / alarms[-1])[some].tolist()], [0, *recalls])
    share = Series("chance", [0, 1], [precisions[-1]] * 2, "guide")
    return [
        Chart(
            "ROC curve",
            "1 − specificity",
            "sensitivity",
            [Series("chance", [0, 1], [0, 1], "guide"), roc],
        ),
        Chart(
            "Precision and recall",
            "recall",
            "precision",
            [share, Series("", recalls, precisions)],
            y_range=(0, 1.03),
        ),
    ]
