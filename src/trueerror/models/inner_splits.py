"""Makes the splits inside a user's estimator obey groups and time, and keep copies together."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection

from trueerror.data.arrays import Ints
from trueerror.data.sample import Sample
from trueerror.errors import InputError
from trueerror.splits.draws import forward, seeded

Splits = list[tuple[Ints, Ints]]

# These hand all their rows, in order, to the estimators inside them.
_TRANSPARENT = (
    *("Pipeline", "FeatureUnion", "ColumnTransformer", "TransformedTargetRegressor"),
    *("VotingClassifier", "VotingRegressor", "OneVsRestClassifier", "SelectFromModel"),
)
_DEFAULT_FOLDS = 5


class InnerSplits:
    """The parts of an estimator that split their own rows."""

    def __init__(self, estimator: Any, parameters: dict[str, Any]) -> None:
        parts = {"": estimator} | {
            f"{path}__": part for path, part in parameters.items() if hasattr(part, "get_params")
        }
        self._settable, self._obstacle = {}, None
        for path, part in parts.items():
            name = type(part).__name__
            if _holds_out_at_random(part):
                self._obstacle = f"{name} holds out rows at random for itself (early stopping)"
            if f"{path}cv" not in parameters or isinstance(cv := parameters[f"{path}cv"], str):
                continue
            if not isinstance(cv, Integral | None) and (
                not hasattr(cv, "split") or hasattr(cv, "test_fold")
            ):
                raise InputError(
                    f"The cv of {name} lists fixed rows, which mean nothing in a resample. "
                    "Give it a count or a splitter, and pass group= or time= to trueerror."
                )
            self._settable[f"{path}cv"] = cv
            for outer in (
                parts[above] for above in parts if above != path and path.startswith(above)
            ):
                if type(outer).__name__ not in _TRANSPARENT:
                    self._obstacle = f"{name} splits rows that {type(outer).__name__} has picked"

    def govern(self, estimator: Any, sample: Sample) -> None:
        if self._obstacle is None:
            if self._settable:
                estimator.set_params(
                    **{path: governed(cv, sample) for path, cv in self._settable.items()}
                )
            return
        if sample.times is not None or sample.settings.group is not None:
            need = "time" if sample.times is not None else "group"
            raise InputError(
                f"{self._obstacle}, so its splits cannot be made to follow the {need}."
            )
        if len(np.unique(sample.ids)) < len(sample):
            raise InputError(
                f"{self._obstacle}, so a bootstrap's copies of a row would fall on both sides. "
                "Use cross-validation."
            )


def _holds_out_at_random(part: Any) -> bool:
    if not getattr(part, "validation_fraction", None):
        return False
    stops = getattr(part, "early_stopping", getattr(part, "n_iter_no_change", None) is not None)
    return stops is True


def governed(cv: Any, sample: Sample) -> Any:
    """`cv` as it is for independent rows, or else splits like its own that obey the sample."""
    cv = cv if isinstance(cv, Integral | None) else seeded(cv, sample)
    if sample.times is not None:
        return _in_time(cv, sample, int(sample.times.max()) + 1)
    if sample.groups is None:
        return cv
    if isinstance(cv, Integral | None):
        kind = (
            model_selection.StratifiedGroupKFold
            if sample.target.classes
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
    horizon = max(times // (count + 1), 1)
    plan = forward(sample, max(times - count * horizon, 1), horizon, gap=0)
    return [(plan.train(k), plan.rows[plan.entries(k)]) for k in range(plan.size)]


def _by_units(splitter: Any, units: Ints, sample: Sample) -> Splits:
    """Splits whole units, each standing in as its first row."""
    y = sample.y[np.unique(units, return_index=True)[1]]
    return [
        (np.flatnonzero(np.isin(units, train)), np.flatnonzero(np.isin(units, test)))
        for train, test in splitter.split(y, y)
    ]
