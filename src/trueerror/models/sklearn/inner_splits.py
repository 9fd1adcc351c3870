"""Makes the splits inside a user's estimator obey groups and time, and keep copies together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn import model_selection
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import type_of_target

from trueerror.data.arrays import Ints
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.models.sklearn.early_stopping import holds_out_rows, takes_validation_set
from trueerror.models.sklearn.introspection import is_frozen, parameters, parts
from trueerror.splits.draws import holdout
from trueerror.splits.given import Splits, seeded
from trueerror.splits.origins import forward
from trueerror.splits.plans import Plan

# These hand all their rows, in order, to the estimators inside them.
_TRANSPARENT = (
    *("Pipeline", "FeatureUnion", "ColumnTransformer", "TransformedTargetRegressor"),
    *("VotingClassifier", "VotingRegressor", "OneVsRestClassifier", "SelectFromModel", "RFE"),
)
# These need a prediction for every row, and the earliest rows have no past.
_CROSS_FITTING = ("StackingClassifier", "StackingRegressor", "TargetEncoder")
_DEFAULT_FOLDS = 5


class InnerSplits:
    """The parts of an estimator that split their own rows."""

    def __init__(self, estimator: Any) -> None:
        self._parts = [part for part, _ in parts(estimator) if not is_frozen(part)]
        self._whole, self._splitting = estimator, _splitting(estimator)
        for part, _ in self._splitting:
            if not isinstance(part.cv, Real | None) and (
                not hasattr(part.cv, "split") or hasattr(part.cv, "test_fold")
            ):
                raise InputError(
                    f"The cv of {type(part).__name__} lists fixed rows, which mean nothing in a "
                    "resample. Give it a count or a splitter, and the verb group= or time=."
                )

    def require_constrainable(self, sample: Sample, with_copies: bool = False) -> None:
        if not (with_copies or sample.times is not None or sample.settings.group is not None):
            return
        if obstacle := next(self._obstacles(sample), None):
            if with_copies and sample.times is None and sample.settings.group is None:
                raise InputError(
                    f"{obstacle}, so a bootstrap's copies of a row would fall on both sides. "
                    "Use cross-validation."
                )
            need = "group" if sample.times is None else "time"
            raise InputError(f"{obstacle}, so its splits cannot be made to follow the {need}.")

    @contextmanager
    def constrained(self, estimator: Any, sample: Sample) -> Iterator[None]:
        """Sets the splits of `estimator`, a fresh copy of ours, during a fit to `sample`."""
        copied = sample.groups is not None and np.bincount(sample.ids).max() > 1
        self.require_constrainable(sample, bool(copied))
        found = _splitting(estimator) if self._splitting else []
        own = [(part, above, part.cv) for part, above in found]
        for part, above, cv in own:
            part.cv = seeded(cv, sample.settings.short_seed)
            if _own_way(part, above) is None:
                part.cv = constrained_cv(cv, sample)
            if isinstance(part.cv, list | _ByUnits):
                part.cv = _Lent(part.cv)
            if isinstance(part, TargetEncoder) and isinstance(part.cv, Integral):
                part.cv = _encoder_folds(part, sample)
            if type(part).__name__ == "RidgeCV" and cv is None and part.cv is not None:
                # On folds it would change from the squared error to R².
                part.scoring = part.scoring or "neg_mean_squared_error"
        yield
        for part, _, cv in own:
            if isinstance(part.cv, _Lent):
                part.cv.splits = cv
            part.cv = cv

    def _obstacles(self, sample: Sample) -> Iterator[str]:
        for part in self._parts:
            name = type(part).__name__
            if holds_out_rows(part, len(sample)) and not takes_validation_set(self._whole, part):
                yield f"{name} holds out rows at random for itself (early stopping)"
            if name in ("SVC", "NuSVC") and getattr(part, "probability", False) is True:
                yield f"{name} splits rows at random for itself (probability=True)"
        for part, above in self._splitting:
            name = type(part).__name__
            if way := _own_way(part, above):
                yield f"{name} {way}"
            pooled = name == "CalibratedClassifierCV" and part.ensemble is False
            if sample.times is not None and (name in _CROSS_FITTING or pooled):
                yield f"{name} predicts each of its rows from the others"


def _splitting(estimator: Any) -> list[tuple[Any, tuple[Any, ...]]]:
    return [
        (part, above)
        for part, above in parts(estimator)
        if not is_frozen(part) and "cv" in parameters(part) and not isinstance(part.cv, str | bool)
    ]


def _own_way(part: Any, above: tuple[Any, ...]) -> str | None:
    """Why a part cannot be handed splits of the sample's rows, if it cannot."""
    for kind in map(type, above):
        if kind.__name__ not in _TRANSPARENT or not kind.__module__.startswith("sklearn."):
            return f"splits rows that {kind.__name__} has picked"
    return None


def _encoder_folds(encoder: Any, sample: Sample) -> Any:
    """Its usual folds. From scikit-learn 1.9 it shuffles them, but has no seed of its own."""
    own = parameters(encoder)
    if own.get("random_state", "deprecated") != "deprecated" or own.get("shuffle") is False:
        return encoder.cv
    kind = type_of_target(sample.labels) if encoder.target_type == "auto" else encoder.target_type
    folds = model_selection.KFold if kind == "continuous" else model_selection.StratifiedKFold
    return folds(encoder.cv, shuffle=True, random_state=sample.settings.short_seed)


def constrained_cv(cv: Any, sample: Sample) -> Any:
    """`cv` as it is for independent rows, or else splits like its own that obey the sample."""
    cv = seeded(cv, sample.settings.short_seed)
    if sample.times is None and sample.groups is None:
        return cv
    if isinstance(cv, Real) and not isinstance(cv, Integral):
        return _listed(holdout(sample, cv))
    if sample.times is not None:
        return _in_time(cv, sample, int(sample.times.max()) + 1)
    assert sample.groups is not None
    if isinstance(cv, Integral | None):
        kind = (
            model_selection.StratifiedGroupKFold
            if sample.response.classes
            else model_selection.GroupKFold
        )
        folds = kind(min(int(cv or _DEFAULT_FOLDS), sample.units))
        return list(folds.split(sample.y, sample.y, sample.groups))
    return _ByUnits(cv, sample.groups, sample.labels)


def _in_time(cv: Any, sample: Sample, times: int) -> Any:
    assert sample.times is not None
    if isinstance(cv, model_selection.TimeSeriesSplit) and sample.groups is None:
        return _ByUnits(cv, sample.times, sample.labels)
    count = min(
        int(getattr(cv, "n_splits", cv if isinstance(cv, Integral) else _DEFAULT_FOLDS)), times - 1
    )
    horizon, gap = max(times // (count + 1), 1), getattr(cv, "gap", 0)
    return _listed(forward(sample, max(times - count * horizon - gap, 1), horizon, gap))


def _listed(plan: Plan) -> Splits:
    splits = [(plan.train(k), plan.rows[plan.entries(k)]) for k in range(plan.size)]
    return [(train, test) for train, test in splits if len(train)]


@dataclass(eq=False)
class _Lent:
    """Splits that are taken back after the fit, so that it holds no rows. Clones share them."""

    splits: Any

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def split(self, x: Any, y: Any = None, groups: Any = None) -> Any:
        return model_selection.check_cv(self.splits).split(x, y)

    def get_n_splits(self, x: Any = None, y: Any = None, groups: Any = None) -> Any:
        return model_selection.check_cv(self.splits).get_n_splits(x, y)


@dataclass(frozen=True, eq=False)
class _ByUnits:
    """A splitter made to keep units whole. It waits to be handed X, which earlier steps of a
    pipeline may have changed."""

    splitter: Any
    units: Ints
    y: Any

    def split(self, x: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        if "Group" in type(self.splitter).__name__:
            yield from self.splitter.split(x, self.y, self.units)
            return
        first = np.unique(self.units, return_index=True)[1]  # each unit stands in as its first row
        for split in self.splitter.split(_safe_indexing(x, first), self.y[first]):
            train, test = (np.isin(self.units, np.arange(len(first))[side]) for side in split)
            yield np.flatnonzero(train), np.flatnonzero(test)

    def get_n_splits(self, x: Any = None, y: Any = None, groups: Any = None) -> int:
        return int(self.splitter.get_n_splits()) if x is None else len(list(self.split(x)))
