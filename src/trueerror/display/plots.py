"""Charts as a matplotlib figure or an image, in one style whatever the user's settings."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib.style
from matplotlib.figure import Figure

from trueerror.display.charts import draw, height
from trueerror.display.page import Chart, SpanChart
from trueerror.errors import InputError

_INCHES = 7.0
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#c5ccd3",
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": "#1f2933",
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.titlesize": 11,
    "figure.titleweight": "bold",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "grid.color": "#e9ecef",
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the viewer draws the letters, with fonts that matplotlib lacks
    "svg.hashsalt": "trueerror",  # ids are otherwise random
    "text.color": "#1f2933",
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "xtick.color": "#52606d",
    "xtick.major.size": 0,
    "ytick.color": "#52606d",
    "ytick.major.size": 0,
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE_LOCK = threading.Lock()


class _ShownOnce(Figure):
    def _repr_mimebundle_(self, **_: object) -> None:
        """A notebook that shows this as a cell's value must not show it again as an open figure."""
        import matplotlib.pyplot as plt

        if "inline" in plt.get_backend():
            plt.close(self)


def figure(charts: Sequence[Chart | SpanChart]) -> Figure:
    """The charts, stacked on a figure that `plt.show()` will show."""
    import matplotlib.pyplot as plt

    _require(charts)
    # Made outside the style, which would undo the settings of a backend that starts here.
    blank = plt.figure(FigureClass=_ShownOnce, layout="constrained", facecolor="white")
    with _styled():
        return _stack(blank, charts, _INCHES)


def image(charts: Sequence[Chart | SpanChart], kind: str, inches: float = _INCHES) -> bytes:
    """The charts as the bytes of a "png", "svg" or "pdf" file, drawn without pyplot."""
    _require(charts)
    file = io.BytesIO()
    with _styled(), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        stacked = _stack(Figure(layout="constrained"), charts, inches)
        stacked.savefig(file, format=kind, dpi=180, metadata=_UNDATED.get(kind))
    return file.getvalue()


def _require(charts: Sequence[Chart | SpanChart]) -> None:
    if not charts:
        raise InputError("This result has no chart to draw.")


def _stack(blank: Figure, charts: Sequence[Chart | SpanChart], inches: float) -> Figure:
    heights = [height(chart) for chart in charts]
    blank.set_size_inches(inches, sum(heights))
    panels = blank.subfigures(len(charts), squeeze=False, height_ratios=heights)
    for panel, chart in zip(panels.flat, charts, strict=True):
        draw(panel, chart, inches)
    return blank


@contextmanager
def _styled() -> Iterator[None]:
    # The lock stops one thread from restoring another's style as if it were the user's.
    with _STYLE_LOCK, matplotlib.style.context(["default", _STYLE]):
        yield
