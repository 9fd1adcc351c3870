"""Whatever a user passes as a model, as a `Model`."""

from typing import Any

from trueerror.errors import InputError
from trueerror.models.base import Model
from trueerror.models.function import Function
from trueerror.models.linear.model import linear


def as_model(model: Any, name: str | None = None) -> Model:
    """`name` is what reports call an estimator or a function."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str):
        return linear(model)
    if isinstance(model, type):
        raise InputError(f"Pass a model, not its class: {model.__name__}().")
    # A stack shows its `predict` only once fitted; a wrapper, only on the instance.
    if hasattr(model, "fit") and (hasattr(type(model), "predict") or hasattr(model, "predict")):
        from trueerror.models.sklearn.estimator import Estimator  # scikit-learn is slow to import

        return Estimator(model, name)
    if callable(model):
        return Function(model, name)
    raise InputError(
        "The model comes first, and is a formula, te.linear(...), an estimator with fit and "
        f"predict, or a function fit(train) -> predict; not a {type(model).__name__}."
    )
