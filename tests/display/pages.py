"""Pages for the renderers' tests."""

import math

from trueerror.display.page import Chart, Page, PageTable, Series, Span, SpanChart
from trueerror.errors import Caution

TABLE = PageTable(
    "Methods", ["Method", "MSE"], [["Training", 1 / 3], ["Holdout", -1250], ["X", None]]
)
SPANS = SpanChart("Side by side", "MSE", [Span("Training", 1), Span("Holdout", 2, 1.5, 3)])
CURVE = Chart("Curve", "degree", "MSE", [Series("CV", [1, 2, 3], [3, math.nan, 2])], [("Best", 3)])
PAGE = Page(
    title="mpg ~ weight",
    answer="Expect 19.27.",
    facts=[("Rows", "392"), ("Optimism", "0.29")],
    tables=[TABLE],
    notes=["They agree."],
    cautions=[Caution("copies", "Rows repeat.", "Drop them.")],
    charts=[SPANS, CURVE],
    methods="We cross-validated.",
    provenance=[("Seed", "0")],
)


def labelled(text):
    """A page with `text` in every place that takes any."""
    return Page(
        title=text,
        answer=text,
        facts=[(text, text)],
        tables=[PageTable(text, [text] * 8, [[text] * 8], text)],
        notes=[text],
        cautions=[Caution(text, text, text)],
        charts=[
            SpanChart(text, text, [Span(text, 1, 0, 2)], [(text, 1)]),
            Chart(text, text, text, [Series(text, [text, "b"], [1, 2])], [(text, text)]),
        ],
        methods=text,
        provenance=[(text, text)],
    )
