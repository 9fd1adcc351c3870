"""A Gaussian model with a random intercept, `(1 | g)`, fitted by REML."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Ints, blocks, totals
from trueerror.data.columns import Columns, Factor, missing
from trueerror.data.formulas.expression import Expression
from trueerror.data.matrix import Matrix
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.data.table import Table
from trueerror.display.numbers import counted, show
from trueerror.errors import Caution, InputError
from trueerror.linalg.basis import Basis
from trueerror.linalg.grams import are_sound
from trueerror.models.base import Engine, FitLog, FitSummary, Fitted
from trueerror.models.equation import Equation
from trueerror.models.linear.equation import equation_of
from trueerror.models.linear.fit import LinearFit, settled
from trueerror.models.linear.grams import Grams
from trueerror.models.linear.problem import Problem
from trueerror.models.linear.summary import redundancy
from trueerror.models.mixed.reml import Components, GroupSums
from trueerror.models.wrapper import Wrapper
from trueerror.results.section import Section
from trueerror.splits.plans import Partition, Plan, Resamples


@dataclass(frozen=True, repr=False)
class RandomIntercept(Wrapper):
    def __post_init__(self) -> None:
        objective = self.model.objective
        if not objective.is_least_squares or objective.penalty:
            raise InputError(
                f"A random intercept, (1 | {self.column}), is only for the gaussian family, "
                "without ridge. Pass any other mixed model as a function fit(train) -> predict."
            )

    def __repr__(self) -> str:
        return repr(self.model)

    @property
    def grouping(self) -> Expression:
        return self.model.formula.grouping[0]

    @property
    def column(self) -> str:
        return self.grouping.columns[0]

    def levels(self, columns: Columns) -> Factor:
        found = self.grouping.evaluate(columns, {})
        assert isinstance(found, Factor)
        return found

    def fit(self, sample: Sample) -> Fitted:
        return self.engine(sample).fit_all()

    def engine(self, sample: Sample) -> "MixedEngine":
        return MixedEngine(self, sample)


class MixedEngine(Engine):
    """Each split needs only a Gram matrix and its groups' sums."""

    model: RandomIntercept

    def __init__(self, model: RandomIntercept, sample: Sample) -> None:
        from scipy.sparse import csr_array

        super().__init__(model, sample)
        self.problem, self.factor = (
            Problem(model.model.objective, sample),
            model.levels(sample.x.columns),
        )
        self.seen, self.codes = np.unique(self.factor.codes, return_inverse=True)
        basis, rows, groups = self.problem.basis, len(sample), len(self.seen)
        if not 1 < groups < rows:
            cause = "one level" if groups == 1 else "a level for each row"
            raise InputError(
                f"(1 | {model.column}) needs several levels, some with several rows; "
                f"{model.column!r} has {cause}."
            )
        if rows < basis.width + 2:
            raise InputError(f"Too few rows: {rows:,} for {basis.width + 2:,} parameters.")
        self.width, self.fast = self.problem.centred.width, self.problem.has_fixed_span
        self.least_rows, self.has_intercept = 2 * self.width + 2, self.problem.design.intercept
        if sample.groups is not None and sample.settings.group is not None:
            some = np.empty(groups, dtype=np.intp)
            some[self.codes] = sample.groups
            self.knows_groups = bool((some[self.codes] == sample.groups).all())
        # Sums about the groups' own means lose no digits, however far apart the groups lie.
        block, weights = basis.block(slice(None)), sample.weights
        members = csr_array((weights, self.codes, np.arange(rows + 1)), (rows, groups)).T
        self._centres = members @ block / totals(self.codes, weights)[:, None]
        self._about = np.column_stack([block - self._centres[self.codes], np.ones(rows)])
        within = Basis(
            Matrix([self._about[:, :-2]], rows), False, self._about[:, -2], sample.prior_weights
        )
        self._grams = Grams(within)

    @property
    def is_parametric(self) -> bool:
        return True

    def _sums(self, plan: Plan, splits: Ints) -> GroupSums:
        from scipy.sparse import csr_array

        def summed(weights: Floats, codes: Ints, size: int) -> Floats:
            members = csr_array((weights, codes, np.arange(plan.length + 1)), (plan.length, size))
            return members.T @ self._about

        groups, weights = len(self.seen), self.sample.weights
        if isinstance(plan, Partition) and len(splits) == plan.size <= 50:
            folds = summed(weights, plan.split * groups + self.codes, plan.size * groups)
            sums = np.tensordot(1 - np.eye(plan.size), folds.reshape(plan.size, groups, -1), 1)
            rows = plan.training_sums(np.ones(plan.length))
        else:
            counts = plan.counts(splits)
            sums = np.array([summed(each * weights, self.codes, groups) for each in counts])
            rows = counts.sum(axis=1)
        sizes, sums = sums[..., -1], sums[..., :-1]
        drifts = sums / np.where(sizes > 0, sizes, 1)[..., None]
        within = self._grams.training(plan, splits) - sums.mT @ drifts
        return GroupSums(within, self._centres + drifts, sizes, rows)

    @cached_property
    def _whole(self) -> GroupSums:
        sizes, rows = totals(self.codes, self.sample.weights), np.array([len(self.sample)], float)
        return GroupSums(self._grams.basis.gram[None], self._centres[None], sizes[None], rows)

    @cached_property
    def components(self) -> Components:
        return self._whole.maximum()

    def fit_all(self) -> Fitted:
        return MixedFit(self)

    def _are_sound(self, sums: GroupSums) -> Bools:
        grams = sums.within + (sums.means * sums.weights[..., None]).mT @ sums.means
        groups, basis = np.count_nonzero(sums.weights, axis=1), self.problem.basis
        enough = (groups > 1) & (groups < sums.rows) & (sums.rows >= basis.width + 2)
        return enough & are_sound(grams[:, :-1, :-1], basis.gram[:-1, :-1])

    def shortcut(self, plan: Plan, scores: Floats, log: FitLog) -> Ints:
        left = np.full(plan.size, not self.fast)
        for codes in self.problem.design.codes:
            left |= plan.lacks_level(codes)
        splits, problem, basis = np.flatnonzero(~left), self.problem, self.problem.basis
        cells = plan.length + (len(self.seen) + basis.width) * (basis.width + 2)
        for batch in (splits[part] for part in blocks(len(splits), cells, BATCH_CELLS // 2)):
            sums = self._sums(plan, batch)
            left[batch] = ~(sound := self._are_sound(sums))
            if not sound.any():
                continue
            found = sums.take(sound).maximum()
            fixed = problem.with_offset(basis.predict(found.coefficients))
            for split, eta, effects in zip(batch[sound], fixed, found.effects, strict=True):
                entries: Any = split if isinstance(plan, Resamples) else plan.entries(split)
                rows = slice(None) if isinstance(plan, Resamples) else plan.rows[entries]
                scores[entries] = eta[rows] + effects[self.codes[rows]]
        return np.flatnonzero(left)

    def summary(self) -> FitSummary:
        """By maximum likelihood, since restricted ones do not compare across terms."""
        found, rank = replace(self._whole, restricted=False).maximum(), self.problem.basis.width
        is_exact = found.residual_variance[0] <= 1e-11 * self.problem.basis.gram[-1, -1] / len(
            self.sample
        )
        value = float(np.log(self.sample.weights).sum() - found.deviance[0]) / 2
        return FitSummary(
            df=rank,
            parameters=rank + 2,
            rank=rank,
            log_likelihood=None if is_exact else value,
            why_no_likelihood="the fit is exact" * bool(is_exact),
            likelihood_kind=True if self.sample.prior_weights is None else "gaussian",
            is_least_squares=False,
            f_pvalue=None,
        )

    def equation(self) -> Equation:
        """The standard errors are those of generalised least squares, as lme4's are."""
        fit, name, problem = MixedFit(self), self.model.column, self.problem
        found, sums = equation_of(problem, fit.coefficients), self._whole
        shrunk = sums.weights[0] / (1 + self.components.ratio[0] * sums.weights[0])
        gram = (sums.within[0] + (sums.means[0].T * shrunk) @ sums.means[0])[:-1, :-1]
        back = np.eye(len(gram)) if problem.basis.back is None else problem.basis.back.copy()
        if problem.centred.intercept:
            back[0] -= problem.centred.shift @ back[1:]
        errors = fit.residual_sd * np.sqrt(np.vecdot(back, np.linalg.solve(gram, back.T).T))
        notes = (
            f"The effects of {name!r} have an SD of {show(fit.group_sd)}, and the residuals one of "
            f"{show(fit.residual_sd)}. A new level's effect is 0.",
            f"The intervals are by t with one degree of freedom fewer than {name!r} has levels.",
        )
        return replace(
            found,
            kind="a linear regression with a random intercept, by REML",
            errors=found.errors if problem.basis.redundant else errors,
            df=len(self.seen) - 1,
            prediction=(found.prediction[0], f"lp + the effect of its {name}"),
            notes=notes,
        )

    def cautions(self) -> list[Caution]:
        return redundancy(self.problem)

    def section(self) -> Section:
        fit, name = self.fitted, self.model.column
        assert isinstance(fit, MixedFit)
        spread = f"{show(fit.group_sd)} between its {counted(len(self.seen), 'level')}, "
        notes = ["AIC and BIC are by maximum likelihood, so that they compare across terms."]
        if not fit.group_sd:
            notes.append(f"The levels of {name!r} differ no more than chance, so each gets zero.")
        return Section(
            facts=[(f"SD by {name}", f"{spread}{show(fit.residual_sd)} within")],
            notes=notes,
            methods=f"The random intercept for {name!r} was fitted by REML.",
            record={"group_sd": fit.group_sd, "residual_sd": fit.residual_sd},
        )


class MixedFit(Fitted):
    """`coefficients` are the fixed ones, and `effects` the levels' predicted intercepts. Any other
    level gets zero."""

    def __init__(self, engine: MixedEngine) -> None:
        found, problem = engine.components, engine.problem
        self._linear = LinearFit(problem, settled(problem, found.coefficients[0]))
        self._model, self._kinds = engine.model, engine.sample.x.columns.take(np.arange(0))
        self._is_for_new = engine.knows_groups
        self.terms = self._linear.terms
        levels = (engine.factor.levels[code] for code in engine.seen)
        self.effects = dict(zip(levels, found.effects[0].tolist(), strict=True))
        self.residual_sd = float(np.sqrt(found.residual_variance[0]))
        self.group_sd = self.residual_sd * float(np.sqrt(found.ratio[0]))

    @property
    def coefficients(self) -> dict[str, float]:
        return self._linear.coefficients

    def __repr__(self) -> str:
        return f"<gaussian fit: {' + '.join(self.terms) or '1'} + (1 | {self._model.column})>"

    def _effects(self, columns: Columns) -> Floats:
        """NaN for a level that is missing or new."""
        given = np.flatnonzero(~missing(columns[self._model.column]))
        effects = np.full(len(columns), np.nan)
        if len(given):
            factor = self._model.levels(columns.take(given).typed_like(self._kinds))
            known = np.array([self.effects.get(level, np.nan) for level in factor.levels])
            effects[given] = known[factor.codes]
        return effects

    def _effects_of(self, new_rows: Any) -> Floats:
        return self._effects(Columns.read(Table(new_rows), [self._model.column]))

    def predict(self, new_rows: Any) -> Floats:
        return self._linear.predict(new_rows) + np.nan_to_num(self._effects_of(new_rows))

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        fixed = self._linear.predict_sample(sample, log).scores
        return sample.predictions(fixed + np.nan_to_num(self._effects(sample.x.columns)))

    def predict_interval(self, new_rows: Any, level: float = 0.9) -> tuple[Floats, Floats]:
        if not self._is_for_new and (new := np.isnan(self._effects_of(new_rows))).any():
            name = self._model.column
            raise InputError(
                f"Data row {new.argmax() + 1:,} has a level of {name!r} that the fit has not seen, "
                f"so its interval would be too narrow. For new levels, fit with group={name!r}."
            )
        return super().predict_interval(new_rows, level)
