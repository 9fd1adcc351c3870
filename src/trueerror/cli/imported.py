"""The user's own model, which `--model module:name` names."""

import importlib
import inspect
import os
import sys
from typing import Any

from trueerror.errors import InputError
from trueerror.models.adapt import as_model
from trueerror.models.base import Model


def imported_model(name: str) -> Model:
    """An estimator, its class, a function of no arguments that makes a model, or `fit(train)`."""
    module, _, attribute = name.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        found = getattr(importlib.import_module(module.removesuffix(".py")), attribute)
        if isinstance(found, type) or (inspect.isfunction(found) and _needs_nothing(found)):
            found = found()
    except Exception as error:
        raise InputError(f"Cannot load --model {name}. {type(error).__name__}: {error}") from error
    return as_model(found, name)


def _needs_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    return True
