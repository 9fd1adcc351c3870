"""The examples of the README and the manual run, top to bottom, in an empty folder."""

import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from typer.testing import CliRunner

import trueerror as te
from trueerror.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in (
            "tutorial",
            "quick-start",
            "recipes",
            "metrics",
            "errors",
            "cautions",
            "forecasts",
            "survival",
            "choosing",
            "engines",
            "coming-from",
            "holdout",
            "models",
        )
    ),
]


def run_command(line):
    """A line of one command, perhaps sent to a file."""
    command, _, destination = line.partition(" > ")
    result = CliRunner().invoke(app, shlex.split(command, comments=True)[1:])
    assert result.exit_code == 0, f"{line}\n{result.output}"
    if destination:
        Path(destination).write_text(result.stdout)


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path):
    blocks = re.findall(r"^```(python|console)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert blocks
    names = {"__name__": "manual"}
    with chdir(tmp_path):
        for language, code in blocks:
            if language == "python":
                exec(code, names)
            for line in re.findall(r"^\$ (trueerror .*)", code, re.M):
                run_command(line)


def test_the_readme_shows_what_its_example_prints():
    readme = (ROOT / "README.md").read_text()
    formula = re.search(r'trueerror assess - "(.*)"', readme)[1]
    shown = re.search(r"^```text\n(.*?)^```", readme, re.M | re.S)[1]
    assert shown.strip() in str(te.assess(formula, te.example("homes")))


def test_the_tutorial_quotes_what_its_examples_print(capsys, tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    with chdir(tmp_path):
        exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), {})
    printed = capsys.readouterr().out
    quoted = re.findall(r"\b\d,\d{3}\b", page)
    assert quoted and [figure for figure in quoted if figure not in printed] == []


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/reference.md").read_text()
    assert [name for name in te.__all__ if not re.search(rf"`(te\.)?{name}\b", reference)] == []


def test_importing_and_asking_for_help_load_no_heavy_library():
    code = """if True:
        import sys, trueerror.cli.app
        trueerror.cli.app.app(["assess", "--help"], standalone_mode=False)
        sys.exit(" ".join({"numpy", "pandas", "formulaic"} & set(sys.modules)) or 0)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
