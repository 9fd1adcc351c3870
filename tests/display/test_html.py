import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import matplotlib
import matplotlib.pyplot as plt
import pytest

from tests.display.pages import PAGE, labelled
from trueerror.display.html import fragment, render

# Headless windows have a least width, so a frame plays the phone.
PHONE = """<!DOCTYPE html><iframe src="report.html" width="375" onload="
  const page = this.contentDocument;
  document.body.textContent = JSON.stringify({
    width: page.documentElement.scrollWidth,
    injected: page.querySelectorAll('script, u').length,
    texts: [...page.querySelectorAll('title, h1, dt, dd, th, td')].map(node => node.textContent),
    charts: [...page.images].map(image => image.naturalWidth > 0),
  })"></iframe>"""
CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --allow-file-access-from-files"""


def test_the_parts_come_in_order_and_nothing_is_fetched():
    text = render(PAGE)
    parts = ["19.27", "<dd>392", "Drop them", "<img", "0.3333", "agree", "We cross", "<dt>Seed"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert set(re.findall(r'(?:src|srcset|href)="(\w*)', text)) == {"data"}
    assert not re.search(r"<script|url\(|@import", text)


def test_matplotlib_settings_neither_change_the_bytes_nor_are_changed():
    plain = render(PAGE)
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        before = matplotlib.rcParams.copy(), plt.get_fignums()
        assert render(PAGE) == plain
        assert (matplotlib.rcParams.copy(), plt.get_fignums()) == before


def test_a_fragment_styles_only_itself():
    text = fragment(replace(PAGE, charts=()))
    rules = re.findall(r"^ *([^@\n{]+) {", text, re.MULTILINE)
    selectors = [selector for rule in rules for selector in rule.split(", ")]
    assert selectors
    assert all(selector.startswith("div.trueerror") for selector in selectors)


def test_controls_are_spelled_out():
    assert "<h1>a\\u202e\\udc80</h1>" in render(labelled("a\u202e\udc80"))


def test_a_phone_shows_hostile_labels_as_text_without_overflow(tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("chromium is not on PATH")
    label = '"></title><script>document.write(1)</script><u>&amp; $x^$ ' + "long" * 30
    (tmp_path / "report.html").write_text(render(labelled(label)), encoding="utf-8")
    (tmp_path / "phone.html").write_text(PHONE)
    command = [chromium, *CHROMIUM_FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium will not start as root with it
    command += ["--dump-dom", (tmp_path / "phone.html").as_uri()]

    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout

    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom)[1]))
    assert seen["width"] <= 375
    assert seen["injected"] == 0
    assert set(seen["texts"]) == {label}
    assert seen["charts"] == [True, True]
