"""Runs independent fits here, in worker processes, or on whatever backend joblib is set to."""

import os
import pickle
import signal
import sys
import tempfile
import threading
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from trueerror.data.settings import Settings
from trueerror.display.progress import silence, track
from trueerror.errors import FitError, InputError

T = TypeVar("T")
Work = Callable[[Any, Any], T]

CONNECT_SECONDS = 10
_QUEUED = 4  # tasks in flight for each thread of a cluster

in_worker = ContextVar("in_worker", default=False)
_on_clusters: "weakref.WeakSet[Parcel]" = weakref.WeakSet()


class Parcel:
    """What many tasks share. It goes to each worker once, and stays there while this lives."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents
        self._sent: dict[Any, tuple[str, Callable[[], Any]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.contents,)

    def in_file(self) -> str:
        """The path of a copy that only this user can read."""
        if None not in self._sent:
            packed = _packed(self.contents)
            handle, path = tempfile.mkstemp(prefix=f"trueerror-{uuid4().hex}")
            self._sent[None] = path, weakref.finalize(self, Path(path).unlink, missing_ok=True)
            with os.fdopen(handle, "wb") as file:
                file.write(packed)
        return self._sent[None][0]

    def on_cluster(self, client: Any) -> str:
        """The name of a plugin that holds a copy. Scattered data would die with their worker,
        but the scheduler hands a plugin to every worker that joins."""
        from distributed import WorkerPlugin

        if client not in self._sent:
            name, plugin = f"trueerror-{uuid4().hex}", WorkerPlugin()
            plugin.packed = _packed(self.contents)
            self._sent[client] = name, weakref.finalize(self, _unregister, client, name)
            _on_clusters.add(self)
            client.register_plugin(plugin, name=name)
        return self._sent[client][0]

    def recall(self, client: Any) -> None:
        if client in self._sent:
            self._sent.pop(client)[1]()


def run_all(
    work: Work[T], shared: Any, tasks: Iterable[Any], total: int, settings: Settings
) -> Generator[T, None, None]:
    """`work(shared, task)` for each task, in order. `shared` is the large part; to send it once
    for several calls, wrap it in a `Parcel`. Closing the result stops the work."""
    parcel = shared if isinstance(shared, Parcel) else Parcel(shared)
    jobs = 1 if total < 2 or in_worker.get() else settings.n_jobs
    with closing(_results(work, parcel, tasks, jobs)) as results:
        yield from track(results, total, "Fitting", settings.progress)


def _results(
    work: Work[T], parcel: Parcel, tasks: Iterable[Any], jobs: int | None
) -> Generator[T, None, None]:
    if jobs != 1 and (jobs is not None or "joblib" in sys.modules):
        from joblib.parallel import get_active_backend

        backend, configured = get_active_backend()
        if type(backend).__name__ == "DaskDistributedBackend":
            return _on_dask(work, parcel, tasks, backend)
        jobs = jobs or configured or backend.default_n_jobs
        if backend.effective_n_jobs(jobs) > 1:
            return _on_joblib(work, parcel, tasks, backend, jobs)
    return (work(parcel.contents, task) for task in tasks)


def _on_joblib(
    work: Work[T], parcel: Parcel, tasks: Iterable[Any], backend: Any, jobs: int | None
) -> Generator[T, None, None]:
    from joblib import Parallel, delayed

    local = type(backend).__name__ in ("LokyBackend", "MultiprocessingBackend")
    run, shared = (_from_file, parcel.in_file()) if local else (_alone, parcel.contents)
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


def _on_dask(
    work: Work[T], parcel: Parcel, tasks: Iterable[Any], backend: Any
) -> Generator[T, None, None]:
    """Through the backend's client: joblib's own loop waits for ever on a task that Dask drops."""
    from distributed import KilledWorker

    client, waiting = backend.client, deque[Any]()
    try:
        threads = backend.effective_n_jobs(-1)
    except TimeoutError as error:
        raise InputError("The Dask scheduler has no workers. Start some.") from error
    try:
        name = parcel.on_cluster(client)
        for task in tasks:
            key = f"trueerror-{uuid4().hex}"
            waiting.append(client.submit(_from_plugin, _packed((work, task)), name, key=key))
            if len(waiting) > _QUEUED * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BaseException as error:
        waiting.clear()  # Dask cancels the tasks whose futures are dropped
        parcel.recall(client)
        if isinstance(error, KilledWorker):
            raise FitError(
                "One fit killed several Dask workers: the model crashes, or memory runs out."
            ) from error
        if isinstance(error, CancelledError) or client.status != "running":
            raise FitError("The Dask scheduler went away before the work was done.") from error
        raise


def _unregister(client: Any, name: str) -> None:
    if client.status != "running":
        return
    if client.asynchronous:  # collected within the client's own event loop, which must not block
        client.loop.add_callback(client.unregister_worker_plugin, name)
        return
    with suppress(Exception):  # a worker that has died holds nothing
        client.unregister_worker_plugin(name)


def _packed(contents: Any) -> bytes:
    from joblib import wrap_non_picklable_objects

    try:
        return pickle.dumps(wrap_non_picklable_objects(contents, keep_wrapper=False))
    except Exception as error:
        raise InputError(f"The model cannot be sent to workers ({error}). Use one job.") from error


def _unpacked(packed: bytes) -> Any:
    try:
        return pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise FitError(
            f"A worker cannot load the model ({error}). It needs the same packages and modules."
        ) from error


@lru_cache(maxsize=1)
def _loaded(path: str) -> Any:
    return _unpacked(Path(path).read_bytes())


def _from_file(work: Work[T], path: str, task: Any) -> T:
    return _alone(work, _loaded(path), task)


def _from_plugin(packed: bytes, name: str) -> Any:
    from distributed import get_worker

    plugin, (work, task) = get_worker().plugins[name], _unpacked(packed)
    with vars(plugin).setdefault("lock", threading.Lock()):
        if not hasattr(plugin, "contents"):
            plugin.contents = _unpacked(plugin.packed)
            del plugin.packed
    return _alone(work, plugin.contents, task)


def _alone(work: Work[T], shared: Any, task: Any) -> T:
    """One task in a worker, which starts no workers of its own and draws no bar."""
    from joblib import parallel_config

    token = in_worker.set(True)
    try:
        with parallel_config(backend="sequential"), silence():
            return work(shared, task)
    finally:
        in_worker.reset(token)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Sends refits to the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask: pip install 'dask[distributed]'.") from error
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("The scheduler's address is empty.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from error
    with client, parallel_config(backend="dask"):
        try:
            yield
        finally:
            for parcel in list(_on_clusters):
                parcel.recall(client)
