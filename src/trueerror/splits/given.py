"""Plans from the splits that a user brings, as scikit-learn's `cv` takes them."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from trueerror.data.arrays import Ints, ranges, stable_order
from trueerror.data.formulas.expression import parse_expression
from trueerror.data.formulas.surv import parse_surv
from trueerror.data.sample import Sample, take_rows
from trueerror.errors import InputError
from trueerror.splits.draws import labelled_folds, require_sound
from trueerror.splits.plans import Listed, Plan

Splits = list[tuple[Ints, Ints]]


def given_folds(sample: Sample, folds: Any) -> Plan:
    """`folds` is a splitter, (train, test) pairs of positions in the input, or a label a row."""
    if hasattr(folds, "test_fold"):  # a PredefinedSplit has a fold for each row of the input
        sample.source.table.vector(folds.test_fold, "predefined split")
        splits = _from_pairs(sample, list(folds.split()))
    elif hasattr(folds, "split") and not isinstance(folds, str):
        splits = _from_splitter(sample, folds)
    elif isinstance(folds, list | tuple) and folds and isinstance(folds[0], list | tuple):
        splits = _from_pairs(sample, folds)
    else:
        return labelled_folds(sample, folds)
    if not splits:
        raise InputError("The folds give no splits that test any of these rows.")
    plan = Listed(len(sample), splits)
    require_sound(sample, plan)
    return plan


def seeded(splitter: Any, seed: int) -> Any:
    """A copy of a splitter that shuffles the same way each time."""
    splitter = deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter


def _from_pairs(sample: Sample, pairs: Sequence[Any]) -> Splits:
    rows = _rows_with(sample.ids, sample.source.table.length)
    try:
        splits = [(rows(train), rows(test)) for train, test in pairs]
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(
            f"Each fold must be a pair (train, test) of positions in the data: {error}."
        ) from error
    return [(train, test) for train, test in splits if len(test)]


def _from_splitter(sample: Sample, splitter: Any) -> Splits:
    """It sees each row once, and copies follow their row."""
    _, first, original = np.unique(sample.cases, return_index=True, return_inverse=True)
    distinct = np.sort(first)
    rows = _rows_with(np.searchsorted(distinct, first[original]), len(distinct))
    name, groups = type(splitter).__name__, {}
    if sample.groups is not None and "Group" in name:
        groups = {"groups": sample.groups[distinct]}
    x, y = _predictors(sample, sample.ids[distinct]), sample.labels[distinct]
    try:
        found = seeded(splitter, sample.settings.short_seed).split(x, y, **groups)
        return [(rows(train), rows(test)) for train, test in found]
    except Exception as error:
        raise InputError(
            f"{name} cannot split these rows. {type(error).__name__}: {error}"
        ) from error


def _predictors(sample: Sample, ids: Ints) -> Any:
    """The X of `cross_val_predict`. It is the same for any formula, so that rivals split alike."""
    source, target = sample.source, [sample.response.name]
    if source.target is not None:
        target = []
    elif target[0] not in source.table:
        target = list((parse_surv(target[0]) or parse_expression(target[0])).columns)
    names = source.predictors(*target)
    return take_rows(source.table.select(names), ids) if names else np.empty((len(ids), 0))


def _rows_with(keys: Ints, count: int) -> Callable[[Any], Ints]:
    """A function from a choice among `count` keys, as positions or a mask, to their rows."""
    order, sizes = stable_order(keys), np.bincount(keys, minlength=count)
    ends = np.cumsum(sizes)

    def rows(choice: Any) -> Ints:
        chosen = np.asarray(choice) if len(choice) else order[:0]
        return order[ranges(ends[chosen] - sizes[chosen], ends[chosen])]

    return rows
