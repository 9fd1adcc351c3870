import errno
import json
import os

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import trueerror as te
from tests.display.pages import PAGE, TABLE
from trueerror.cli.app import app
from trueerror.display.save import check_destination, save, write_atomically
from trueerror.errors import InputError


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("r.HTML", b"<!DOCTYPE html>"),
        ("r.md", b"# mpg"),
        ("r.csv", b"Method,MSE\r\nTraining,0.3333333333333333"),
        ("r.png", b"\x89PNG"),
        ("r.svg", b"<?xml"),
        ("r.pdf", b"%PDF"),
    ],
)
def test_the_suffix_picks_the_format(tmp_path, name, start):
    save(tmp_path / name, PAGE, TABLE, {})
    assert (tmp_path / name).read_bytes().startswith(start)
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("suffix", ["html", "md", "json", "csv", "png", "svg", "pdf"])
def test_only_an_unchanged_result_is_replaced(tmp_path, suffix):
    path = tmp_path / f"r.{suffix}"
    path.touch()  # as mktemp leaves it
    save(path, PAGE, TABLE, {})
    check_destination(path)
    path.write_bytes(edited := path.read_bytes() + b"my notes")
    with pytest.raises(InputError, match=r"overwrite=True \(--overwrite\)"):
        save(path, PAGE, TABLE, {})
    assert path.read_bytes() == edited


def test_data_that_pandas_read_are_not_replaced_unless_told(tmp_path):
    path, rng = tmp_path / "data.csv", np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(30, 2)), columns=["y", "p"]).to_csv(path, index=False)
    data = pd.read_csv(path)
    scored, assessed = te.score(data.y, data.p), te.assess("y ~ p", data)
    with pytest.raises(InputError, match="overwrite"):
        scored.save(path)
    pd.testing.assert_frame_equal(pd.read_csv(path), data)
    scored.save(path, overwrite=True)
    assessed.save(path)
    assert pd.read_csv(path).value.tolist() == pytest.approx(assessed.table().value.tolist())


def test_the_command_refuses_before_it_reads_anything(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (notes := tmp_path / "notes.md").write_text("precious")
    words = ["assess", "homes.csv", "price ~ area", "--report", "notes.md"]
    refused = CliRunner().invoke(app, words)
    assert (refused.exit_code, notes.read_text()) == (2, "precious")
    assert "--overwrite" in refused.output
    te.example("homes").to_csv("homes.csv", index=False)
    assert CliRunner().invoke(app, [*words, "--overwrite"]).exit_code == 0
    assert CliRunner().invoke(app, words).exit_code == 0
    assert "area" in notes.read_text()


def test_json_is_strict(tmp_path):
    save(tmp_path / "r.json", PAGE, TABLE, {"a": np.array([0.1, np.nan]), "b": -np.inf, "c": "NaN"})
    assert json.loads((tmp_path / "r.json").read_text()) == {
        "a": [0.1, None],
        "b": None,
        "c": "NaN",
    }


@pytest.mark.parametrize("spelling", ["data.csv", "sub/../data.csv", "soft.csv", "hard.csv"])
def test_an_input_is_never_replaced(tmp_path, monkeypatch, spelling):
    monkeypatch.chdir(tmp_path)
    source = tmp_path / "data.csv"
    source.write_text("precious")
    os.mkdir("sub")
    os.symlink(source, "soft.csv")
    os.link(source, "hard.csv")
    with pytest.raises(InputError, match="input file"):
        save(spelling, PAGE, TABLE, {}, sources=["-", source], overwrite=True)
    assert source.read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("r.docx", "must end in one of '.html'"),
        ("absent/r.md", "no folder .*absent"),
        ("folder.md", "not a file"),
        ("r" * 300 + ".md", "too long"),
    ],
    ids=["suffix", "no folder", "a folder", "long name"],
)
def test_a_bad_destination_names_its_cause(tmp_path, name, cause):
    (tmp_path / "folder.md").mkdir()
    with pytest.raises(InputError, match=cause):
        check_destination(tmp_path / name)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs an ordinary Unix user")
def test_read_only_places_are_refused(tmp_path):
    (tmp_path / "locked").mkdir(0o555)
    (tmp_path / "r.md").touch(0o444)
    with pytest.raises(InputError, match="permission denied"):
        check_destination(tmp_path / "locked" / "r.md")
    with pytest.raises(InputError, match="read-only"):
        check_destination(tmp_path / "r.md")


def test_permissions_and_links_are_those_of_an_ordinary_write(tmp_path):
    usual, new, private, link = (tmp_path / name for name in ["usual", "new", "private", "link"])
    usual.touch()
    private.touch(0o600)
    link.symlink_to(private)
    write_atomically(new, b"x")
    write_atomically(link, b"x")
    assert new.stat().st_mode == usual.stat().st_mode
    assert (private.stat().st_mode & 0o777, private.read_bytes()) == (0o600, b"x")


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "r.md"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="no space left"):
        write_atomically(path, b"new")
    assert (os.listdir(tmp_path), path.read_text()) == (["r.md"], "old")
