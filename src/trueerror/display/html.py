"""A page as HTML that needs no other file, no network and no script."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from trueerror.display import plots
from trueerror.display.grid import grid
from trueerror.display.page import Chart, Page, SpanChart
from trueerror.display.text import inert


def render(page: Page) -> str:
    """A whole document."""
    return _TEMPLATES.get_template("document.html").render(page=page)


def fragment(page: Page) -> str:
    """One element for a notebook. Its styles stay inside it, and its text takes the theme's."""
    return _TEMPLATES.get_template("report.html").render(page=page)


def _picture(chart: Chart | SpanChart, inches: float) -> str:
    # As an image, the SVG's ids and styles cannot clash with those of the page round it.
    return "data:image/svg+xml;base64," + b64encode(plots.image([chart], "svg", inches)).decode()


_TEMPLATES = Environment(
    loader=PackageLoader("trueerror.display"),
    autoescape=True,
    finalize=lambda value: value if hasattr(value, "__html__") else inert(str(value)),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals.update(grid=grid, picture=_picture)
