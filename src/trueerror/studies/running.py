"""Runs several methods on one engine, sharing their fits."""

from collections.abc import Sequence
from dataclasses import replace

from trueerror.errors import Error
from trueerror.methods.bootstrap import Bootstrap, run_bootstraps
from trueerror.methods.method import Method, Outcome
from trueerror.metrics.metric import Metric
from trueerror.models.protocol import Engine


def run_methods(
    engine: Engine, methods: Sequence[Method], metrics: Sequence[Metric], required: Sequence[Method]
) -> tuple[dict[str, Outcome], list[str]]:
    """Outcomes by label. A method that nobody asked for may fail, and leaves a note."""
    outcomes: dict[str, Outcome] = {}
    notes, shared = [], dict[int, dict[str, Outcome]]()
    for method in methods:
        label = method.label(engine.sample)
        try:
            if not isinstance(method, Bootstrap):
                outcomes[label] = outcomes.get(label) or method.run(engine, metrics)
                continue
            count = method.resamples
            if count not in shared:
                shared[count], label = {}, "bootstrap"
                kinds = [
                    m.kind for m in methods if isinstance(m, Bootstrap) and m.resamples == count
                ]
                shared[count] = run_bootstraps(engine, metrics, count, kinds)
            if outcome := shared[count].get(method.kind):
                label = outcome.label + f" of {count:,}" * (outcome.label in outcomes)
                outcomes[label] = replace(outcome, label=label)
        except Error as error:
            if method in required or not (
                hasattr(engine, "problem") or isinstance(method, Bootstrap)
            ):
                raise
            notes.append(f"There is no {label}. {error}")
    return outcomes, notes
