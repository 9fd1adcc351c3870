from dataclasses import replace

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.display.pages import PAGE, labelled
from trueerror.display.markdown import render

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_layout():
    text = render(replace(PAGE, notes=()))
    assert text.startswith("# mpg ~ weight\n\nExpect 19.27.\n\n- **Rows:** 392\n")
    assert "| Method | MSE |\n| :--- | ---: |\n| Training | 0.3333 |" in text
    assert all(part in text for part in ["Drop them.", "We cross-validated.", "Seed"])
    assert "Notes" not in text


@settings(max_examples=150, deadline=None)
@given(st.text("a1 \\`*_[]()<>|~$#&;!-+=.:", min_size=1).map(str.strip).filter(bool))
@example("<img src=x> [a](b) &amp; __a__ ~~a~~ a_b")
@example("1. a")
@example("---")
def test_a_markdown_parser_reads_any_label_as_text(label):
    expected = PARSER.render(render(labelled("LABEL")))
    escaped = label.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert PARSER.render(render(labelled(label))) == expected.replace("LABEL", escaped)
