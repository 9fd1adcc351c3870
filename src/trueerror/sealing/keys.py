"""Matches other tables with a seal's rows: predictions by key, and training data by any means."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueerror.data.arrays import Ints
from trueerror.data.table import Table
from trueerror.display.numbers import counted
from trueerror.errors import InputError, listing
from trueerror.sealing.contents import Contents
from trueerror.sealing.hashing import as_text, is_number, is_text, row_hashes, text_hashes
from trueerror.sealing.sides import repeated_keys
from trueerror.sealing.tables import to_arrow


def _arrow(table: Table, names: list[str]) -> Any:
    columns = {name: pd.Series(table.column(name)).reset_index(drop=True) for name in names}
    return to_arrow(Table(pd.DataFrame(columns)))


def places(contents: Contents, table: Table) -> Ints:
    """For each sealed row, the row of `table` that has its key."""
    if contents.key not in table:
        raise InputError(f"The predictions need the column {contents.key!r}, the exported keys.")
    ours = as_text(contents.sealed_keys)
    theirs = _respelled(as_text(_arrow(table, [contents.key])[contents.key]), ours)
    found = pc.index_in(ours, theirs)
    faults = {
        "missing": ours.filter(found.is_null()).to_pylist(),
        "not sealed": pc.unique(theirs.filter(pc.invert(pc.is_in(theirs, ours)))).to_pylist(),
        "repeated": repeated_keys(theirs),
    }
    if said := [f"{len(keys):,} {k} ({listing(keys)})" for k, keys in faults.items() if keys]:
        raise InputError(
            f"The keys must be those of the sealed rows, once each, but there are "
            f"{'; '.join(said)}. No look was spent."
        )
    return found.to_numpy()


def _respelled(theirs: Any, ours: Any) -> Any:
    """Other programs write the key 007 as 7, and 100000 as 1e+05 or 100000.0."""
    exact = pc.is_in(theirs, ours)
    if pc.all(exact).as_py():
        return theirs
    own, other = (
        pd.Index(pd.to_numeric(keys.to_pandas(), errors="coerce"), dtype=float)
        for keys in (ours, theirs)
    )
    if own.hasnans or not own.is_unique or np.abs(own).max() >= 2**53:
        return theirs
    found = own.get_indexer(other)
    return pc.coalesce(ours.take(pa.array(found, mask=found < 0)), theirs)


def leak(contents: Contents, table: Table) -> str | None:
    """What sealed rows a training table holds: "" if none, and None if that cannot be told."""
    terms, rows = contents.terms, contents.rows
    if not table.is_frame and not table.is_sparse and not set(table.names) <= set(contents.names):
        roles = (terms.key, *terms.hidden, *terms.options.values())
        names = [name for name in contents.names if name not in roles]
        if len(names) == len(table.names):
            table = Table(pd.DataFrame(table.data, columns=names))
    shared = [name for name in contents.names if name in table]
    if not shared:
        return None
    if name := next((name for name in (terms.group, terms.key) if name in shared), None):
        text = as_text(rows[name])
        others = _respelled(as_text(_arrow(table, [name])[name]), pc.unique(text))
        ours, theirs, how = text_hashes(text), text_hashes(others), f"the {name}"
    else:
        given = _arrow(table, shared)
        alike = [
            name
            for name in shared
            if any(
                test(rows[name].type) and test(given[name].type) for test in (is_number, is_text)
            )
        ]
        ours, theirs = (row_hashes(each, alike, rounded=True) for each in (rows, given))
        how = "the values"
    telling = ours[contents.sealed][~_among(ours[contents.sealed], ours[contents.training])]
    count = int(_among(theirs, telling).sum())
    if count:
        return f"The training data hold {counted(count, 'row')} with {how} of a sealed row."
    # If not even the training rows are recognised, the values were transformed.
    return "" if len(telling) and _among(theirs, ours).any() else None


def _among(hashes: Any, others: Any) -> Any:
    """NumPy's own `isin` takes many times as long on a million hashes."""
    return pd.Index(hashes).isin(others)
