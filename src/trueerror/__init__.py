"""How wrong your model will be on new data, with an interval that covers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trueerror._public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # NumPy, pandas and the rest load on first use, so that `--help` is instant.
    if name == "__version__":
        return import_module("importlib.metadata").version("trueerror")
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module 'trueerror' has no attribute {name!r}")
    public = import_module("trueerror._public")
    globals().update(
        {each: getattr(public, each) for each in public.__all__}, __all__=public.__all__
    )
    if name not in globals():
        raise AttributeError(f"module 'trueerror' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return list(import_module("trueerror._public").__all__)
