"""Plans from the splits that a user brings, as scikit-learn's `cv` takes them."""

from copy import deepcopy
from typing import Any

import numpy as np

from trueerror.data.arrays import Ints
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.splits.draws import labelled_folds, require_sound
from trueerror.splits.plans import Listed, Plan


def given_folds(sample: Sample, folds: Any) -> Plan:
    is_splitter = hasattr(folds, "split") and not isinstance(folds, str)
    return (splitter_folds if is_splitter else labelled_folds)(sample, folds)


def seeded(splitter: Any, sample: Sample) -> Any:
    """A copy of a splitter that shuffles the same way each time."""
    splitter = deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = sample.settings.short_seed
    return splitter


def splitter_folds(sample: Sample, splitter: Any) -> Plan:
    """The splits of a scikit-learn splitter. It sees each row once, and copies follow their row."""
    if hasattr(splitter, "test_fold"):  # a PredefinedSplit has a fold for each row of the input
        folds = sample.source.table.vector(splitter.test_fold, "predefined split")[sample.ids]
        masks = (folds == fold for fold in np.unique(folds[folds >= 0]))
        splits = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
    else:
        splits = _splits_of(splitter, sample)
    if not splits:
        raise InputError(f"{type(splitter).__name__} gave no splits.")
    plan = Listed(len(sample), splits)
    require_sound(sample, plan)
    return plan


def _splits_of(splitter: Any, sample: Sample) -> list[tuple[Ints, Ints]]:
    _, first, original = np.unique(sample.cases, return_index=True, return_inverse=True)
    distinct = np.sort(first)
    position = np.searchsorted(distinct, first[original])

    def with_copies(chosen: Any) -> Ints:
        chosen = np.arange(len(distinct))[chosen]
        if len(distinct) == len(sample):
            return chosen
        return np.repeat(np.arange(len(sample)), np.bincount(chosen, None, len(distinct))[position])

    name, groups = type(splitter).__name__, {}
    if sample.groups is not None and "Group" in name:
        groups = {"groups": sample.groups[distinct]}
    try:
        x, y = np.empty((len(distinct), 1)), sample.labels[distinct]
        found = seeded(splitter, sample).split(x, y, **groups)
        return [(with_copies(train), with_copies(test)) for train, test in found]
    except (ValueError, IndexError) as error:
        raise InputError(f"{name} cannot split these rows: {error}") from error
