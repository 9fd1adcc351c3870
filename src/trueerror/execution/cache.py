"""Fits' predictions, kept in a folder so that no call makes one twice."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from typing import Any

from trueerror.errors import InputError


class _Absent(Exception):
    pass


def _entry(key: str, result: Any = None) -> Any:
    """joblib calls this only where it has no entry, or a damaged one."""
    if result is None:
        raise _Absent
    return result


class FitCache:
    """It is read and written by the calling process alone, so workers need no access to it."""

    def __init__(self, folder: str | os.PathLike[str], key: str) -> None:
        import joblib

        try:
            memory = joblib.Memory(os.path.expanduser(folder), verbose=0)
            self._entry = memory.cache(_entry, ignore=["result"])
        except OSError as error:
            raise InputError(f"Cannot keep a cache in {os.fspath(folder)!r}: {error}") from error
        self._key, self._hash = key, joblib.hash

    def _kept(self, key: str) -> Any:
        with suppress(_Absent), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self._entry(key)
        return None

    def results(
        self,
        tasks: Callable[[], Iterable[Any]],
        run: Callable[[Iterator[Any], int], Generator[Any, None, None]],
        is_sound: Callable[[Any], bool] = bool,
    ) -> Generator[Any, None, None]:
        """Each task's result, in order. `run` makes those that are not kept, and each sound one is
        kept as it comes."""
        keys = [f"{self._key} {self._hash(task)}" for task in tasks()]
        kept = [self._kept(key) for key in keys]
        wanted = (task for task, found in zip(tasks(), kept, strict=True) if found is None)
        with closing(run(wanted, sum(found is None for found in kept))) as made:
            for key, found in zip(keys, kept, strict=True):
                if found is None and is_sound(found := next(made)):
                    self._entry(key, found)
                yield found
