"""Any table's columns as standardised numbers."""

import numpy as np
import pandas as pd

from trueerror.data.arrays import Floats
from trueerror.data.columns import Columns
from trueerror.data.imputation import Imputation

_MOST_LEVELS = 100


class Encoding:
    """Learned from the training rows. Gaps are imputed; text becomes a column for each common
    level, and any other level gets the average effect."""

    def __init__(self, columns: Columns) -> None:
        self._imputation = Imputation.learn(columns)
        filled = self._imputation.apply(columns)
        self._numeric = filled.names
        self._levels = {
            name: pd.Series(factor.labels(), dtype=object).value_counts().index[:_MOST_LEVELS]
            for name, factor in filled.factors.items()
        }
        matrix = self._matrix(columns)
        self._means, spread = np.nanmean(matrix, axis=0), np.nanstd(matrix, axis=0)
        rounding = len(matrix) * np.finfo(float).eps * np.abs(self._means)
        self._scales = np.where(spread > rounding, spread, np.inf)

    def apply(self, columns: Columns) -> Floats:
        return np.nan_to_num((self._matrix(columns) - self._means) / self._scales)

    def _matrix(self, columns: Columns) -> Floats:
        filled = self._imputation.apply(columns)
        # New rows may list their columns in another order.
        blocks = [np.asarray(filled[name])[:, None] for name in self._numeric]
        for name, common in self._levels.items():
            factor = filled.factors[name]
            codes = common.get_indexer(pd.Index(factor.levels, dtype=object))[factor.codes, None]
            blocks.append(np.where(codes < 0, np.nan, codes == np.arange(len(common))))
        return np.hstack(blocks)
