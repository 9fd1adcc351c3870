"""What can be told of a scikit-learn-compatible estimator without fitting it."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from trueerror.data.predictions import Output
from trueerror.errors import InputError

# Besides a choice of estimator, these decide which methods a classifier has.
_SWITCHES = ("probability", "loss", "voting", "decision_function_shape")


def library(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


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


def last_step(estimator: Any) -> Any:
    return last_step(estimator.steps[-1][1]) if _is_pipeline(estimator) else estimator


def _is_pipeline(estimator: Any) -> bool:
    return hasattr(type(estimator), "named_steps")


def grids(part: Any) -> list[dict[str, Any]]:
    """Of a search; none for any other estimator."""
    found = getattr(part, "param_grid", None) or getattr(part, "param_distributions", [])
    return list(found) if isinstance(found, list | tuple) else [found]


def _candidates(search: Any) -> Iterator[Any]:
    """One of each kind that a search may end with. Its own estimator may be a placeholder."""
    for grid in grids(search):
        kinds = {
            name: values
            for name, values in grid.items()
            if any(parts(values)) or (name.endswith(_SWITCHES) and not hasattr(values, "rvs"))
        }
        for setting in ParameterGrid(kinds):
            yield deepcopy(search.estimator).set_params(**deepcopy(setting))


def deciders(estimator: Any) -> Iterator[Any]:
    """The estimators that may have the last word. Until a search or a stack is fitted, it cannot
    show their methods, and nor can anything around it."""
    last = last_step(estimator)
    if is_frozen(last):
        inner = []
    elif grids(last):
        inner = list(_candidates(last))
    elif type(last).__name__ == "StackingClassifier":
        inner = [LogisticRegression() if last.final_estimator is None else last.final_estimator]
    else:
        hides = hasattr(type(last), "predict_proba") and not hasattr(last, "predict_proba")
        inner = [last.estimator] if hides and hasattr(last, "estimator") else []
    if not inner:
        yield last
    for each in inner:
        yield from deciders(each)


def output_of(classifier: Any) -> Output:
    """The most that every fit of it can give."""
    found = list(deciders(classifier))
    others = [each for each in found if not hasattr(each, "predict_proba")]
    if not others:
        return "probability"
    by_pairs = any(getattr(p, "decision_function_shape", "") == "ovo" for p, _ in parts(found))
    scores = all(hasattr(each, "decision_function") for each in others) and not by_pairs
    return "score" if scores else "label"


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
    if _is_pipeline(estimator) or grids(estimator):
        return reads_documents(estimator.estimator if grids(estimator) else estimator.steps[0][1])
    return hasattr(estimator, "build_analyzer")


def weight_keyword(estimator: Any) -> str:
    """Weights go to a pipeline's last step, and through a wrapper to its estimators."""
    if _is_pipeline(estimator):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    if grids(estimator):
        return weight_keyword(next(_candidates(estimator)))
    is_ensemble = hasattr(type(estimator), "named_estimators")
    by_default = getattr(estimator, "regressor", 0) is None  # which means LinearRegression
    if is_ensemble or by_default or has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    for inner in ("estimator", "regressor"):
        if getattr(estimator, inner, None) is not None:
            return weight_keyword(getattr(estimator, inner))
    raise InputError(
        f"{type(estimator).__name__} takes no weights in its fit, so they cannot be used."
    )
