"""Linear and generalised linear models, written as formulas."""

from collections import Counter
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Ints
from trueerror.data.columns import Columns, Factor, as_column, missing, refuse_mistyped
from trueerror.data.formulas.expression import Expression, column
from trueerror.data.formulas.formula import Formula, Term
from trueerror.data.formulas.predictors import Predictors, columns_of, idle_columns, total_offset
from trueerror.data.imputation import indicator_name
from trueerror.data.predictions import Output
from trueerror.data.response import (
    Response,
    encode_classes,
    numeric_target,
    refuse_own_target,
    require_few_classes,
)
from trueerror.data.sample import Sample, Source
from trueerror.data.table import is_name
from trueerror.errors import Caution, InputError, listing
from trueerror.linalg.levels import ByLevels, LevelBasis
from trueerror.models.base import Engine, Model
from trueerror.models.linear.engine import LinearEngine
from trueerror.models.linear.fit import LinearFit
from trueerror.models.linear.glm import Glm
from trueerror.models.linear.least_squares import LeastSquares
from trueerror.models.linear.problem import L2Penalty, Objective, Problem
from trueerror.models.linear.reweighted import AbsorbedFactorEngine, DualRidgeEngine
from trueerror.models.linear.ridge import RidgeEngine


def ridge_penalty(ridge: object) -> L2Penalty:
    if not isinstance(ridge, Real) or not 0 <= float(ridge) < np.inf:
        raise InputError(f"ridge must be a number of zero or more, not {ridge!r}.")
    return L2Penalty(float(ridge))


@dataclass(frozen=True, repr=False)
class Linear(Model):
    formula: Formula
    offsets: tuple[Expression, ...]
    objective: Objective
    missing: str | None = None
    many_classes: bool = False  # whether it reads the target for a multinomial model

    def __repr__(self) -> str:
        objective = self.objective
        details = []
        if not objective.is_least_squares:
            details.append(f"{objective.loss.family.name}, {objective.loss.link.name} link")
        details += [f"offset {offset.label}" for offset in self.offsets]
        if objective.penalty:
            details.append(f"ridge {objective.penalty.strength:g}")
        if self.missing == "impute":
            details.append("gaps imputed")
        text = "linear model" if self.formula.text == "~ ." else self.formula.text.strip()
        return f"{text} ({', '.join(details)})" if details else text

    def varied(self, name: str, value: Any) -> "Linear":
        if name != "ridge":
            raise InputError(
                f"The model has no setting {name!r}. In a formula, write it as {{{name}}}."
            )
        return replace(self, objective=replace(self.objective, penalty=ridge_penalty(value)))

    def null_engine(self, sample: Sample) -> Engine | None:
        if sample.offset is None:
            return None
        constant = replace(sample.x.keeping([]), intercept=True)
        return self.varied("ridge", 0).engine(replace(sample, x=constant))

    def prepare(self, source: Source) -> Sample:
        return self._prepare(source, [])

    def _prepare(self, source: Source, idle: list[Caution]) -> Sample:
        response = self._response(source)
        told = () if response is None else response.columns
        left_out = (name for caution in idle for name in caution.columns)
        grouping = columns_of((), self.formula.grouping)
        intercept, terms = self.formula.expand(source.predictors(*told, *left_out, *grouping))
        offsets = (*self.formula.offsets, *self.offsets)
        read = columns_of(terms, (*offsets, *self.formula.grouping))
        if told and set(told) <= set(read):
            raise InputError(f"The target {listing(told)} is among its own predictors.")
        if not terms and not intercept:
            raise InputError("The formula has no terms and no intercept.")
        for name in self.formula.columns:
            source.table.position(name)
        columns = Columns.read(source.table, read)
        _refuse_mistyped(columns, terms)
        gaps = columns.gaps()
        named = {*self.formula.columns, *columns_of((), offsets)}
        if unwanted := idle_columns(columns, gaps, named):
            return self._prepare(source, unwanted)
        imputed = None
        if self.missing == "impute":
            # An offset is part of what is predicted, and an empty column has no median.
            fixed = [*columns_of((), offsets), *grouping]
            imputed = tuple(name for name in gaps if name not in (*fixed, *columns.factors))
            terms += tuple((column(indicator_name(name)),) for name in imputed)
            gaps = {name: rows for name, rows in gaps.items() if name in fixed or rows.all()}
        if response is None or response.tree is None:
            name, values = replace(
                source, target=told[0] if told else source.target
            ).target_values()
            ids, cautions = self._usable(source, {name: missing(as_column(values))}, gaps)
            values = values if source.is_whole(ids) else values.take(ids)
        else:
            name, parts = response.label, Columns.read(source.table, told)
            ids, cautions = self._usable(source, parts.gaps(), gaps)
            found = response.evaluate(parts.take(ids), {})
            values = found.labels() if isinstance(found, Factor) else found
        if not source.is_whole(ids):
            columns = columns.take(ids)
        target, output = self._target(name, values, ids, source.settings.positive)
        if not told:
            refuse_own_target(columns.holding(target.values))
        cautions += idle
        x = Predictors(columns, intercept, terms, offsets, imputed)
        sample = source.sample(x, target, output, ids, cautions)
        return replace(sample, offset=total_offset(offsets, columns, ids))

    def _usable(
        self, source: Source, in_target: dict[str, Bools], gaps: dict[str, Bools]
    ) -> tuple[Ints, list[Caution]]:
        if gaps and self.missing is None and not any(rows.all() for rows in gaps.values()):
            _refuse_losing_most(source.usable(in_target)[0], gaps)
        return source.usable({**in_target, **gaps})

    def _response(self, source: Source) -> Expression | None:
        written = self.formula.target
        if written is None:
            is_column = is_name(source.target) and source.follow_up is None
            return column(str(source.target)) if is_column else None
        if source.target is not None and not (
            is_name(source.target) and source.target in written.columns
        ):
            raise InputError(
                f"The formula already names its target, {written.label}. Pass no other."
            )
        if written.learns:
            raise InputError(
                f"The target {written.label} is learned from the rows, so each fit would predict "
                "something else. Use a fixed transform, or none."
            )
        return written

    def _target(self, name: str, values: Any, ids: Ints, positive: Any) -> tuple[Response, Output]:
        family, y = self.objective.loss.family, as_column(values)
        if family.output == "probability":
            is_share = not isinstance(y, Factor) and ((y > 0) & (y < 1)).any()
            are_classes = self.many_classes or not is_share
            if are_classes and (isinstance(y, Factor) or np.isfinite(y).all()):
                target = encode_classes(name, values, positive)
                if self.many_classes:
                    require_few_classes(name, values, len(target.classes))
                elif len(classes := target.classes) > 2:
                    raise InputError(
                        f"A binomial model needs {family.domain}, but {name!r} has "
                        f"{listing(classes)}. For more classes use family='multinomial'."
                    )
                return target, "probability"
        remedy = "For two classes use the binomial family; for more, the multinomial family."
        y = numeric_target(name, values, positive, remedy)
        if y.ndim != 1:
            raise InputError(f"The target {name} must be one number a row.")
        if len(outside := np.flatnonzero(np.isfinite(y) & ~family.allows(y))):
            raise InputError(
                f"The {family.name} family needs {family.domain}, but {name!r} is "
                f"{y[outside[0]]:g} in data row {ids[outside[0]] + 1:,}."
            )
        return family.response(name, y), family.output

    def fit(self, sample: Sample) -> LinearFit:
        return LinearFit(Problem(self.objective, sample))

    def engine(self, sample: Sample) -> Engine:
        problem = Problem(self.objective, sample)
        if not self.objective.penalty:
            require_more_rows(problem)
        return engine_class(problem)(self, problem.sample, problem)


def engine_class(problem: Problem) -> type[LinearEngine]:
    """The fastest engine that is exact for this problem."""
    if not _splits_share_a_design(problem):
        return LinearEngine
    if problem.is_wide:
        return DualRidgeEngine
    if isinstance(problem.centred, LevelBasis) and isinstance(problem.equations, ByLevels):
        return AbsorbedFactorEngine
    if not problem.objective.is_least_squares:
        return Glm
    return RidgeEngine if problem.objective.penalty.rescales else LeastSquares


def _splits_share_a_design(problem: Problem) -> bool:
    """Whether each split is the full fit's columns under other weights, with one finite optimum."""
    objective, design = problem.objective, problem.design
    if not objective.loss.is_convex:
        return False
    if not objective.penalty:
        return problem.has_fixed_span and not problem.separated
    # A penalty depends on the columns themselves, not only on their span.
    if design.learns or problem.sample.x.imputed or not design.intercept or not design.width:
        return False
    if problem.separated:
        return False
    if problem.is_wide:
        return objective.is_least_squares or problem.basis is problem.centred
    return not objective.penalty.rescales or problem.basis is problem.centred


def require_more_rows(problem: Problem) -> None:
    rows, width = len(problem.sample), problem.centred.width
    if width < rows or (not _has_independent_rows(problem) and problem.basis.width < rows):
        return
    widest = max(problem.design.factors, key=lambda factor: factor.width, default=None)
    remedy = "Use fewer terms, ridge, or forward selection."
    if widest is not None and widest.width > rows / 2:
        remedy = f"{widest.expression.label!r} alone has {widest.width:,} levels: leave it out."
    raise InputError(f"Too few rows: {rows:,} for a model of {width:,} coefficients. {remedy}")


def _has_independent_rows(problem: Problem) -> bool:
    """Proves full row rank without the columns × columns arrays that finding the rank takes."""
    columns = problem.centred.columns()
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    kernel = columns @ columns.T
    kernel[np.diag_indices_from(kernel)] -= 1e-12 * kernel.trace()
    try:
        np.linalg.cholesky(kernel)
    except np.linalg.LinAlgError:
        return False
    return True


def _refuse_losing_most(ids: Ints, gaps: dict[str, Bools]) -> None:
    """`ids` are the rows that have a target."""
    lost = np.any(list(gaps.values()), axis=0)[ids].sum()
    if lost > len(ids) / 2:
        counts = Counter({name: rows[ids].sum() for name, rows in gaps.items()})
        worst = [name for name, count in counts.most_common() if count]
        raise InputError(
            f"{lost:,} of the {len(ids):,} rows with a target have no value of {listing(worst)}, "
            "so the error on the rest may say little of new rows. Leave out such columns, or set "
            "missing to 'impute' to fill the gaps, or to 'drop' to use the complete rows."
        )


def _refuse_mistyped(columns: Columns, terms: tuple[Term, ...]) -> None:
    for name in columns.factors:
        uses = (part for term in terms for part in term if name in part.columns)
        if any(part.function != "C" for part in uses):
            refuse_mistyped(name, columns.factors[name])
