"""Runs several methods on one engine, sharing their fits."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import count
from numbers import Real

from trueerror.errors import Error
from trueerror.methods.bootstrap import Bootstrap, run_bootstraps
from trueerror.methods.method import Method, MethodResult
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine


def run_methods(
    engine: Engine,
    methods: Sequence[Method],
    metrics: Sequence[Metric],
    required: Sequence[Method],
    done: tuple[Method, MethodResult] | None = None,
) -> tuple[dict[str, MethodResult], list[str]]:
    """Outcomes by label, and notes on the methods that nobody asked for and that failed. One
    may be `done` already."""
    outcomes: dict[str, MethodResult] = {}
    bootstraps: dict[int, dict[str, MethodResult]] = {}  # by resamples, and then by kind
    notes = []
    for method in _each_once(methods):
        try:
            if done is not None and _is_same(method, done[0]):
                outcome: MethodResult | None = done[1]
            elif isinstance(method, Bootstrap):
                outcome = _bootstrap(engine, method, methods, metrics, bootstraps)
            else:
                outcome = _lightened(method.run(engine, metrics))
        except Error as error:
            # Our own models fail only for want of rows. Another's failure is a fault to show.
            excused = engine.width is not None or isinstance(method, Bootstrap)
            if not excused or any(_is_same(method, each) for each in required):
                raise
            label = "bootstrap" if isinstance(method, Bootstrap) else method.label(engine.sample)
            notes.append(f"There is no {label}. {error}")
            continue
        if outcome is not None:
            label = _unused(outcome.label, outcomes)
            outcomes[label] = replace(outcome, label=label)
    return outcomes, notes


def _lightened(outcome: MethodResult) -> MethodResult:
    """Without its several numbers a row, which only the headline needs again."""
    findings = {name: replace(each, pointwise=None) for name, each in outcome.findings.items()}
    return replace(outcome, held_out=[], findings=findings)


def _bootstrap(
    engine: Engine,
    method: Bootstrap,
    methods: Sequence[Method],
    metrics: Sequence[Metric],
    done: dict[int, dict[str, MethodResult]],
) -> MethodResult | None:
    """The kinds share their fits, so the first runs all. None if that one has already failed."""
    size = method.resamples
    if size not in done:
        kinds = [m.kind for m in methods if isinstance(m, Bootstrap) and m.resamples == size]
        done[size] = {}
        done[size] = run_bootstraps(engine, metrics, size, kinds)
    outcome = done[size].get(method.kind)
    if outcome is None or size == next(iter(done)):
        return outcome
    return replace(outcome, label=f"{outcome.label} of {size:,}")


def _each_once(methods: Sequence[Method]) -> list[Method]:
    return [m for k, m in enumerate(methods) if not any(_is_same(m, o) for o in methods[:k])]


def _is_same(first: Method, second: Method) -> bool:
    """Settings may be arrays, so methods do not compare with ==."""
    if type(first) is not type(second):
        return False
    pairs = zip(vars(first).values(), vars(second).values(), strict=False)
    return all(
        a is b or (isinstance(a, str | Real) and isinstance(b, str | Real) and a == b)
        for a, b in pairs
    )


def _unused(label: str, taken: Container[str]) -> str:
    """Two methods may have one label, such as cross-validation on two sets of given folds."""
    choices = (label if number == 1 else f"{label} #{number}" for number in count(1))
    return next(choice for choice in choices if choice not in taken)
