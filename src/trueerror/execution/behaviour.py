"""A hash of all that decides what a model does: its settings, its code, and libraries' versions."""

import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.metadata import distributions
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

_OURS = Path(__file__).parents[1]
_INSTALLED = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), str(_OURS))
# What reads these may give another answer tomorrow, with nothing here changed.
_OUTSIDE = (
    "read",
    "load",
    "getenv",
    "environ",
    "urlopen",
    "exec",
    "eval",
    "globals",
    "__import__",
)


class Unhashable(Exception):
    pass


def behaviour(thing: Any) -> str:
    """Raises `Unhashable`, with the reason."""
    digest = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=digest.update)).dump((_versions(), thing))
    except (pickle.PicklingError, TypeError, ValueError, RecursionError) as error:
        raise Unhashable(f"it holds what cannot be pickled ({error})") from error
    return digest.hexdigest()


@cache
def _versions() -> tuple[Any, ...]:
    """Our own files are dated too, since a clone changes with no new version."""
    installed = sorted({(str(each.name), each.version) for each in distributions()})
    return sys.version, installed, max(file.stat().st_mtime_ns for file in _OURS.rglob("*.py"))


def _is_installed(name: str | None) -> bool:
    if name == "__main__" or (module := sys.modules.get(name or "")) is None:
        return False
    file = getattr(module, "__file__", None)
    return file is None or file.startswith(_INSTALLED) or "site-packages" in file


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


class _Describer(pickle.Pickler):
    """Pickle names a function, which says nothing of a user's edits to it. This writes out the
    code and whatever it refers to."""

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self._seen: dict[int, int] = {}
        self.fast = True  # or equal values would differ by which of them are one object

    def persistent_id(self, thing: Any) -> Any:
        if isinstance(thing, ModuleType):
            if not _is_installed(thing.__name__):
                raise Unhashable(f"it uses the module {thing.__name__}, which may change")
            return thing.__name__
        if isinstance(thing, set | frozenset):
            return ("set", sorted(map(repr, thing)))
        if isinstance(thing, CodeType):
            return (thing.co_code, thing.co_consts, thing.co_names)
        if isinstance(thing, property):
            return (thing.fget, thing.fset)
        if isinstance(thing, staticmethod | classmethod):
            return (thing.__func__,)
        if not isinstance(thing, FunctionType | type):
            return _state(thing) if type(thing).__module__.startswith("trueerror.") else None
        named = (thing.__module__, thing.__qualname__)
        if _is_installed(thing.__module__) and not getattr(thing, "__closure__", None):
            return ".".join(named)
        if id(thing) in self._seen:
            return self._seen[id(thing)]
        self._seen[id(thing)] = len(self._seen)
        return (*named, *_contents(thing))


def _state(thing: Any) -> Any:
    """Of one of our own objects, without what it has merely worked out."""
    kind = type(thing)
    if hasattr(thing, "described"):
        return kind, thing.described()
    if not hasattr(thing, "__dict__") or isinstance(thing, tuple):
        return None
    own = vars(thing).items()
    return kind, {n: v for n, v in own if not isinstance(getattr(kind, n, None), cached_property)}


def _contents(thing: FunctionType | type) -> tuple[Any, ...]:
    if isinstance(thing, type):
        own = vars(thing).items()
        skipped = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__")
        return thing.__bases__, {
            n: v for n, v in own if n not in skipped and not n.endswith("_request")
        }
    cells = [cell.cell_contents for cell in thing.__closure__ or ()]
    if _is_installed(thing.__globals__.get("__name__")):  # a library's wrapper
        return (cells,)
    names = sorted(set(_names(thing.__code__)))
    if outside := next((name for name in names if name.startswith(_OUTSIDE)), None):
        raise Unhashable(f"it calls {outside}, whose answer may change")
    used = {name: thing.__globals__[name] for name in names if name in thing.__globals__}
    imported = [sys.modules[name] for name in names if name in sys.modules]
    return (
        thing.__code__,
        thing.__defaults__,
        thing.__kwdefaults__,
        cells,
        used,
        imported,
        vars(thing),
    )
