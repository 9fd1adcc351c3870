import gc
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from uuid import uuid4

import joblib
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_info

import trueerror as te
from tests.models.fitting import FRAME, X, Y
from trueerror.display import progress
from trueerror.execution import cluster, workers


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    serve = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(2, **options, scheduler_kwargs=serve, silence_logs=50) as cluster:
        yield cluster.scheduler_address


def numbers(model, **options):
    table, methods = pl.from_pandas(FRAME.assign(y=Y)), [te.Bootstrap(resamples=4)]
    report = te.assess(model, table, "y", methods=methods, effort="quick", **options)
    return [(each.value, each.low, each.high) for each in report.estimates]


def witness(folder, victim=None):
    """A model that leaves a file for each time that it is unpacked, and each fit."""

    class Witness:
        def __setstate__(self, state):
            (folder / f"sent {os.getpid()} {uuid4()}").touch()

        def __getstate__(self):
            return True

        def __call__(self, train):
            (folder / f"fit {os.getpid()} {uuid4()}").touch()
            if victim and len(list(folder.glob("fit*"))) > 5 and not victim.exists():
                victim.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return lambda rows: np.full(len(rows), train.y.mean())

    return Witness()


def counts(folder, kind):
    return Counter(path.name.split()[1] for path in folder.glob(f"{kind} *"))


def test_one_job_two_jobs_and_dask_agree(address):
    for model in (RandomForestRegressor(3), LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1)):
        expected = numbers(model, n_jobs=1)
        assert numbers(model, n_jobs=2) == expected
        with Client(address), joblib.parallel_config(backend="dask"):
            assert numbers(model) == expected


@pytest.mark.parametrize("on_dask", [False, True])
def test_each_worker_gets_the_data_once_and_nothing_is_left(
    on_dask, address, tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with cluster.cluster(address if on_dask else None):
        te.estimate(witness(tmp_path), X, Y, method=te.CrossValidation(10, 3), n_jobs=2)
    sent, fits = counts(tmp_path, "sent"), counts(tmp_path, "fit")
    assert set(sent.values()) == {1} and fits.total() == 30 and str(os.getpid()) not in fits
    gc.collect()
    assert not list(tmp_path.glob("trueerror*"))
    with Client(address) as client:
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "trueerror" not in str(plugins)


def test_a_worker_starts_no_workers_and_shares_the_threads():
    def work(shared, task):
        inner = workers.run_all(lambda *_: os.getpid(), None, range(3), 3, 2, None)
        own = joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(3))
        return {*inner, *own} == {os.getpid()}, max(p["num_threads"] for p in threadpool_info())

    for alone, threads in workers.run_all(work, None, range(2), 2, 2, None):
        assert alone and threads <= max(joblib.cpu_count() // 2, 1)


@pytest.mark.parametrize("on_dask", [False, True])
def test_a_failure_in_a_worker_names_its_split(on_dask, address):
    failure = pytest.raises(te.FitError, match=r"split 1 of 10\. ZeroDivisionError")
    with failure, cluster.cluster(address if on_dask else None):
        te.estimate(lambda train: 1 / 0, X, Y, n_jobs=2)


def test_dask_outlives_a_killed_worker(address, tmp_path):
    method, victim = te.CrossValidation(10, 3), tmp_path / "killed"
    with cluster.cluster(address):
        found = te.estimate(witness(tmp_path, victim), X, Y, method=method)
    assert victim.exists()
    assert found.value == te.estimate(witness(tmp_path), X, Y, method=method).value


def test_a_dead_local_worker_and_an_unsendable_model_are_named():
    with pytest.raises(te.FitError, match="worker process died"):
        te.estimate(lambda train: os._exit(1), X, Y, n_jobs=2)
    stream = (row for row in Y)
    with pytest.raises(te.InputError, match="cannot be sent"):
        te.estimate(lambda train: next(stream), X, Y, n_jobs=2)


def test_a_silent_scheduler_and_an_absent_dask_are_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        silent = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(te.InputError, match="No Dask scheduler"), cluster.cluster(silent):
            pass
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(te.InputError, match=r"dask\[distributed\]"), cluster.cluster(silent):
            pass


def test_ctrl_c_stops_the_command_and_its_workers(tmp_path):
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "slow.py").write_text(
        "import multiprocessing, time\ndef fit(train):\n"
        "    if not multiprocessing.parent_process(): return lambda rows: rows.b\n"
        "    open('began', 'w').close()\n    time.sleep(600)\n"
    )
    words = "-m trueerror assess rows.csv --target a --model slow:fit --jobs 2"
    run = subprocess.Popen(
        [sys.executable, *words.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell makes its background jobs ignore Ctrl-C, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "began").exists() and run.poll() is None:
        time.sleep(0.05)
    workers = psutil.Process(run.pid).children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)  # as a terminal does
    errors = run.communicate(timeout=60)[1]  # it ends only when no worker holds the pipe
    assert len(workers) >= 2 and (run.returncode, errors.strip()) == (130, b"")


@pytest.mark.parametrize(
    ("wanted", "notebook", "patience", "shown"),
    [
        (True, False, 99, True),
        (None, True, 0, True),
        (None, True, 99, False),
        (None, False, 0, False),
        (False, True, 0, False),
    ],
)
def test_bars_go_to_standard_error(wanted, notebook, patience, shown, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    if notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    with pytest.raises(
        te.FitError
    ) as _kept:  # a failure must not leave its bar in the way of the next
        te.estimate(lambda train: None, X, Y, progress=wanted)
    capsys.readouterr()
    te.estimate(lambda train: lambda rows: rows.x0, X, Y, effort="quick", progress=wanted)
    out, err = capsys.readouterr()
    assert (out, "Fitting [" in err and "0/10" in err) == ("", shown)
