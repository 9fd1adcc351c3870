"""Runs independent fits here, in worker processes, or on whatever backend joblib is set to."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from trueerror.data.settings import Settings
from trueerror.display.progress import track

T = TypeVar("T")


def run_all(
    work: Callable[[Any, Any], T], shared: Any, tasks: Iterable[Any], total: int, settings: Settings
) -> Iterator[T]:
    """`work(shared, task)` for each task, in order. `shared` is the large part."""
    if (
        total < 2
        or settings.n_jobs == 1
        or (settings.n_jobs is None and "joblib" not in sys.modules)
    ):
        results: Iterable[T] = (work(shared, task) for task in tasks)
    else:
        from joblib import Parallel, delayed

        calls = (delayed(work)(shared, task) for task in tasks)
        results = Parallel(settings.n_jobs, return_as="generator")(calls)
    return track(results, total, "Fitting", settings.progress)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Sends refits to the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    from distributed import Client
    from joblib import parallel_config

    with Client(address), parallel_config(backend="dask"):
        yield
