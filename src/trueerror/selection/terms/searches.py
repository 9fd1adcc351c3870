"""The searches over terms. Each is written once, for all training sets in step."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from trueerror.data.arrays import BATCH_CELLS, Bools, Floats, Ints, blocks
from trueerror.methods.criteria import information
from trueerror.selection.terms.submodels import Fits, Submodels, in_order

CRITERIA = ("aic", "aicc", "bic", "adjusted_r2", "cp")
FOR_LEAST_SQUARES = ("adjusted_r2", "cp")
_TIE = 1e-9


def scores(criterion: str, models: Submodels, origin: Ints, deviance: Floats, rank: Any) -> Floats:
    """A criterion up to a constant, on the scale of AIC; lower is better. It rises with both the
    deviance and the rank, so bounds on those bound it."""
    each = origin.reshape(-1, *[1] * (deviance.ndim - 1))
    rows, family = models.rows[each], models.family
    if criterion == "adjusted_r2":
        return np.where(rows > rank, rows * np.log(deviance / np.maximum(rows - rank, 1)), np.inf)
    if criterion == "cp":
        variances = models.full.deviance / np.maximum(models.rows - models.full.rank, 1)
        return deviance / variances[each] + 2 * rank
    misfit = family.profile(deviance, rows, models.total_weight[each])
    return information(criterion, misfit, rank + family.has_dispersion, rows)


class Search(ABC):
    @property
    def starts_full(self) -> bool:
        return True

    @abstractmethod
    def run(self, models: Submodels) -> Fits:
        """The chosen fit of each training set, in order."""

    def chosen(self, models: Submodels) -> Bools:
        """The terms of those fits."""
        return self.run(models).included


@dataclass(frozen=True)
class Screen(Search):
    alpha: float

    def __str__(self) -> str:
        return f"screening at p < {self.alpha:g}"

    def run(self, models: Submodels) -> Fits:
        return models.keeping(self.chosen(models))

    def chosen(self, models: Submodels) -> Bools:
        statistics, columns = models.tests()
        df_resid = (
            (models.rows - models.full.rank)[:, None] if models.family.has_dispersion else np.inf
        )
        kept = (columns > 0) & (statistics > critical_values(self.alpha, columns, df_resid))
        return kept | models.layout.needed(kept)


def critical_values(alpha: float, columns: Any, df_resid: Any) -> Floats:
    """Of F, or with infinite `df_resid` of χ² over its freedom. Each distinct one is found once."""
    from scipy.special import chdtri, fdtri

    (widths, by_width), (dfs, by_df) = (
        np.unique(np.maximum(v, 1), return_inverse=True) for v in (columns, df_resid)
    )
    widths = widths[:, None]
    table = chdtri(widths, alpha) / widths if np.isinf(dfs).any() else fdtri(widths, dfs, 1 - alpha)
    return table[by_width, by_df]


@dataclass(frozen=True)
class Stepwise(Search):
    direction: str
    criterion: str

    def __str__(self) -> str:
        way = "stepwise" if self.direction == "both" else self.direction
        return f"{way} selection by {criterion_label(self.criterion)}"

    @property
    def starts_full(self) -> bool:
        return self.direction != "forward"

    def run(self, models: Submodels) -> Fits:
        layout, finished = models.layout, []
        fits = models.full if self.starts_full else models.empty
        # With as many columns as rows any criterion runs on to an exact fit, so stop at half.
        most = np.where(layout.widths.sum() + 1 < models.distinct, np.inf, models.distinct // 2)
        while len(fits):
            (low, high), (least_rank, most_rank) = models.bounds(fits), models.toggled_rank(fits)
            droppable = (
                fits.included & ~layout.needed(fits.included) & (self.direction != "forward")
            )
            addable = (
                ~fits.included & ~layout.premature(fits.included) & (self.direction != "backward")
            )
            addable &= most_rank <= most[fits.origin, None]
            allowed = (droppable | addable) & models.sound[fits.origin, None]
            current = scores(self.criterion, models, fits.origin, fits.deviance, fits.rank)
            at_worst = np.where(
                allowed, scores(self.criterion, models, fits.origin, high, most_rank), np.inf
            )
            to_beat = np.minimum(current, at_worst.min(axis=1, initial=np.inf))
            at_best = scores(self.criterion, models, fits.origin, low, least_rank)
            which, terms = np.nonzero(allowed & (at_best <= to_beat[:, None] + _TIE))
            tried = models.toggled(fits, which, terms)
            found = scores(self.criterion, models, tried.origin, tried.deviance, tried.rank)
            # A tie goes to the smaller model, and then to the earlier term.
            margin = np.where(fits.included[which, terms], _TIE, -_TIE)
            better = np.flatnonzero(
                (found < current[which] + margin) | (np.isinf(current[which]) & (margin > 0))
            )
            deciding = np.where(np.isinf(found), tried.deviance, found)
            moves = better[_best_of_each(which[better], deciding[better])]
            finished.append(fits[np.setdiff1d(np.arange(len(fits)), which[moves])])
            fits = tried if len(moves) == len(tried) else tried[moves]
        return in_order(finished)


def _best_of_each(owners: Ints, values: Floats) -> Ints:
    """The position of each owner's least value."""
    order = np.lexsort((values.round(8), owners))
    return order[np.diff(owners[order], prepend=-1) > 0]


@dataclass(frozen=True)
class BestSubset(Search):
    criterion: str

    def __str__(self) -> str:
        return f"the best subset by {criterion_label(self.criterion)}"

    def run(self, models: Submodels) -> Fits:
        """Branch and bound, depth first, a batch of branches at a time.

        A branch may drop any of its free terms. Its children drop one each, and keep those that
        cost more to drop; no subset of a child fits better than the child does.
        """
        layout, name = models.layout, self.criterion
        best = Stepwise("backward", name).run(models)
        record = scores(name, models, best.origin, best.deviance, best.rank)
        stack = [(models.full, models.full.included)]
        while stack:
            fits, free = stack.pop()
            low = models.bounds(fits)[0]
            places = np.argsort(np.argsort(np.where(free, -low, np.inf), axis=1), axis=1)
            still_free = free[:, None, :] & (places[:, None, :] > places[:, :, None])
            least_rank = fits.rank[:, None] - layout.widths - still_free @ layout.widths
            hope = scores(name, models, fits.origin, low, np.maximum(least_rank, 1))
            which, terms = np.nonzero(
                free & (hope < record[fits.origin, None] - _TIE) & models.sound[fits.origin, None]
            )
            for part in blocks(
                len(which), fits.swept[0].size + free[0].size ** 2 + models.cells, BATCH_CELLS // 4
            ):
                tried = models.toggled(fits, which[part], terms[part])
                found = scores(name, models, tried.origin, tried.deviance, tried.rank)
                whole = ~(layout.premature(tried.included) & tried.included).any(axis=1)
                better = np.flatnonzero(whole & (found < record[tried.origin] - _TIE))
                better = better[_best_of_each(tried.origin[better], found[better])]
                if len(better):
                    record[tried.origin[better]] = found[better]
                    best = in_order(
                        [tried[better], best[~np.isin(best.origin, tried.origin[better])]]
                    )
                stack.append((tried, still_free[which[part], terms[part]]))
        return best


def criterion_label(name: str) -> str:
    return {"adjusted_r2": "adjusted R²", "aicc": "AICc", "cp": "Cp"}.get(name, name.upper())
