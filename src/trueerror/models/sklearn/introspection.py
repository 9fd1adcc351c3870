"""What can be told of a scikit-learn-compatible estimator without fitting it."""

from typing import Any

from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from trueerror.errors import InputError


def library(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


def last_step(estimator: Any) -> Any:
    return last_step(estimator.steps[-1][1]) if _is_pipeline(estimator) else estimator


def _is_pipeline(estimator: Any) -> bool:
    return hasattr(type(estimator), "named_steps")


def searches(part: Any) -> bool:
    return hasattr(part, "param_grid") or hasattr(part, "param_distributions")


def tag(estimator: Any, *path: str) -> Any:
    try:
        found = get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None
    except AttributeError:  # a pipeline with a step that has no tags
        return None
    for name in path:
        found = getattr(found, name, None)
    return found


def reads_documents(estimator: Any) -> bool:
    """A text vectoriser takes a list, and would read a table as the names of its columns."""
    if _is_pipeline(estimator) or searches(estimator):
        first = estimator.estimator if searches(estimator) else estimator.steps[0][1]
        return reads_documents(first)
    return hasattr(estimator, "build_analyzer")


def weight_keyword(estimator: Any) -> str:
    """Weights go to a pipeline's last step, and through a wrapper to its estimators."""
    if _is_pipeline(estimator):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    if has_fit_parameter(estimator, "sample_weight") or hasattr(
        type(estimator), "named_estimators"
    ):
        return "sample_weight"
    for inner in ("estimator", "regressor"):
        if getattr(estimator, inner, None) is not None:
            return weight_keyword(getattr(estimator, inner))
    raise InputError(
        f"{type(estimator).__name__} takes no weights in its fit, so they cannot be used."
    )
