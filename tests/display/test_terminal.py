import subprocess
import sys

import numpy as np
import pytest

from tests.display.pages import PAGE, labelled
from trueerror.display.page import Page, PageTable
from trueerror.display.terminal import inert, render


def test_layout():
    assert render(PAGE).split("\n") == [
        "mpg ~ weight",
        "Expect 19.27.",
        "",
        "  Rows      392",
        "  Optimism  0.29",
        "",
        "Methods",
        "  Method       MSE",
        "  Training  0.3333",
        "  Holdout   -1,250",
        "  X              –",
        "",
        "They agree.",
        "",
        "Caution [copies]: Rows repeat.",
        "  Remedy: Drop them.",
    ]


@pytest.mark.parametrize("header", [(), ("", "")])
def test_a_bare_table_aligns_wide_letters_and_numpy_values(header):
    table = PageTable("", header, [["日本", np.int64(12)], ["abc", np.nan]])
    assert render(Page("", "", tables=[table])) == "  日本  12\n  abc    –"


def test_prose_wraps():
    page = Page("t", "word " * 60, facts=[("Terms", "term " * 60)], notes=["note " * 60])
    assert 80 < max(map(len, render(page).split("\n"))) <= 88


@pytest.mark.parametrize("control", "\x00\x07\x1b\r\x7f\x9b\u202e\u2066\udc80")
def test_controls_never_reach_the_terminal(control):
    assert control not in inert(f"a{control}b") + render(labelled(f"a{control}b"))


def test_inert_spells_out_controls_and_leaves_the_rest():
    assert inert("\x1b[2J größe\n日本") == "\\x1b[2J größe\n日本"


def test_a_name_cannot_start_a_line():
    assert render(labelled("a\nb")) == render(labelled("a b"))


def test_text_output_loads_no_heavy_library():
    code = (
        "import sys, trueerror.display.terminal, trueerror.display.save;"
        "assert not {'jinja2', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
