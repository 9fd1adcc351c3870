"""From the command line's words to models, and to the columns that they need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import trueerror as te
from trueerror.cli.forecasts import lags_in
from trueerror.cli.options import Reading, Sampling, option, undropped
from trueerror.errors import InputError, unknown

if TYPE_CHECKING:
    from trueerror.data.table import Table

_MODELS = "linear, ridge, lasso, tree, forest, boosting, knn or module:name"
_FAMILIES = "gaussian, binomial, multinomial, poisson or gamma."
_LINEAR_OPTIONS = ("select", "criterion", "offset", "ridge", "link", "missing")
_SELECTIONS = ("stepwise", "backward", "forward", "both", "screen", "best_subset", "lasso")


@dataclass(frozen=True)
class Modelling:
    target: Annotated[str | None, option("Model", "The column to predict, with no formula.")] = None
    model: Annotated[list[str] | None, option("Model", f"With --target: {_MODELS}.")] = None
    drop: Annotated[list[str] | None, option("Model", "A column to leave out. Repeatable.")] = None
    family: Annotated[str | None, option("Model", _FAMILIES)] = None
    link: Annotated[str | None, option("Model", "logit or probit; log or inverse.")] = None
    offset: Annotated[str | None, option("Model", "An expression such as 'log(holders)'.")] = None
    ridge: Annotated[float, option("Model", "The penalty on standardised coefficients.")] = 0.0
    missing: Annotated[str | None, option("Model", "For rows with gaps: drop or impute.")] = None
    select: Annotated[str | None, option("Model", f"{', '.join(_SELECTIONS)}.")] = None
    lags: Annotated[
        str | None, option("Forecasts", "With --model: the target's lags, such as 1,12 or 1..12.")
    ] = None
    criterion: Annotated[
        str | None, option("Model", "For --select: aic, aicc, bic, adjusted_r2 or cp.")
    ] = None

    def load(
        self,
        path: str,
        formulas: Sequence[str],
        reading: Reading,
        sampling: Sampling,
        by: str | None = None,
    ) -> "Table":
        """The columns of the file that the models use, so that a fault in another stops nothing.
        Any other sound column comes too, and a dropped one aside: it may be an identifier."""
        from trueerror.data.formulas.expression import parse_expression
        from trueerror.data.formulas.formula import parse_formula
        from trueerror.data.formulas.lags import lag_named
        from trueerror.data.formulas.surv import target_columns
        from trueerror.models.template import blanks_in

        if bool(formulas) == (self.target is not None) or (formulas and self.model):
            raise InputError("Give either a formula such as 'y ~ a + b', or --target with --model.")
        if blanks := [name for formula in formulas for name in blanks_in(formula)]:
            raise InputError(
                f"Nothing fills {{{blanks[0]}}}. Use curve with --over {blanks[0]}=1..5."
            )
        parsed = [parse_formula(formula) for formula in formulas]
        named = [name for formula in parsed for name in formula.columns] + sampling.columns
        named += [] if self.offset is None else parse_expression(self.offset).columns
        named += [] if self.target is None else target_columns(self.target)
        named = [lag_named(name).column for name in named]
        besides = [] if by is None else [by]
        takes_all = not parsed or any(formula.has_dot for formula in parsed)

        def used(header: Sequence[str]) -> list[str]:
            rest = undropped(header, self.drop)
            for name in self.drop or ():
                if name in named:
                    raise InputError(f"Column {name!r} is both dropped and used.")
            return list(dict.fromkeys([*(rest if takes_all else ()), *named, *besides]))

        spare = sampling.group is None and sampling.time is None
        data = reading.read(path, used, sampling.date, sampling.identifiers(named), spare)
        return parted(data, self.drop)

    def models(self, formulas: Sequence[str], data: Any, sampling: Sampling) -> dict[str, Any]:
        """The models by name."""
        if formulas:
            models = {formula: self.linear(formula) for formula in formulas}
        else:
            models = {name: self._named(name, data, sampling) for name in self.model or ["linear"]}
        if self.lags is None:
            return models
        return {name: te.lagged(model, lags_in(self.lags)) for name, model in models.items()}

    def _named(self, name: str, data: Any, sampling: Sampling) -> Any:
        from trueerror.cli.imported import imported_model
        from trueerror.models.presets.model import count_classes

        given = [option for option in _LINEAR_OPTIONS if getattr(self, option)]
        if ":" in name:
            _refuse(name, [*given, "family"] if self.family else given)
            return imported_model(name)
        if self.target not in data and name == "linear":  # it is Surv(time, event)
            return self.linear(f"{self.target} ~ .")
        model = te.preset(name, self.family)
        if name == "linear" and (given or self.family):
            target = str(self.target)
            classes = count_classes(target, data[target], sampling.positive, self.family)
            family = "binomial" if classes else "gaussian"
            if given or self.family != family:
                return self.linear(None, "multinomial" if classes > 2 else family)
        if self.missing == "impute":  # as every preset does
            given.remove("missing")
        _refuse(name, given)
        return model

    def one(self, formula: str | None, data: Any, sampling: Sampling) -> Any:
        models = self.models([formula] if formula else [], data, sampling)
        if len(models) > 1:
            raise InputError("This command takes one --model. For several, use compare.")
        return next(iter(models.values()))

    def linear(self, formula: str | None, family: str = "gaussian") -> Any:
        family = self.family or family
        model = te.linear(formula, family, self.link, self.offset, self.ridge, self.missing)
        criterion: Any = {} if self.criterion is None else {"criterion": self.criterion}
        if criterion and self.select in (None, "screen", "lasso"):
            raise InputError("--criterion goes with a stepwise or best-subset --select.")
        match self.select and self.select.replace("-", "_"):
            case None:
                return model
            case "screen":
                return te.screen(model)
            case "lasso":
                return te.lasso(model)
            case "best_subset":
                return te.best_subset(model, **criterion)
            case "stepwise" | "backward" | "forward" | "both" as way:
                return te.stepwise(model, way.replace("stepwise", "backward"), **criterion)
        raise unknown("way to select", self.select, _SELECTIONS)


def parted(data: Any, drop: Sequence[str] | None) -> "Table":
    """With the dropped columns aside. An identifier is dropped more often than grouped by."""
    from trueerror.data.table import Table

    dropped = [name for name in data if name in (drop or ())]
    return Table(data.drop(columns=dropped), Table(data[dropped])) if dropped else Table(data)


def _refuse(name: str, options: list[str]) -> None:
    if options:
        raise InputError(f"--model {name} cannot honour --{options[0]}. Leave it out.")
