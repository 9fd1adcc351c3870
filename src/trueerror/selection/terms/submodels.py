"""Fits of subsets of a model's terms, for many training sets at once."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.formulas.design import Design
from trueerror.models.families import Family


class Layout:
    """Which columns belong to which term. Column 0 is the intercept. The full model has the
    `useful` terms: as in a plain fit, one whose columns are all `redundant` is left out."""

    def __init__(self, design: Design, redundant: Sequence[int] = ()) -> None:
        self.labels = design.labels
        self.widths = np.array([span.stop - span.start for span in design.spans], dtype=np.intp)
        self.starts = np.array([span.start + 1 for span in design.spans], dtype=np.intp)
        numbers = {frozenset(part.key for part in term): t for t, term in enumerate(design.terms)}
        pairs = [
            (numbers[frozenset(part)], whole)
            for parts, whole in numbers.items()
            for size in range(1, len(parts))
            for part in combinations(parts, size)
            if frozenset(part) in numbers
        ]
        self._parts, self._wholes = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        self.useful = np.ones(len(self.widths), dtype=bool)
        adds = np.isin(np.arange(1, design.width + 1), redundant, invert=True)
        if not adds.all():
            self.useful = np.array([adds[span].any() for span in design.spans])
            self.useful |= self.needed(self.useful[None])[0]

    def columns(self, included: Bools) -> Bools:
        mask = np.repeat(included, self.widths, axis=1)
        return np.hstack([np.ones((len(mask), 1), dtype=bool), mask])

    def needed(self, included: Bools) -> Bools:
        """The terms that are part of an included interaction."""
        found = np.zeros_like(included)
        np.logical_or.at(found.T, self._parts, included.T[self._wholes])
        return found

    def premature(self, included: Bools) -> Bools:
        """The interactions some part of which is not included."""
        found = np.zeros_like(included)
        np.logical_or.at(found.T, self._wholes, ~included.T[self._parts])
        return found


@dataclass(frozen=True, eq=False)
class Fits:
    """A batch of fits, each of the `included` terms to the training set numbered `origin`."""

    origin: Ints
    included: Bools
    deviance: Floats
    rank: Ints
    coefficients: Floats
    swept: Floats

    def __len__(self) -> int:
        return len(self.origin)

    def __getitem__(self, which: Any) -> "Fits":
        return Fits(*(getattr(self, field.name)[which] for field in fields(self)))


class Submodels(ABC):
    """`rows` and `total_weight` are each training set's, copies included; `distinct` is its count
    without them. A set stops being `sound` when the algebra cannot be trusted on it."""

    cells = 0  # the numbers that one fit works on, besides its swept matrix

    def __init__(
        self, layout: Layout, family: Family, rows: Floats, distinct: Floats, total_weight: Floats
    ):
        self.layout, self.family = layout, family
        self.rows, self.distinct, self.total_weight = rows, distinct, total_weight
        self.sound = np.ones(len(rows), dtype=bool)

    @cached_property
    def empty(self) -> Fits:
        return self.start(np.zeros((len(self.rows), len(self.layout.widths)), dtype=bool))

    @cached_property
    def full(self) -> Fits:
        return self.start(np.tile(self.layout.useful, (len(self.rows), 1)))

    @abstractmethod
    def start(self, terms: Bools) -> Fits:
        """Each training set's fit of these terms, which are the same for all."""

    @abstractmethod
    def toggled(self, fits: Fits, which: Ints, terms: Ints) -> Fits:
        """The fits `which`, each with one of `terms` dropped or added."""

    @abstractmethod
    def bounds(self, fits: Fits) -> tuple[Floats, Floats]:
        """For each fit and term, bounds on the deviance with the term toggled."""

    @abstractmethod
    def tests(self) -> tuple[Floats, Floats]:
        """For each term of the full fits, its statistic on the scale of F, and its columns."""

    def keeping(self, included: Bools) -> Fits:
        """Each training set's fit of the given terms."""
        fits, finished = self.full, []
        while len(fits):
            extra = fits.included & ~included[fits.origin]
            done = ~extra.any(axis=1) | ~self.sound[fits.origin]
            finished.append(fits[done])
            fits = (
                self.toggled(fits, np.flatnonzero(~done), extra[~done].argmax(axis=1))
                if extra.size
                else fits[:0]
            )
        return in_order(finished)

    def toggled_rank(self, fits: Fits) -> tuple[Ints, Ints]:
        """Bounds on the rank with each term toggled."""
        rank = fits.rank[:, None] + np.where(fits.included, -self.layout.widths, self.layout.widths)
        return rank, rank


def in_order(batches: list[Fits]) -> Fits:
    """One batch, sorted by training set."""
    joined = Fits(*(np.concatenate([getattr(b, f.name) for b in batches]) for f in fields(Fits)))
    return joined[np.argsort(joined.origin, kind="stable")]


def flipped(fits: Fits, which: Ints, terms: Ints) -> Bools:
    included = fits.included[which]
    included[np.arange(len(which)), terms] ^= True
    return included
