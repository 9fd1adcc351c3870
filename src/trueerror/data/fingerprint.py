"""Hashes of the rows that a model reads."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.columns import Column, Factor, as_column
from trueerror.data.formulas.predictors import Predictors
from trueerror.data.sample import Parts, Sample
from trueerror.data.table import Table
from trueerror.errors import InputError


def predictor_columns(sample: Sample) -> Iterator[tuple[str, Column]]:
    """The columns that the model reads, on the sample's rows. A sparse matrix gives none."""
    x = sample.x
    if isinstance(x, Parts):
        yield from {name: column for part in x for name, column in predictor_columns(part)}.items()
    elif isinstance(x, Predictors):
        yield from ((name, x.columns[name]) for name in x.columns.all_names)
    elif not hasattr(x, "tocsr"):
        table = Table(x)
        names = table.names if table.is_frame else sample.source.predictors()
        if table.numbers is not None:
            table = Table(table.numbers)
        for name, own in zip(names, table.names, strict=True):
            if name in sample.source.predictor_set:
                try:
                    yield name, as_column(table.column(own))
                except InputError:  # lists or images, which only the user's model can read
                    continue


def fingerprint(sample: Sample) -> str:
    """A checksum of the target, predictors and weights: the same numbers give the same one."""
    checksum = zlib.crc32(np.ascontiguousarray(sample.response.keys).data)
    for values in _contents(sample):
        checksum = zlib.crc32(np.ascontiguousarray(values).data, checksum)
    return f"{checksum:08x}"


def _contents(sample: Sample) -> Iterator[Any]:
    if hasattr(sample.x, "tocsr"):
        yield from (sample.x.data, sample.x.indices, sample.x.indptr)
    for _, column in predictor_columns(sample):
        if isinstance(column, Factor):
            labels = np.array([*map(str, column.levels), ""], dtype=object)
            yield pd.util.hash_array(labels)[column.codes]
        else:
            yield column
    if sample.prior_weights is not None:
        yield sample.prior_weights
