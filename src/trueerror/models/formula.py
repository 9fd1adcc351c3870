"""The model that a formula and its options stand for."""

from trueerror.data.formulas.expression import parse_expression
from trueerror.data.formulas.formula import parse_formula
from trueerror.data.formulas.predictors import columns_of
from trueerror.data.formulas.surv import Surv
from trueerror.data.settings import require_choice
from trueerror.errors import InputError
from trueerror.models.base import Model
from trueerror.models.cox.model import Cox
from trueerror.models.families import FAMILIES
from trueerror.models.forecast.model import with_lags
from trueerror.models.linear.model import Linear, ridge_penalty
from trueerror.models.linear.problem import Objective
from trueerror.models.mixed.model import RandomIntercept
from trueerror.models.multinomial import Multinomial
from trueerror.models.template import Template, blanks_in


def linear(
    formula: str | None = None,
    family: str = "gaussian",
    link: str | None = None,
    offset: str | None = None,
    ridge: float = 0.0,
    missing: str | None = None,
) -> Model:
    """A linear or generalised linear model. Without a formula it uses all the predictors.
    With the target `Surv(time, event)` it is Cox's model. `+ (1 | g)` adds a random intercept.

    `offset` is an expression such as "log(holders)". `ridge` is the penalty on the squared
    coefficients of standardised columns, added to the summed deviance; the intercept is free.
    `missing` is "drop" or "impute"; None drops rows with gaps, unless they are over half.
    """
    if missing is not None:
        require_choice("missing", missing, ("drop", "impute"))
    require_choice("family", family, [*FAMILIES, "multinomial"])
    if (many := family == "multinomial") and link not in (None, "logit"):
        raise InputError(f"The multinomial family has only the logit link, not {link!r}.")
    if not isinstance(formula, str | None) or not isinstance(offset, str | None):
        raise InputError("A formula and an offset are text, such as 'y ~ x' and 'log(exposure)'.")
    loss = FAMILIES["binomial" if many else family].loss(link)
    objective = Objective(loss, ridge_penalty(ridge), relative_weights=True)
    if formula is not None and blanks_in(formula):
        return Template(formula, linear, (family, link, offset, ridge, missing))
    parsed = parse_formula("~ ." if formula is None else formula)
    offsets = () if offset is None else (parse_expression(offset),)
    columns = [*parsed.columns, *columns_of((), offsets)]
    if not isinstance(parsed.target, Surv):
        plain = Linear(parsed, offsets, objective, missing, many_classes=many)
        if parsed.grouping:
            return with_lags(RandomIntercept(plain), columns)
        return with_lags(Multinomial(plain) if many else plain, columns)
    if parsed.grouping:
        raise InputError(
            "Cox's model takes no random intercept. Use strata(g), or pass a frailty model as a "
            "function fit(train) -> predict."
        )
    if (model := Cox(parsed, offsets, objective, missing)) is not with_lags(model, columns):
        raise InputError("Cox's model takes no lags: each row is one subject's whole follow-up.")
    return model
