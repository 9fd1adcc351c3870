"""What TRIPOD asks of a report on a binary or censored outcome, beyond the estimates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Floats
from trueerror.data.censored import Censored
from trueerror.data.follow_up import censored, is_follow_up
from trueerror.data.response import names_event
from trueerror.data.sample import Sample
from trueerror.display.numbers import counted, show
from trueerror.display.page import Cell, Chart, PageTable, Series
from trueerror.inference.held_out import HeldOut
from trueerror.inference.intervals import quantile
from trueerror.metrics.smooth import Lowess
from trueerror.metrics.survival.censoring import KaplanMeier
from trueerror.models.base import Engine
from trueerror.results.estimate import Estimate
from trueerror.results.section import Section
from trueerror.studies.summaries import summary_of

_MOST_COEFFICIENTS = 100
_MOST_CELLS = 5_000_000  # of a design whose summary a report can afford
_ROWS_DRAWN = 20_000
_THRESHOLDS = 100
_EVENTS_A_GROUP, _MOST_GROUPS = 20, 10


def is_clinical(sample: Sample) -> bool:
    y = sample.response
    return y.censored or (len(y.classes) == 2 and sample.output == "probability")


def follow_up(sample: Sample) -> Section:
    if not isinstance(y := sample.response, Censored):
        return _ignored_follow_up(sample)
    events, label = int(y.values.sum()), y.event_label
    # Kaplan and Meier's median with the roles reversed: how long rows would have been followed.
    reverse = KaplanMeier(replace(y, values=1 - y.values), sample.weights)
    reached = reverse.times[reverse.risk(reverse.times) >= 0.5 - 1e-12]
    median = float(reached[0]) if len(reached) else None
    which = (
        ""
        if label == 1
        else f", marked {label:g}"
        if isinstance(label, float)
        else f", marked {label}"
    )
    length = "" if median is None else f"; median follow-up {median:.4g}"
    followed = (
        f" The median follow-up, by the reverse Kaplan–Meier method, was {median:.4g}."
        if length
        else ""
    )
    return Section(
        facts=[("Events", f"{events:,} of {len(y):,} rows ({events / len(y):.1%}){which}{length}")],
        notes=[]
        if sample.source.names_time
        else [f"Risks are scored by the time {y.at:g}. Choose yours with at (--at)."],
        methods=(
            f"Follow-up was right-censored, with {counted(events, 'event')}.{followed} Measures at "
            "a time weighted each row by its inverse probability of remaining uncensored, from the "
            "Kaplan–Meier estimate, which assumes that censoring is unrelated to the predictors."
        ),
        record={"events": events, "median_follow_up": median, "at": y.at},
    )


def _ignored_follow_up(sample: Sample) -> Section:
    table, y = sample.source.table, sample.response
    names = table.names if len(y.classes) == 2 and table.is_frame else []
    if not (found := [name for name in names if is_follow_up(table, name, y)]):
        return Section()
    note = (
        f"If {found[0]!r} is how long each row was followed, the outcome is censored, and its "
        f"target should be {censored(found[0], y.name)}."
    )
    return Section(notes=[note])


def final_model(engine: Engine) -> Section:
    """The events for each parameter that was tried, and the coefficients that were kept."""
    sample, width = engine.sample, engine.width
    if not is_clinical(sample) or width is None:
        return Section()
    y, parameters = sample.response, width - engine.has_intercept
    events = int(y.values.sum())
    rarer = events if y.censored else min(events, len(y) - events)
    section = Section()
    if parameters:
        counting = "" if rarer == events else ", counting the rarer class"
        tried = counted(parameters, "candidate parameter" if engine.model.selects else "parameter")
        ratio = f"{rarer / parameters:,.1f}"
        said = "" if y.censored else f"There were {counted(events, 'event')}. "
        section = Section(
            facts=[("Events per parameter", f"{ratio}, for {tried}{counting}")],
            methods=f"{said}With {tried}, that is {ratio} events per parameter{counting}.",
            record={"events_per_parameter": rarer / parameters},
        )
    affordable = width <= _MOST_COEFFICIENTS and width * len(y) <= _MOST_CELLS
    if not affordable or (summary := summary_of(engine)) is None:
        return section
    splines = " Spline knots were placed by the training rows alone." * any(summary.knots)
    return replace(
        section,
        more_tables=[*summary.tables(), summary.equation_table()],
        methods=f"{section.methods} The final model was {summary.kind}.{splines}".lstrip(),
        record={**section.record, "summary": summary.record()},
    )


def corrected(engine: Engine, estimates: Sequence[Estimate], resamples: int) -> Section:
    """The optimism bootstrap's results in words."""
    found = [each for each in estimates if each.method == "optimism bootstrap"]
    unsound = any(caution.code == "unsound" for each in found for caution in each.cautions)
    if not is_clinical(engine.sample) or not found or unsound:
        return Section()
    apparent = {each.metric: each.value for each in estimates if each.method == "training"}
    parts = [
        f"{each.heading} {each.worded}, apparent {show(round(apparent[each.metric], 9) + 0.0)}"
        for each in found
        if each.metric in apparent
    ]
    steps = "the choice of model and the fit" if engine.model.selects else "the whole fit"
    return Section(
        methods=(
            f"Optimism was estimated from {resamples:,} bootstrap resamples, repeating {steps} in "
            f"each. The corrected values were: {'; '.join(parts)}."
        ).replace("cal. ", "calibration ")
    )


def usefulness(held_out: HeldOut) -> Section:
    """The decision curve and, for a censored outcome, calibration at the study's time."""
    sample, y, weights = held_out.sample, held_out.actual, held_out.weights
    scores, when = held_out.predictions.scores, ""
    if not is_clinical(sample) or sample.output == "score":
        return Section()
    if not isinstance(y, Censored):
        if sample.settings.positive is None and not names_event(y.classes):
            return Section()  # it is not known which class one would treat
        return _decisions(y.values == 1, scores, weights / weights.sum(), when)
    estimate, risks = KaplanMeier(y, weights), y.risks(scores, y.at)
    cases, controls, stops = estimate.status(y.at)
    if not cases.any() or not controls.any():
        return Section()
    masses = weights * (cases | controls) * estimate.inverse(stops) / weights.sum()
    section = _decisions(cases, risks, masses, f" by {y.at:g}")
    chart, table = _calibration(held_out, y, cases, risks, masses)
    return replace(
        section, charts=[chart, *section.charts], frames={**section.frames, "calibration": table}
    )


def _decisions(cases: Bools, risks: Floats, masses: Floats, when: str) -> Section:
    """Vickers and Elkin's net benefit, up to the threshold past which hardly anyone is treated."""
    top = np.quantile(risks[:: -(-len(risks) // _ROWS_DRAWN)], 0.99)
    unit = 0.01 if top > 0.1 else 0.001 if top > 0.01 else 0.0001
    thresholds = (unit * np.arange(1, min(np.ceil(top / unit) + 2, _THRESHOLDS))).round(4)
    passed = np.searchsorted(thresholds, risks, side="right")
    cells = np.bincount(2 * passed + cases, masses, 2 * len(thresholds) + 2).reshape(-1, 2)
    alarms, hits = np.cumsum(cells[::-1], axis=0)[::-1].T
    odds = thresholds / (1 - thresholds)
    model, everyone = hits[1:] - odds * alarms[1:], hits[0] - odds * alarms[0]
    x, rows = thresholds.tolist(), np.column_stack([thresholds, model, everyone, 0 * odds]).tolist()
    series = [
        Series("model", x, model.tolist()),
        Series("treat all", x, everyone.tolist()),
        Series("treat none", x, [0.0] * len(x), "guide"),
    ]
    limits = -0.15 * float(hits[0]), 1.05 * float(hits[0])
    chart = Chart("Decision curve", f"threshold of risk{when}", "net benefit", series, (), limits)
    return Section(
        charts=[chart] if hits[0] else [],
        methods="Net benefit on unseen rows was set against treating all and treating none.",
        frames={"decision_curve": PageTable("", ("threshold", "model", "all", "none"), rows)},
    )


def _calibration(
    held_out: HeldOut, y: Censored, cases: Bools, risks: Floats, masses: Floats
) -> tuple[Chart, PageTable]:
    """A smooth curve, and Kaplan and Meier's risk within bands of the predicted one."""
    sample, weights = held_out.sample, held_out.weights
    count = int(np.clip(cases.sum() // _EVENTS_A_GROUP, 2, _MOST_GROUPS))
    bands = np.searchsorted(np.quantile(risks, np.arange(1, count) / count), risks)
    # Greenwood's formula is for independent rows of equal weight, each tested once.
    is_plain = sample.prior_weights is None and sample.groups is None and len(y) <= len(sample)
    z, rows = quantile(np.inf, sample.settings.level), []
    for members in (np.flatnonzero(bands == band) for band in np.unique(bands)):
        within = KaplanMeier(y.take(members), weights[members])
        risk, ends = float(within.risk(y.at)), [None, None]
        if is_plain and 0 < risk < 1:
            reach = z * within.greenwood(y.at) ** 0.5 / -np.log1p(-risk)
            ends = (1 - (1 - risk) ** np.exp([-reach, reach])).tolist()
        predicted = float(np.average(risks[members], weights=weights[members]))
        row: list[Cell] = [len(members), predicted, risk, *ends]
        rows.append(row)
    known = np.flatnonzero(masses)[:: -(-len(y) // _ROWS_DRAWN)]
    smooth = Lowess.of(risks[known], masses[known])
    curve = smooth.at_knots((masses * cases)[known]).clip(0, 1)
    columns: Any = list(zip(*rows, strict=True))
    low, high = (None, None) if None in columns[3] else columns[3:]
    top = float(max(risks.max(), curve.max(), *columns[2]))
    series = [
        Series("perfect", [0, top], [0, top], "guide"),
        Series("observed, smoothed", smooth.knots.tolist(), curve.tolist()),
        Series("Kaplan–Meier", columns[1], columns[2], "points", low, high),
    ]
    chart = Chart(
        "Calibration on unseen rows", f"predicted risk by {y.at:g}", "observed risk", series
    )
    return chart, PageTable("", ("rows", "predicted", "observed", "low", "high"), rows)
