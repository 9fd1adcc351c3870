"""Loops that cannot be batched, compiled by Numba when they first run."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def compiled(loop: Callable[P, T]) -> Callable[P, T]:
    """Numba keeps the machine code beside the source or, if that is read-only, in the user's cache.
    One compiled loop cannot call another."""

    @cache
    def kernel() -> Any:
        from numba import njit

        try:
            return njit(loop, cache=True, nogil=True, error_model="numpy")
        except RuntimeError:  # neither place can be written to
            return njit(loop, nogil=True, error_model="numpy")

    @wraps(loop)
    def run(*arguments: P.args, **keywords: P.kwargs) -> T:
        return kernel()(*arguments, **keywords)

    return run
