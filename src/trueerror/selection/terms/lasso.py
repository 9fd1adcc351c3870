"""The lasso's public name. It lives above the methods, which may tune it."""

from typing import Any

from trueerror.data.settings import require_choice
from trueerror.errors import InputError
from trueerror.methods.validation import Training, Validation
from trueerror.models.adapt import as_model
from trueerror.models.base import Model
from trueerror.models.forecast.model import Lagged
from trueerror.models.lasso.model import Lasso
from trueerror.models.lasso.tuning import Tuning
from trueerror.models.linear.model import Linear
from trueerror.models.template import Template


def lasso(
    model: Any,
    penalty: float | None = None,
    mix: float = 1.0,
    rule: str = "best",
    by: Validation | None = None,
) -> Model:
    """Minimises deviance/(2n) + penalty·(mix·‖b‖₁ + (1 − mix)·‖b‖²/2), on standardised columns.

    With no `penalty`, each fit tunes it over 100 values, by 10-fold or the method `by`. With
    `rule="one_se"` it takes the largest penalty within one standard error of the best.
    """
    require_choice("rule", rule, ("best", "one_se"))
    if isinstance(by, Training) or not isinstance(by, Validation | None):
        raise InputError(
            f"by is a method that holds rows out, such as te.CrossValidation(5), not {by!r}."
        )
    if penalty is not None and (by is not None or rule != "best"):
        raise InputError("by and rule say how to choose the penalty. Give them, or a penalty.")
    return _penalised(as_model(model), Tuning(penalty, mix, rule, by))


def _penalised(model: Model, tuning: Tuning) -> Model:
    if isinstance(model, Template):
        return model.within(_penalised, tuning)
    if isinstance(model, Lagged):
        return model.around(_penalised(model.model, tuning))
    if not isinstance(model, Linear):
        raise InputError(
            "The lasso is for a formula or te.linear(...), with no random intercept and not "
            f"multinomial; not for {model!r}."
        )
    if model.objective.penalty:
        raise InputError("The lasso has a penalty of its own. To add ridge, set mix below 1.")
    return Lasso(model, tuning)
