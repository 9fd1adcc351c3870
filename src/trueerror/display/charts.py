"""Drawing one chart on a matplotlib panel."""

import math
import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from trueerror.display.page import Chart, Series, SpanChart
from trueerror.display.text import one_line

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes do the same in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_SHAPES = "osD^vP"
_INK, _GREY = "#1f2933", "#8a949e"
_TONES = {"strong": (_COLOURS[0], 3.0), "plain": ("#52606d", 1.5), "faint": ("#a5aeb7", 1.5)}
_MARK_DASHES = ("--", ":", "-.", "-")
_LETTERS_PER_INCH = 12
_MOST_DOTS_ON_A_LINE = 30
_MOST_VECTOR_POINTS = 400

_Drawn = Any  # an artist, or the container of a histogram's bars
_Legend = list[tuple[str, _Drawn]]


def height(chart: Chart | SpanChart) -> float:
    """The inches that the chart needs."""
    if isinstance(chart, Chart):
        return 3.6
    return 1.2 + 0.34 * len(chart.spans) + 0.2 * len(chart.marks)


def draw(panel: SubFigure, chart: Chart | SpanChart, inches: float) -> None:
    """Draw the chart, with its text wrapped to suit a panel `inches` wide."""
    letters = int(inches * _LETTERS_PER_INCH)
    axes = panel.subplots()
    axes.locator_params(nbins=round(inches) + 1, steps=[1, 2, 5, 10])
    if isinstance(chart, Chart):
        legend = _draw_chart(axes, chart, letters)
        axes.set_xlabel(_wrap(chart.x_label, letters * 4 // 5))
    else:
        legend = _draw_spans(axes, chart, letters)
        axes.set_xlabel(_wrap(chart.x_label, letters * 3 // 5))
    panel.suptitle(_wrap(chart.title, letters * 4 // 5), x=0.01, ha="left")
    _draw_legend(panel, [(label, artist) for label, artist in legend if label], letters)


def _draw_spans(axes: Axes, chart: SpanChart, letters: int) -> _Legend:
    for row, span in enumerate(chart.spans):
        colour, weight = _TONES[span.tone]
        if span.low is not None and span.high is not None:
            axes.hlines(row, span.low, span.high, color=colour, linewidth=weight)
        axes.plot(span.value, row, "o", color=colour, markersize=4 + 1.5 * weight)
    labels = [_wrap(span.label, letters // 2 - 1) for span in chart.spans]
    axes.set_yticks(range(len(labels)), labels)
    for text, span in zip(axes.get_yticklabels(), chart.spans, strict=True):
        text.set(color=_INK, fontweight="bold" if span.tone == "strong" else "normal")
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=letters // _LETTERS_PER_INCH)
    return _draw_marks(axes, chart.marks)


def _draw_chart(axes: Axes, chart: Chart, letters: int) -> _Legend:
    every_x = [x for series in chart.series for x in series.x] + [x for _, x in chart.marks]
    names = list(dict.fromkeys(x for x in every_x if isinstance(x, str)))
    positions = {name: position for position, name in enumerate(names)}

    def place(x: float | str) -> float:
        return positions[x] if isinstance(x, str) else x

    legend: _Legend = []
    looks = cycle(zip(_COLOURS, _SHAPES, strict=True))
    for series in chart.series:
        colour, shape = (_GREY, "") if series.style == "guide" else next(looks)
        artist = _draw_series(axes, series, [place(x) for x in series.x], colour, shape)
        legend.append((series.label, artist))
    legend += _draw_marks(axes, [(label, place(x)) for label, x in chart.marks])

    if names:
        _name_ticks(axes, names, letters)
    else:
        _scale_to_lines(axes, [series for series in chart.series if series.style == "line"])
    axes.set_ylabel(_wrap(chart.y_label, 32))
    if chart.y_range:
        axes.set_ylim(chart.y_range)
    return legend


def _draw_series(axes: Axes, series: Series, x: list[float], colour: str, shape: str) -> _Drawn:
    y = np.asarray(series.y, dtype=float)
    crowded = len(x) > _MOST_VECTOR_POINTS  # a bitmap of the points is then the smaller file
    if series.low is not None and series.high is not None:
        if series.style == "line" and len(x) > 1:
            axes.fill_between(x, series.low, series.high, color=colour, alpha=0.16, linewidth=0)
        else:
            axes.vlines(x, series.low, series.high, color=colour, linewidth=1)
    match series.style:
        case "bars":
            bin_width = min(np.diff(np.unique(x)), default=1.0)
            return axes.bar(x, y, 0.92 * bin_width, color=colour, alpha=0.7)
        case "points":
            size, alpha = (3, 0.35) if crowded else (4.5, 0.7)
            return axes.plot(
                x, y, shape, color=colour, markersize=size, alpha=alpha, mew=0, rasterized=crowded
            )[0]
        case "guide":
            return axes.plot(x, y, "--", color=colour, linewidth=1.2)[0]
        case "line":
            dot = shape if len(x) <= _MOST_DOTS_ON_A_LINE else ""
            return axes.plot(x, y, color=colour, marker=dot, markersize=4)[0]


def _draw_marks(axes: Axes, marks: Sequence[tuple[str, float]]) -> _Legend:
    return [
        (label, axes.axvline(x, color=_INK, linewidth=1, linestyle=dashes, zorder=1.9))
        for (label, x), dashes in zip(marks, cycle(_MARK_DASHES))
    ]


def _name_ticks(axes: Axes, names: list[str], letters: int) -> None:
    """Label the categories: slanted if they would touch, and only some if they still would."""
    step = math.ceil(len(names) / (letters // 4))
    labels = [_wrap(name, 18, lines=1) for name in names[::step]]
    axes.set_xticks(range(0, len(names), step), labels)
    if len(labels) * (max(map(len, labels)) + 1) > 0.85 * letters:
        for text in axes.get_xticklabels():
            text.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")


def _scale_to_lines(axes: Axes, lines: list[Series]) -> None:
    """Space a geometric grid, such as one of penalties, evenly; tick whole numbers as such."""
    x = np.unique([value for line in lines for value in line.x])
    if len(x) < 2 or not np.isfinite(x).all():
        return
    if x[0] > 0 and x[-1] >= 100 * x[0] and np.median(x) < x[-1] / 8:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_major_locator(LogLocator(numticks=6))
        axes.xaxis.set_minor_locator(NullLocator())
    elif len(x) > 2 and (x == x.round()).all():
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def _draw_legend(panel: SubFigure, legend: _Legend, letters: int) -> None:
    if not legend:
        return
    labels = [_wrap(label, letters - 8) for label, _ in legend]
    widths = np.array([len(label) + 5 for label in labels])
    columns = len(labels)
    while columns > 1 and sum(map(max, np.array_split(widths, columns))) > letters:
        columns -= 1
    artists = [artist for _, artist in legend]
    # Labels are set afterwards because matplotlib may drop those that begin with an underscore.
    box = panel.legend(artists, [" "] * len(labels), loc="outside lower center", ncols=columns)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)


def _wrap(text: str, letters: int, lines: int = 2) -> str:
    """Text too long for its lines loses its middle, since similar names differ at an end."""
    wrapped = textwrap.wrap(one_line(text), letters)
    if len(wrapped) <= lines:
        return "\n".join(wrapped)
    whole, half = one_line(text), (letters * lines - 1) // 2
    short = whole if len(whole) <= letters * lines else f"{whole[:half]}…{whole[-half:]}"
    return "\n".join(short[start : start + letters] for start in range(0, len(short), letters))
