"""What travels to a worker, and how a task runs there."""

import pickle
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from trueerror.display.progress import silence
from trueerror.errors import FitError, InputError

T = TypeVar("T")
Work = Callable[[Any, Any], T]

in_worker = ContextVar("in_worker", default=False)


class SharedPayload:
    """What many tasks share. It goes to each worker once, and stays there while this lives.

    For each place that has a copy, `sent` holds the copy's name and what removes it.
    """

    def __init__(self, contents: Any) -> None:
        self.contents = contents
        self.sent: dict[Any, tuple[str, Callable[[], Any]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedPayload, (self.contents,)


def packed(contents: Any) -> bytes:
    from joblib import wrap_non_picklable_objects

    try:
        return pickle.dumps(wrap_non_picklable_objects(contents, keep_wrapper=False))
    except Exception as error:
        raise InputError(f"The model cannot be sent to workers ({error}). Use one job.") from error


def unpacked(message: bytes) -> Any:
    try:
        return pickle.loads(message)
    except (ImportError, AttributeError) as error:
        raise FitError(
            f"A worker cannot load the model ({error}). It needs the same packages and modules."
        ) from error


def alone(work: Work[T], shared: Any, task: Any) -> T:
    """One task in a worker, which starts no workers of its own and draws no bar."""
    from joblib import parallel_config

    token = in_worker.set(True)
    try:
        with parallel_config(backend="sequential"), silence():
            return work(shared, task)
    finally:
        in_worker.reset(token)
