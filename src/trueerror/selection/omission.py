"""A model without one of its terms, on the same rows and splits."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data import limits
from trueerror.data.columns import Columns
from trueerror.data.formulas.formula import term_label
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.sample import Parts, Sample
from trueerror.data.table import Table
from trueerror.errors import Error, InputError
from trueerror.inference.held_out import HeldOut, MetricResult
from trueerror.inference.scoring import score_held_out
from trueerror.methods.method import Method
from trueerror.methods.validation import Validation
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine, FitLog
from trueerror.models.linear.omission import EachOutWithout


class Omission:
    """`full` is the metric's result with every term, by the `method`."""

    def __init__(self, engine: Engine, method: Method, metric: Metric, full: MetricResult) -> None:
        assert isinstance(method, Validation) and full.pointwise is not None
        self._engine, self._method, self._metric = engine, method, metric
        self._repeats = full.pointwise.repeats
        self.terms = list(dict.fromkeys(_terms(engine.sample)))
        if not self.terms:
            raise InputError("The model has no term to leave out.")
        limits.refuse_beyond(limits.CANDIDATES, len(self.terms), "The number of terms")

    @property
    def notes(self) -> list[str]:
        x = self._engine.sample.x
        if _has_terms(self._engine.sample) and any(len(_containing(x, t)) > 1 for t in self.terms):
            return ["A term is left out together with its interactions."]
        return []

    @cached_property
    def _by_algebra(self) -> EachOutWithout | None:
        return EachOutWithout.of(self._engine, self._repeats[0].plan)

    def without(self, term: str) -> MetricResult:
        sample = self._engine.sample
        if self._by_algebra is not None and isinstance(sample.x, Predictors):
            scores = self._by_algebra.predictions(_containing(sample.x, term))
            return self._scored([replace(self._repeats[0], predictions=sample.predictions(scores))])
        if self.terms == [term] and not isinstance(sample.x, Parts) and not _has_terms(sample):
            return self._scored([each.baseline for each in self._repeats])
        # A pipeline or a function may name the column. A constant in its place says as little.
        with suppress(Error):
            return self._refitted(_without(sample, term, blank=False))
        try:
            return self._refitted(_without(sample, term, blank=True))
        except Error as error:
            raise type(error)(f"Without {term!r}: {error}") from error

    def _refitted(self, sample: Sample) -> MetricResult:
        engine = self._engine.model.engine(sample)
        each = (self._method.predictions(engine, h.plan, FitLog()) for h in self._repeats)
        return self._scored(
            [replace(h, predictions=p) for h, p in zip(self._repeats, each, strict=True)]
        )

    def _scored(self, repeats: list[HeldOut]) -> MetricResult:
        found = score_held_out(self._metric, repeats)
        if not np.isfinite(found.value):
            raise InputError(f"There is no {self._metric.label}: {self._metric.undefined}.")
        return found


def _terms(sample: Sample) -> Iterator[str]:
    if isinstance(sample.x, Parts):
        yield from (term for part in sample.x for term in _terms(part))
    elif _has_terms(sample):
        yield from map(term_label, sample.x.terms)
    else:
        yield from (name for name in _names(sample) if name in sample.source.predictor_set)


def _has_terms(sample: Sample) -> bool:
    """A preset's predictors are bare columns."""
    return isinstance(sample.x, Predictors) and bool(sample.x.terms or sample.x.intercept)


def _names(sample: Sample) -> list[str]:
    if isinstance(sample.x, Predictors):
        return list(sample.x.columns.all_names)
    table = Table(sample.x)
    return table.names if table.is_frame else sample.source.predictors()


def _containing(x: Predictors, label: str) -> list[int]:
    """The positions of a term and its interactions."""
    own = [set(term) for term in x.terms if term_label(term) == label]
    return [k for k, term in enumerate(x.terms) if own and own[0] <= set(term)]


def _without(sample: Sample, term: str, blank: bool) -> Sample:
    x = sample.x
    if isinstance(x, Parts):
        return replace(sample, x=Parts(_without(part, term, blank) for part in x))
    if _has_terms(sample):
        kept = x.keeping(np.setdiff1d(np.arange(len(x.terms)), _containing(x, term)))
        return replace(sample, x=kept if kept.terms else replace(kept, intercept=True))
    if term not in (names := _names(sample)):
        return sample
    if isinstance(x, Predictors):
        others = Columns.read(sample.source.table, [name for name in names if name != term])
        return replace(sample, x=replace(x, columns=others.take(sample.ids)))
    return replace(
        sample, x=_blanked(x, names.index(term)) if blank else _dropped(x, names.index(term))
    )


def _dropped(x: Any, position: int) -> Any:
    others = [k for k in range(x.shape[1]) if k != position]
    return x.iloc[:, others] if isinstance(x, pd.DataFrame) else x[:, others]


def _blanked(x: Any, position: int) -> Any:
    """Every row gets one row's value, so the column keeps its type."""
    table = Table(x)
    name = table.names[position]
    first = np.full(table.length, np.argmax(~pd.isna(np.asarray(table.column(name)))))
    if table.is_frame and not isinstance(x, pd.DataFrame):
        return x.with_columns(x[name][first])
    x = x.tolil() if table.is_sparse else x.copy()
    if table.is_frame:
        x.isetitem(position, x.iloc[first, position].array)
    else:
        x[:, position] = x[first[0], position]
    return x.tocsr() if table.is_sparse else x
