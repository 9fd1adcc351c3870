import math
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest

from tests.display.pages import CURVE, SPANS, labelled
from trueerror.display.page import Chart, Series, Span, SpanChart
from trueerror.display.plots import figure, image
from trueerror.errors import InputError


@pytest.fixture(autouse=True)
def no_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def chart(*series, marks=()):
    return Chart("title", "x", "y", series, marks)


def test_charts_are_stacked_on_a_figure_that_pyplot_can_show():
    drawn = figure([SPANS, CURVE])
    spans, curve = drawn.axes
    assert plt.gcf() is drawn
    assert spans.bbox.y0 > curve.bbox.y1
    assert [label.get_text() for label in spans.get_yticklabels()] == ["Training", "Holdout"]
    np.testing.assert_array_equal(spans.collections[0].get_segments(), [[[1.5, 1], [3, 1]]])
    np.testing.assert_array_equal(curve.lines[0].get_ydata(), [3, np.nan, 2])


def test_a_mark_finds_its_category():
    (axes,) = figure([chart(Series("", ["z", "a"], [1, 2]), marks=[("best", "a")])]).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["z", "a"]
    assert axes.lines[-1].get_xdata()[0] == 1


@pytest.mark.parametrize(
    ("x", "scale"), [(np.logspace(-3, 3, 7), "log"), (range(1, 500), "linear")]
)
def test_only_a_geometric_grid_gets_a_log_axis(x, scale):
    assert figure([chart(Series("", x, x))]).axes[0].get_xscale() == scale


def test_labels_are_never_markup():
    label = "_$\\no{$ <b>"
    svg = ElementTree.fromstring(image(labelled(label).charts, "svg"))
    assert [text.text for text in svg.iterfind(".//{*}text")].count(label) == 10
    figure(labelled(label).charts).canvas.draw()


def test_odd_series_still_draw():
    charts = [
        chart(Series("empty", [], [], "bars"), Series("lone", [1], [1], "bars")),
        chart(Series("gaps", [1, 2], [math.nan, math.inf], "line", [0, 0], [math.nan, 1])),
        SpanChart("title", "x", [Span("x" * 500, math.nan, -math.inf, math.inf)]),
    ]
    assert image(charts, "svg", inches=4.2).endswith(b"</svg>\n")


def test_thousands_of_points_make_a_small_file():
    x, y = np.random.default_rng(0).normal(size=(2, 5000))
    assert len(image([chart(Series("", x, y, "points"))], "svg", inches=4.2)) < 250_000


def test_no_charts_is_an_error_and_opens_no_figure():
    plt.close("all")
    with pytest.raises(InputError, match="no chart"):
        figure([])
    assert not plt.get_fignums()
