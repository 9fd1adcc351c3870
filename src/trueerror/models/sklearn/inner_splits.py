"""Makes the splits inside a user's estimator obey groups and time, and keep copies together."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection

from trueerror.data.arrays import Ints
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.splits.draws import forward
from trueerror.splits.given import seeded

Splits = list[tuple[Ints, Ints]]

# These hand all their rows, in order, to the estimators inside them.
_TRANSPARENT = (
    *("Pipeline", "FeatureUnion", "ColumnTransformer", "TransformedTargetRegressor"),
    *("VotingClassifier", "VotingRegressor", "OneVsRestClassifier", "SelectFromModel", "RFE"),
)
# These need a prediction for every row, and the earliest rows have no past.
_CROSS_FITTING = ("StackingClassifier", "StackingRegressor", "TargetEncoder")
_DEFAULT_FOLDS = 5
_AUTO_STOPPING_ROWS = 10_000  # beyond these, histogram boosting stops early unless told not to


def parts(value: Any, above: tuple[Any, ...] = ()) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Every estimator within `value`, a grid's candidates too, with the estimators around it."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts(item, above)
    elif hasattr(value, "fit") and not isinstance(value, type):
        yield value, above
        if not is_frozen(value):
            yield from parts(parameters(value), (*above, value))


def parameters(part: Any) -> dict[str, Any]:
    if hasattr(part, "get_params"):
        try:
            return dict(part.get_params(deep=False))
        except TypeError:
            return dict(part.get_params())
    return dict(getattr(part, "__dict__", {}))


def is_frozen(part: Any) -> bool:
    return type(part).__name__ == "FrozenEstimator"


class InnerSplits:
    """The parts of an estimator that split their own rows."""

    def __init__(self, estimator: Any) -> None:
        self._parts = [(part, above) for part, above in parts(estimator) if not is_frozen(part)]
        self._splitting = [(part, above) for part, above in self._parts if _splits(part)]
        for part, _ in self._splitting:
            if not isinstance(part.cv, Integral | None) and (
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

    def constrain_inner_cv(self, estimator: Any, sample: Sample) -> None:
        """Sets the splits of `estimator`, a fresh copy of ours, for a fit to `sample`."""
        copied = sample.groups is not None and np.bincount(sample.ids).max() > 1
        self.require_constrainable(sample, bool(copied))
        for part, above in list(parts(estimator)) if self._splitting else ():
            if is_frozen(part) or not _splits(part):
                continue
            if _picker(above) is None:
                cv = constrained_cv(part.cv, sample)
            else:
                cv = part.cv if isinstance(part.cv, Integral | None) else seeded(part.cv, sample)
            if type(part).__name__ == "RidgeCV" and part.cv is None and cv is not None:
                # On folds it would change from the squared error to R².
                part.scoring = part.scoring or "neg_mean_squared_error"
            part.cv = cv

    def _obstacles(self, sample: Sample) -> Iterator[str]:
        for part, _ in self._parts:
            name = type(part).__name__
            if _stops_early(part, len(sample)):
                yield f"{name} holds out rows at random for itself (early stopping)"
            if name in ("SVC", "NuSVC") and getattr(part, "probability", False) is True:
                yield f"{name} splits rows at random for itself (probability=True)"
        for part, above in self._splitting:
            name = type(part).__name__
            if picker := _picker(above):
                yield f"{name} splits rows that {picker} has picked"
            pooled = name == "CalibratedClassifierCV" and part.ensemble is False
            if sample.times is not None and (name in _CROSS_FITTING or pooled):
                yield f"{name} predicts each of its rows from the others"


def _splits(part: Any) -> bool:
    return "cv" in parameters(part) and not isinstance(part.cv, str | bool)


def _picker(above: tuple[Any, ...]) -> str | None:
    """The first of these estimators that may pass on other rows than it was given."""
    for kind in map(type, above):
        if kind.__name__ not in _TRANSPARENT or not kind.__module__.startswith("sklearn."):
            return kind.__name__
    return None


def _stops_early(part: Any, rows: int) -> bool:
    if not getattr(part, "validation_fraction", None):
        return False
    stops = getattr(part, "early_stopping", getattr(part, "n_iter_no_change", None) is not None)
    return rows > _AUTO_STOPPING_ROWS if stops == "auto" else bool(stops)


def constrained_cv(cv: Any, sample: Sample) -> Any:
    """`cv` as it is for independent rows, or else splits like its own that obey the sample."""
    cv = cv if isinstance(cv, Integral | None) else seeded(cv, sample)
    if sample.times is not None:
        return _in_time(cv, sample, int(sample.times.max()) + 1)
    if sample.groups is None:
        return cv
    if isinstance(cv, Integral | None):
        kind = (
            model_selection.StratifiedGroupKFold
            if sample.response.classes
            else model_selection.GroupKFold
        )
        cv = kind(min(int(cv or _DEFAULT_FOLDS), sample.units))
    if "Group" in type(cv).__name__:
        return list(cv.split(sample.y, sample.y, sample.groups))
    return _by_units(cv, sample.groups, sample)


def _in_time(cv: Any, sample: Sample, times: int) -> Splits:
    assert sample.times is not None
    if isinstance(cv, model_selection.TimeSeriesSplit) and sample.groups is None:
        return _by_units(cv, sample.times, sample)
    count = min(
        int(getattr(cv, "n_splits", cv if isinstance(cv, Integral) else _DEFAULT_FOLDS)), times - 1
    )
    horizon, gap = max(times // (count + 1), 1), getattr(cv, "gap", 0)
    plan = forward(sample, max(times - count * horizon - gap, 1), horizon, gap)
    splits = [(plan.train(k), plan.rows[plan.entries(k)]) for k in range(plan.size)]
    return [(train, test) for train, test in splits if len(train)]


def _by_units(splitter: Any, units: Ints, sample: Sample) -> Splits:
    """Splits whole units, each standing in as its first row."""
    y = sample.y[np.unique(units, return_index=True)[1]]
    return [
        (np.flatnonzero(np.isin(units, train)), np.flatnonzero(np.isin(units, test)))
        for train, test in splitter.split(y, y)
    ]
