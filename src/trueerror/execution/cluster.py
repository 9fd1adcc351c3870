"""Runs independent fits on a Dask cluster."""

import threading
import weakref
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from trueerror.errors import FitError, InputError
from trueerror.execution.payload import SharedPayload, T, Work, alone, packed, unpacked

CONNECT_SECONDS = 10
_QUEUED = 4  # tasks in flight for each thread of a cluster

_on_clusters: "weakref.WeakSet[SharedPayload]" = weakref.WeakSet()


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
            for payload in list(_on_clusters):
                _recall(payload, client)


def on_dask(
    work: Work[T], payload: SharedPayload, tasks: Iterable[Any], backend: Any
) -> Generator[T, None, None]:
    """Through the backend's client: joblib's own loop waits for ever on a task that Dask drops."""
    from distributed import KilledWorker

    client, waiting = backend.client, deque[Any]()
    try:
        threads = backend.effective_n_jobs(-1)
    except TimeoutError as error:
        raise InputError("The Dask scheduler has no workers. Start some.") from error
    try:
        name = _send(payload, client)
        for task in tasks:
            key = f"trueerror-{uuid4().hex}"
            waiting.append(client.submit(_from_plugin, packed((work, task)), name, key=key))
            if len(waiting) > _QUEUED * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BaseException as error:
        waiting.clear()  # Dask cancels the tasks whose futures are dropped
        _recall(payload, client)
        if isinstance(error, KilledWorker):
            raise FitError(
                "One fit killed several Dask workers: the model crashes, or memory runs out."
            ) from error
        if isinstance(error, CancelledError) or client.status != "running":
            raise FitError("The Dask scheduler went away before the work was done.") from error
        raise


def _send(payload: SharedPayload, client: Any) -> str:
    """The name of a plugin that holds a copy. Scattered data would die with their worker, but the
    scheduler hands a plugin to every worker that joins."""
    from distributed import WorkerPlugin

    if client not in payload.sent:
        name, plugin = f"trueerror-{uuid4().hex}", WorkerPlugin()
        plugin.packed = packed(payload.contents)
        payload.sent[client] = name, weakref.finalize(payload, _unregister, client, name)
        _on_clusters.add(payload)
        client.register_plugin(plugin, name=name)
    return payload.sent[client][0]


def _recall(payload: SharedPayload, client: Any) -> None:
    if client in payload.sent:
        payload.sent.pop(client)[1]()


def _unregister(client: Any, name: str) -> None:
    if client.status != "running":
        return
    if client.asynchronous:  # collected within the client's own event loop, which must not block
        client.loop.add_callback(client.unregister_worker_plugin, name)
        return
    with suppress(Exception):  # a worker that has died holds nothing
        client.unregister_worker_plugin(name)


def _from_plugin(message: bytes, name: str) -> Any:
    from distributed import get_worker

    plugin, (work, task) = get_worker().plugins[name], unpacked(message)
    with vars(plugin).setdefault("lock", threading.Lock()):
        if not hasattr(plugin, "contents"):
            plugin.contents = unpacked(plugin.packed)
            del plugin.packed
    return alone(work, plugin.contents, task)
