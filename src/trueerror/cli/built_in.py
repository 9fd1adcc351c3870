"""The models that `--model` names: built in, or the user's own from a module."""

import importlib
import inspect
import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trueerror.cli.options import Sampling
from trueerror.data.columns import Factor, as_column, refuse_mistyped, require_finite
from trueerror.errors import InputError, unknown
from trueerror.models.adapt import as_model
from trueerror.models.function import Function

if TYPE_CHECKING:
    from trueerror.cli.modelling import Modelling

NAMES = ("linear", "ridge", "lasso", "tree", "forest", "boosting", "knn")
_LINEAR_OPTIONS = ("select", "criterion", "offset", "ridge", "link")


def named_model(name: str, modelling: "Modelling", data: Any, sampling: Sampling) -> Any:
    """A built-in model for this target and these columns, or the user's own from a module."""
    if ":" in name:
        _refuse(name, modelling, *_LINEAR_OPTIONS, "family")
        return _imported(name)
    if name not in NAMES:
        raise unknown("model", name, [*NAMES, "module:name"])
    classes = _classes(data, modelling, sampling)
    family = "binomial" if classes else "gaussian"
    x = data.drop(columns=[modelling.target, *sampling.columns])
    if name == "linear" and classes <= 2:
        special = modelling.family not in (None, family) or _given(modelling, *_LINEAR_OPTIONS)
        if special or not x.isna().any(axis=None):
            return modelling.linear(None, family)
    _refuse(f"{name} on {classes} classes" if classes > 2 else name, modelling, *_LINEAR_OPTIONS)
    if modelling.family not in (None, family) or (modelling.family and classes > 2):
        raise InputError(
            f"--model {name} cannot honour --family {modelling.family} on this target."
        )
    from trueerror.cli.pipelines import pipeline  # scikit-learn is slow to import

    return pipeline(name, bool(classes), _text_columns(x))


def _given(modelling: "Modelling", *options: str) -> list[str]:
    return [option for option in options if getattr(modelling, option) not in (None, 0)]


def _refuse(name: str, modelling: "Modelling", *options: str) -> None:
    if given := _given(modelling, *options):
        raise InputError(f"--model {name} cannot honour --{given[0]}. Leave it out.")


def _classes(data: Any, modelling: "Modelling", sampling: Sampling) -> int:
    """How many classes the target has; 0 if it is a quantity."""
    values = data[modelling.target].dropna()
    y, count = as_column(values), int(values.nunique())
    if isinstance(y, Factor):
        refuse_mistyped(str(modelling.target), y)
        return count
    if modelling.family not in (None, "binomial"):
        return 0
    return 2 if count == 2 and (sampling.positive is not None or (y == y.round()).all()) else 0


def _text_columns(x: pd.DataFrame) -> list[str]:
    text = []
    for name in x:
        if isinstance(column := as_column(x[name]), Factor):
            refuse_mistyped(name, column)
            text.append(name)
        else:
            require_finite(np.where(np.isnan(column), 0, column), f"Column {name!r}")
    return text


def _imported(name: str) -> Any:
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
    model = as_model(found)
    if isinstance(model, Function):
        return replace(model, name=name)
    if hasattr(model, "name"):  # an estimator
        model.name = name
    return model


def _needs_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    return True
