"""Whatever a user passes as a model, as a `Model`."""

from collections.abc import Iterable
from typing import Any

from trueerror.data.settings import require_count
from trueerror.errors import InputError
from trueerror.models.base import Model
from trueerror.models.forecast.model import Lagged
from trueerror.models.formula import linear
from trueerror.models.function import Function
from trueerror.models.linear.model import Linear
from trueerror.models.template import Template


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


def lagged(estimator: Any, lags: int | Iterable[int]) -> Model:
    """An estimator, a preset or a function, with these lags of the target as further predictors.

    Lags count distinct times, within a series. Beyond the first step, a forecast feeds on its own
    predictions.
    """
    model, steps = as_model(estimator), list(lags) if isinstance(lags, Iterable) else [lags]
    if isinstance(model, Linear | Lagged | Template):
        raise InputError("A formula names its own lags, as in 'y ~ lag(y, 1)'. Give lags once.")
    if not steps:
        raise InputError("lags is empty.")
    for each in steps:
        require_count("A lag", each, least=1)
    return Lagged(model, steps=tuple(sorted({int(each) for each in steps})))
