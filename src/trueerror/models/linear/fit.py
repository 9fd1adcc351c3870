"""A fitted linear model. It holds no rows."""

from copy import copy
from typing import Any

import numpy as np

from trueerror.data.arrays import Floats, Ints, blocks
from trueerror.data.columns import Columns
from trueerror.data.formulas.predictors import columns_of, total_offset
from trueerror.data.imputation import indicator_name
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.data.table import Table
from trueerror.errors import InputError
from trueerror.execution.threads import each_of
from trueerror.models.base import FitLog, Fitted
from trueerror.models.families import Loss
from trueerror.models.linear.problem import Problem


class LinearFit(Fitted):
    """`coefficients` are by name, a redundant column's being zero; `terms` are the formula's.

    Another solver may have `given` the coefficients of the centred columns.
    """

    def __init__(
        self, problem: Problem, given: Floats | None = None, loss: Loss | None = None
    ) -> None:
        centred, sample = problem.centred, problem.sample
        beta = settled(problem, problem.solution.coefficients) if given is None else given
        self._slopes, self._shift = beta[int(centred.intercept) :], centred.shift
        self._level: Any = float(beta[0] + centred.centre) if centred.intercept else 0.0
        self._loss, self._imputation = loss or problem.objective.loss, problem.imputation
        self._design, self._x = problem.design.without_rows(), sample.x.take(np.arange(0))
        self._array_width = None if sample.source.table.is_frame else len(sample.source.table.names)
        self.width = centred.width
        self.events = ("separation",) if given is None and problem.separated else ()

    def with_coefficients(self, problem: Problem, rows: Floats) -> "LinearFit":
        """Several fits at once, one a row of coefficients in the problem's basis."""
        several, centred, back = copy(self), problem.centred, problem.basis.back
        rows = rows if back is None else rows @ back.T
        several._slopes = rows[:, int(centred.intercept) :]
        several._level = rows[:, :1] + centred.centre if centred.intercept else 0.0
        return several

    @property
    def terms(self) -> list[str]:
        return self._design.labels

    @property
    def coefficients(self) -> dict[str, float]:
        design = self._design
        named = dict(zip(design.names, self._slopes.tolist(), strict=True))
        if not design.intercept:
            return named
        name = "(Intercept)" if "Intercept" in named else "Intercept"
        return {name: float(self._level - self._shift @ self._slopes), **named}

    def __repr__(self) -> str:
        return f"<{self._loss.family.name} fit: {' + '.join(self.terms) or '1'}>"

    def predict(self, new_rows: Any) -> Floats:
        """One prediction a row; NaN for a row that lacks a value that the formula needs."""
        table, x = Table(new_rows), self._x
        if not table.is_frame and self._array_width not in (None, len(table.names)):
            raise InputError(
                f"The new rows have {len(table.names)} columns, not {self._array_width}."
            )
        used = self._used()
        names = [name for name in x.columns.all_names if used & {name, indicator_name(name)}]
        columns = Columns.read(table, names)
        needed = used if x.imputed is None else columns_of((), x.offsets)
        gaps = [rows for name, rows in columns.gaps().items() if name in needed]
        whole = ~np.any([np.zeros(table.length, dtype=bool), *gaps], axis=0)
        ids, predictions = (
            np.flatnonzero(whole),
            np.full((*self._slopes.shape[:-1], table.length), np.nan),
        )
        if len(ids):
            columns = columns.take(ids).typed_like(x.columns)
            predictions[..., ids] = self._means(
                columns, total_offset(x.offsets, columns, ids), ids, FitLog()
            )
        return predictions

    def _used(self) -> set[str]:
        return set(columns_of(self._x.terms, self._x.offsets))

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        return sample.predictions(self._means(sample.x.columns, sample.offset, sample.ids, log))

    def _means(self, columns: Columns, offset: Floats | None, ids: Ints, log: FitLog) -> Floats:
        if self._imputation is not None:
            columns = self._imputation.apply(columns)
        matrix, unseen = self._design.apply(columns, ids)
        log.unseen.update(ids[unseen].tolist())
        slopes = np.atleast_2d(self._slopes)
        parts = blocks(matrix.length, matrix.stored, least=256)
        products = each_of(lambda rows: matrix.times(rows, slopes, self._shift), parts)
        eta = self._level + np.hstack(products).reshape(*self._slopes.shape[:-1], -1)
        return self._loss.means(eta if offset is None else eta + offset)


def settled(problem: Problem, solved: Floats) -> Floats:
    """Of the coefficients that fit equally well, those whose last terms have the least effect.

    An empty cell of an interaction thus gets the main effects alone, whatever its levels' names.
    `solved` are in the problem's basis, and the result is of its centred columns.
    """
    back, null = problem.basis.back, problem.basis.null
    beta = solved if back is None else back @ solved
    if not null.size or not problem.design.factors:
        return beta
    sizes, free = problem.centred.magnitudes, int(problem.design.intercept)
    null = np.linalg.qr(null * sizes[:, None])[0]
    for span, departures in reversed(list(problem.design.departures())):
        term = slice(span.start + free, span.stop + free)
        _, singular_values, axes = np.linalg.svd(null[term])
        count = int((singular_values > 1e-7).sum())
        if count:
            moves, null = null @ axes[:count].T / sizes[:, None], null @ axes[count:].T
            beta = (
                beta - moves @ np.linalg.lstsq(departures @ moves[term], departures @ beta[term])[0]
            )
    return beta
