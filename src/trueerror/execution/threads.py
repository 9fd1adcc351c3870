"""Works through blocks of rows on as many threads as BLAS may use.

BLAS shares out a product of few columns badly, and NumPy's copies not at all. So each thread takes
whole blocks instead. The blocks and their order are fixed, and so are the results.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, reduce
from itertools import islice
from operator import iadd
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")
_LEAST_BLOCKS = 6  # fewer do not repay starting threads
_MOST_THREADS = 8  # more wait for memory
_HELD = 32  # results at a time, since each may be a stack of Gram matrices
_limiting = Lock()  # BLAS has one limit for the whole process


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Gives the number of threads that this frees. BLAS's own spin for a while after any product
    that wakes them, so a small one is better made without them."""
    if not _limiting.acquire(blocking=False):
        yield 1
        return
    try:
        allowed = min((library.num_threads for library in _blas().lib_controllers), default=1)
        with _blas().limit(limits=1):
            yield allowed
    finally:
        _limiting.release()


def _results(work: Callable[[Any], T], parts: list[Any]) -> Iterator[T]:
    if len(parts) < _LEAST_BLOCKS or _limiting.locked():
        yield from map(work, parts)
        return
    context, waiting = copy_context(), iter(parts)  # the context holds np.errstate
    with one_blas_thread() as allowed, ThreadPoolExecutor(min(allowed, _MOST_THREADS)) as pool:
        while some := list(islice(waiting, _HELD)):
            yield from pool.map(lambda part: context.copy().run(work, part), some)


def each_of(work: Callable[[Any], T], parts: Iterable[Any]) -> list[T]:
    return list(_results(work, list(parts)))


def sum_of(work: Callable[[Any], T], parts: Iterable[Any]) -> T:
    """`work` must return new arrays, since the first one takes the sum."""
    return reduce(iadd, _results(work, list(parts)))
