"""A refusal is free, so its words must not come from the sealed targets.

A look that fails is rehearsed with stand-ins for them, and only the rehearsal's error is shown.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from trueerror.data.arrays import Bools, Ints
from trueerror.data.columns import codes_of
from trueerror.data.table import Table
from trueerror.errors import InputError
from trueerror.sealing.contents import Contents
from trueerror.studies.predictions import Given
from trueerror.studies.score import Scoring

S = TypeVar("S")
T = TypeVar("T")


def discreetly(work: Callable[[S], T], real: S, masked: Callable[[S], S]) -> T:
    with suppress(InputError):  # not chained, or a traceback would show it
        return work(real)
    work(masked(real))
    raise InputError(
        "The sealed targets do not suit this model or metric, in a way that the training targets "
        "do not show: a class may be new or absent, or a value out of range. No look was spent."
    )


def masked_contents(contents: Contents) -> Contents:
    rows, table = contents.rows, Table(contents.native(np.ones(len(contents.rows), dtype=bool)))
    for name in contents.hidden:
        values = rows[name].take(_stand_ins(codes_of(table.column(name)), ~contents.training))
        place = rows.column_names.index(name)
        rows = rows.set_column(place, rows.field(place), values)
    return replace(contents, rows=rows)


def masked_scoring(scoring: Scoring) -> Scoring:
    sample = scoring.given.sample
    sealed = np.bincount(scoring.plan.rows, minlength=len(sample)) > 0
    response = sample.response.take(_stand_ins(codes_of(sample.response.keys), sealed))
    fresh = {name: replace(each) for name, each in scoring.given.predictions.items()}  # no memo
    return replace(scoring, given=Given(replace(sample, response=response), fresh))


def _stand_ins(codes: Ints, hidden: Bools) -> Ints:
    """For each row, the row whose target it takes. Hidden ones take each open value in turn."""
    rows, known = np.arange(len(codes)), np.flatnonzero(~hidden & (codes >= 0))
    if not len(known):
        raise InputError("No training row has a value of the target.")
    firsts, swapped = known[np.unique(codes[known], return_index=True)[1]], hidden & (codes >= 0)
    rows[swapped] = np.resize(firsts, swapped.sum())
    return rows
