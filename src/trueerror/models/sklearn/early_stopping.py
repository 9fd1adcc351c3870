"""A validation set for boosting that stops early, which follows groups and time."""

import warnings
from typing import Any

from trueerror.data.sample import Sample
from trueerror.models.sklearn.introspection import last_step, library, parameters
from trueerror.splits.draws import holdout

_AUTO_STOPPING_ROWS = 10_000  # beyond these, histogram boosting stops early unless told not to
_USUAL_SHARE = 0.1
_PATIENCE = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")


def holds_out_rows(part: Any, rows: int) -> bool:
    """Whether one of scikit-learn's would draw a validation set at random."""
    if not getattr(part, "validation_fraction", None):
        return False
    stops = getattr(part, "early_stopping", getattr(part, "n_iter_no_change", None) is not None)
    return rows > _AUTO_STOPPING_ROWS if stops == "auto" else bool(stops)


def takes_validation_set(estimator: Any, part: Any) -> bool:
    return part is last_step(estimator) and type(part).__name__.startswith("HistGradientBoosting")


def parted(estimator: Any, sample: Sample) -> tuple[Sample, Sample | None]:
    """The rows to fit, and any on which to decide when to stop."""
    last = last_step(estimator)
    if library(last) in ("lightgbm", "xgboost"):  # they have no way to hold out rows themselves
        needed = any(parameters(last).get(name) for name in _PATIENCE)
    else:
        dependent = sample.groups is not None or sample.times is not None
        needed = (
            dependent
            and takes_validation_set(estimator, last)
            and holds_out_rows(last, len(sample))
        )
    if not needed:
        return sample, None
    share = getattr(last, "validation_fraction", _USUAL_SHARE)
    # With both, a holdout takes the latest rows of a few groups, so each gets the share's root.
    both = sample.groups is not None and sample.times is not None and share < 1
    plan = holdout(sample, share**0.5 if both else share)
    return sample.take(plan.train(0)), sample.take(plan.rows)


def fit_with_validation(
    estimator: Any, train: tuple[Any, Any, Any], test: tuple[Any, Any, Any]
) -> None:
    """Each is predictors, labels, and weights or None."""
    (x, y, weights), (new_x, new_y, new_weights) = train, test
    last = estimator
    while last is not last_step(last):
        if len(last) > 1:
            x, new_x = last[:-1].fit_transform(x, y), last[:-1].transform(new_x)
        last = last[-1]
    listed = None if new_weights is None else [new_weights]
    if library(last) == "lightgbm":
        sets = {"eval_set": [(new_x, new_y)], "eval_sample_weight": listed}
        with warnings.catch_warnings():  # in 4.7 its successor, eval_y, cannot take text labels
            warnings.filterwarnings("ignore", ".*'eval_set' is deprecated")
            last.fit(x, y, sample_weight=weights, **sets)
    elif library(last) == "xgboost":
        sets = {"eval_set": [(new_x, new_y)], "sample_weight_eval_set": listed}
        last.fit(x, y, sample_weight=weights, verbose=False, **sets)
    else:
        last.set_params(early_stopping=True)  # the rows left may be too few for "auto"
        last.fit(x, y, weights, X_val=new_x, y_val=new_y, sample_weight_val=new_weights)
