import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count

import numpy as np
import pandas as pd
import pytest

import trueerror as te
from tests.seal import format_1
from tests.seal.tables import sealed_rows, visits

# Forking spares each child the imports.
FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def start(work, *arguments):
    """The child exits with 2 if it is refused."""

    def run():
        try:
            work(*arguments)
        except te.InputError:
            os._exit(2)

    child = FORK.Process(target=run)
    child.start()
    return child


def finish(child):
    child.join(60)
    return child.exitcode


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a seal?#.db"
    te.seal(visits(), path, key="id", looks=2).score("y ~ x")
    return path


def test_of_eight_processes_one_gets_the_last_look(path):
    barrier = FORK.Barrier(8)

    def race(number):
        seal = te.open_seal(path)
        barrier.wait(60)
        seal.score(te.linear("y ~ x + z", ridge=number))

    children = [start(race, number) for number in range(8)]
    assert sorted(map(finish, children)) == [0] + [2] * 7
    assert len(te.open_seal(path).looks) == 2


def test_of_eight_processes_one_creates_the_seal(tmp_path):
    barrier = FORK.Barrier(8)

    def race(seed):
        barrier.wait(60)
        te.seal(visits(), tmp_path / "s", seed=seed)

    exits = [*map(finish, [start(race, seed) for seed in range(8)])]
    assert sorted(exits) == [0] + [2] * 7 and os.listdir(tmp_path) == ["s"]
    assert te.open_seal(tmp_path / "s").terms.seed == exits.index(0)


def limited(size, fatal, work):
    """Writing past `size` bytes fails as on a full disk or, if `fatal`, kills in mid-write."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    work()


@pytest.mark.parametrize("fatal", [True, False])
def test_an_interrupted_seal_is_no_seal(tmp_path, fatal):
    for size in count(0, 3000):
        ended = finish(start(limited, size, fatal, lambda: te.seal(visits(), tmp_path / "s")))
        if ended == 0:
            break
        assert ended == (-signal.SIGXFSZ if fatal else 2)
        assert not (tmp_path / "s").exists() and (fatal or not os.listdir(tmp_path))
    assert size > 9000 and te.open_seal(tmp_path / "s").looks == []


@pytest.mark.parametrize("fatal", [True, False])
def test_an_interrupted_look_leaves_the_ledger_whole(tmp_path, fatal):
    seal = te.seal(visits(1000), tmp_path / "s", looks=2, ladder=True)
    first = seal.score("y ~ x").look
    for size in count(0, 2500):
        ended = finish(start(limited, size, fatal, lambda: seal.score("y ~ x + z")))
        looks = te.open_seal(seal.path).looks
        if ended == 0:
            break
        assert ended == (-signal.SIGXFSZ if fatal else 2) and looks == [first]
    assert size > 30_000 and len(looks) == 2


def test_nothing_is_overwritten(path):
    before = path.read_bytes()
    with pytest.raises(te.InputError, match="already exists"):
        te.seal(visits(), path)
    assert path.read_bytes() == before


def test_a_replaced_seal_is_noticed(path):
    seal = te.open_seal(path)
    path.unlink()
    te.seal(visits(), path, seed=1)
    with pytest.raises(te.InputError, match="replaced"):
        seal.score("y ~ z")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 2", "format 2, which is newer"),
        ("PRAGMA application_id = 0", "not a seal"),
        ("DROP TABLE ledger", "damaged"),
        ("DELETE FROM parts WHERE name = 'sides'", "damaged"),
        ("UPDATE ledger SET entry = replace(entry, 'mse', 'mae')", "damaged"),
    ],
)
def test_a_changed_file_is_refused(path, statement, cause):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)
    with pytest.raises(te.InputError, match=cause):
        te.open_seal(path)


@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n" * 100])
def test_a_foreign_file_is_refused_and_left_alone(path, content):
    path.write_bytes(content)
    with pytest.raises(te.InputError, match="not a seal"):
        te.open_seal(path)
    assert path.read_bytes() == content


def test_damage_is_refused_or_harmless(path):
    whole, seal = path.read_bytes(), te.open_seal(path)
    train, looks, refused = seal.train, seal.looks, 0
    spoiled = [whole[:end] for end in range(100, len(whole), 997)]
    spoiled += [
        whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :] for i in range(0, len(whole), 23)
    ]
    for content in spoiled:
        path.write_bytes(content)
        try:
            again = te.open_seal(path)
        except te.InputError:
            refused += 1
        else:
            assert again.train.equals(train) and again.looks == looks
    assert refused > len(spoiled) / 2


def test_format_1_opens_and_goes_on(tmp_path):
    seal, rows = te.open_seal(shutil.copy(format_1.PATH, tmp_path)), format_1.rows()
    train, test = seal.train, sealed_rows(rows, seal)
    pd.testing.assert_frame_equal(train, rows.loc[train.index])
    assert te.seal(rows, tmp_path / "anew", key="id").train.index.equals(train.index)
    first, second = seal.looks
    line = np.polyfit(train.x, train.y, 1)
    assert first.value == pytest.approx(np.mean((test.y - np.polyval(line, test.x)) ** 2))
    assert (first.model, first.login, second.withheld) == ("y ~ x", "example", True)
    assert seal.score("y ~ x + kind").headline.value < first.value


def test_the_hash_of_content_never_changes(tmp_path):
    train = te.seal(format_1.rows(), tmp_path / "s").train
    assert sorted(set(range(40)) - set(train.index)) == [
        3,
        6,
        10,
        15,
        16,
        18,
        19,
        21,
        22,
        24,
        25,
        27,
        28,
        31,
        39,
    ]
