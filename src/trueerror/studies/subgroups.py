"""A report's section on the error within each level of a column."""

from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Bools, Ints, present, renumber
from trueerror.data.columns import Factor
from trueerror.data.sample import Parts, Sample
from trueerror.data.table import Table, is_name
from trueerror.display.numbers import counted, show, span
from trueerror.display.page import Cell, PageTable, Span, SpanChart
from trueerror.inference.forecasts import forecast_variance
from trueerror.inference.held_out import HeldOut, MetricResult
from trueerror.inference.intervals import with_interval
from trueerror.inference.meta_analysis import pooled
from trueerror.inference.scoring import score_held_out
from trueerror.inference.variance import fixed_variance, own_variance
from trueerror.metrics.metric import Metric
from trueerror.results.section import Section
from trueerror.splits.plans import Tested
from trueerror.studies.misses import inflation

_LEVELS_PRINTED = 12
_LEVELS_DRAWN = 20


def levels_of(table: Table, by: Any) -> tuple[str, Factor]:
    """The column's name, and its levels. Rows with no value make one more."""
    holder = table.aside if is_name(by) and table.aside and str(by) in table.aside else table
    factor = Factor.of(holder.vector(by, "by"))
    remedy = "Cut a measurement into bands first."
    limits.refuse_beyond(limits.SUBGROUPS, len(factor.levels), "The number of levels of by", remedy)
    codes = np.where(factor.codes < 0, len(factor.levels), factor.codes)
    name = by if is_name(by) else getattr(by, "name", None)
    return "level" if name is None else str(name), Factor(codes, (*factor.levels, "(missing)"))


def subgroups(
    levels: tuple[str, Factor] | None,
    metric: Metric,
    headline: MetricResult,
    repeats: list[HeldOut],
) -> Section:
    """`repeats` are the method's own splits, which a pairwise headline may not have used."""
    if levels is None or headline.pointwise is None:
        return Section()
    sample, (name, factor) = repeats[0].sample, levels
    codes = factor.codes[sample.ids]
    are_centres = sample.settings.group is not None and _are_groups(sample, codes)
    repeats = repeats if are_centres else list(headline.pointwise.repeats)
    # A centre's rows were all predicted without it, so for that centre the predictions are fixed.
    share = None if are_centres else inflation(headline)
    bare = replace(sample, x=Parts(), groups=None if are_centres else sample.groups)
    tested = np.bincount(codes[repeats[0].plan.distinct_rows], minlength=len(factor.levels))
    results = {
        code: _within(metric, bare, codes == code, repeats, share)
        for code in np.flatnonzero(tested)
    }
    rows: list[list[Cell]] = [
        [_plain(factor.levels[code]), int(tested[code]), *_figures(found)]
        for code, found in results.items()
    ]
    section = _shown(name, metric, rows, headline.value, sample.settings.level)
    summary = pooled(metric, list(results.values()), sample.settings.level) if are_centres else None
    return (
        section
        if summary is None
        else _with_pooled(section, name, summary.tolist(), sample.settings.level)
    )


def _are_groups(sample: Sample, codes: Ints) -> bool:
    cells = np.unique(sample.unit_codes * (codes.max() + 1) + codes)
    return len(cells) == sample.units == len(np.unique(codes))


def _within(
    metric: Metric, sample: Sample, members: Bools, repeats: list[HeldOut], inflated: float | None
) -> MetricResult:
    own, places = sample.take(np.flatnonzero(members)), np.cumsum(members) - 1

    def part(held_out: HeldOut) -> HeldOut:
        plan = held_out.plan
        entries = np.flatnonzero(members[plan.rows])
        # Pairs within any one fit count, as a level may have few in each.
        pairing = plan.pairing() or (plan.split, plan.rows)
        tested = Tested(
            len(own),
            places[plan.rows[entries]],
            renumber(plan.split[entries]),
            (pairing[0][entries], pairing[1][entries]),
            None if plan.origins is None else plan.origins[present(plan.split[entries])],
        )
        return HeldOut(
            own, tested, held_out.predictions[entries], lambda: held_out.find_baseline()[entries]
        )

    found = score_held_out(metric, [part(each) for each in repeats])
    if found.pointwise is None or not np.isfinite(found.value):
        return MetricResult(np.nan)
    if repeats[0].plan.origins is not None:
        variance = forecast_variance(own, found.pointwise)
    elif not inflated:
        variance = fixed_variance(metric, own, found.pointwise)
    else:
        variance = own_variance(own, found.pointwise)
        variance = variance.plus(inflated * variance.variance)
    return with_interval(found, metric, variance, sample.settings.level)


def _plain(level: Any) -> Cell:
    return level if isinstance(level, int | float) else str(level)


def _figures(found: MetricResult) -> list[Cell]:
    return [found.value if np.isfinite(found.value) else None, *(found.interval or (None, None))]


def _shown(name: str, metric: Metric, rows: list[Any], overall: float, level: float) -> Section:
    lines = [(str(label), count, value, span(low, high)) for label, count, value, low, high in rows]
    empty = sum(value is None for _, _, value, _ in lines)
    note = f"There is none in {counted(empty, 'level')}: {metric.undefined}." if empty else ""
    header = (name, "rows", metric.heading, f"{100 * level:g}% interval")
    table = PageTable(f"By {name}", header, lines, note)
    largest = sorted(rows, key=lambda row: -row[1])[:_LEVELS_DRAWN]
    spans = [Span(str(row[0]), *row[2:]) for row in rows if row in largest and row[2] is not None]
    printed = replace(
        table,
        rows=lines[:_LEVELS_PRINTED],
        note=f"{len(rows) - _LEVELS_PRINTED:,} more are in .by, and on the page. {note}".strip(),
    )
    is_long = len(rows) > _LEVELS_PRINTED
    return Section(
        tables=[printed if is_long else table],
        more_tables=[replace(table, title=f"By {name}, in full")] if is_long else [],
        charts=[SpanChart(f"By {name}", metric.label, spans, [("all rows", overall)])],
        frames={"by": PageTable("", ("level", "rows", "value", "low", "high"), rows)},
    )


def _with_pooled(section: Section, name: str, summary: list[float], level: float) -> Section:
    value, low, high, least, most = summary
    share, keys = f"{100 * level:g}%", ("value", "low", "high", "new_low", "new_high")
    return replace(
        section,
        facts=[
            (f"Pooled over {name}", f"{show(value)} ({share} interval {span(low, high)})"),
            (f"At a new {name}", f"{span(least, most)}, with a chance of {share}"),
        ],
        methods=f"The errors at each {name} were pooled by a random-effects meta-analysis.",
        record={"pooled": dict(zip(keys, summary, strict=True))},
    )
