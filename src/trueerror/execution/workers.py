"""Runs independent fits here, in worker processes, or on whatever backend joblib is set to."""

import os
import signal
import sys
import tempfile
import threading
import warnings
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from trueerror.display.progress import track
from trueerror.errors import FitError
from trueerror.execution.cluster import on_dask
from trueerror.execution.payload import SharedPayload, T, Work, alone, in_worker, packed, unpacked


def run_all(
    work: Work[T],
    shared: Any,
    tasks: Iterable[Any],
    total: int,
    n_jobs: int | None,
    progress: bool | None,
) -> Generator[T, None, None]:
    """`work(shared, task)` for each task, in order. `shared` is the large part; to send it once
    for several calls, wrap it in a `SharedPayload`. Closing the result stops the work."""
    payload = shared if isinstance(shared, SharedPayload) else SharedPayload(shared)
    jobs = 1 if total < 2 or in_worker.get() else n_jobs
    with closing(_results(work, payload, tasks, jobs)) as results:
        yield from track(results, total, "Fitting", progress)


def _results(
    work: Work[T], payload: SharedPayload, tasks: Iterable[Any], jobs: int | None
) -> Generator[T, None, None]:
    if jobs != 1 and (jobs is not None or "joblib" in sys.modules):
        from joblib.parallel import get_active_backend

        backend, configured = get_active_backend()
        if type(backend).__name__ == "DaskDistributedBackend":
            return on_dask(work, payload, tasks, backend)
        jobs = jobs or configured or backend.default_n_jobs
        if backend.effective_n_jobs(jobs) > 1:
            return _on_joblib(work, payload, tasks, backend, jobs)
    return (work(payload.contents, task) for task in tasks)


def _on_joblib(
    work: Work[T], payload: SharedPayload, tasks: Iterable[Any], backend: Any, jobs: int | None
) -> Generator[T, None, None]:
    from joblib import Parallel, delayed

    local = type(backend).__name__ in ("LokyBackend", "MultiprocessingBackend")
    run, shared = (_from_file, _in_file(payload)) if local else (alone, payload.contents)
    calls = (delayed(run)(work, shared, task) for task in tasks)
    if not backend.supports_return_generator:
        yield from Parallel(jobs)(calls)
        return
    with _interrupts_ignored(local):
        results = Parallel(jobs, return_as="generator", max_nbytes=None)(calls)
    hook = threading.excepthook
    threading.excepthook = partial(_unless_cancelling, hook)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it before the filter is set)
            yield result
    except BrokenExecutor as error:
        raise FitError(
            "A worker process died: the model crashed it, or memory ran out. Try fewer jobs."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # that tasks were cancelled
            results.close()
        threading.excepthook = hook


def _unless_cancelling(hook: Callable[[Any], object], raised: Any) -> None:
    """Once it has killed its workers, loky may look up a task that it has just dropped."""
    in_loky = getattr(raised.thread, "name", "") == "ExecutorManagerThread"
    if not (in_loky and raised.exc_type is KeyError):
        hook(raised)


@contextmanager
def _interrupts_ignored(wanted: bool) -> Iterator[None]:
    """Workers started within inherit this. Ctrl-C then reaches only us, and we stop them."""
    handler = signal.getsignal(signal.SIGINT)
    if not wanted or handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _in_file(payload: SharedPayload) -> str:
    """The path of a copy that only this user can read."""
    if None not in payload.sent:
        message = packed(payload.contents)
        handle, path = tempfile.mkstemp(prefix=f"trueerror-{uuid4().hex}")
        payload.sent[None] = path, weakref.finalize(payload, Path(path).unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as file:
            file.write(message)
    return payload.sent[None][0]


@lru_cache(maxsize=1)
def _loaded(path: str) -> Any:
    return unpacked(Path(path).read_bytes())


def _from_file(work: Work[T], path: str, task: Any) -> T:
    return alone(work, _loaded(path), task)
