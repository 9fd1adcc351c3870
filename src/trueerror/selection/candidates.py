"""Several models on the same rows and the same scale, so that they can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.formulas.expression import Expression
from trueerror.data.sample import Sample, Source, dropped
from trueerror.data.target import Target
from trueerror.errors import InputError, listing
from trueerror.methods.criteria import criteria_of
from trueerror.models.adapt import as_model
from trueerror.models.linear_engine import problem_of
from trueerror.models.protocol import Engine, Model
from trueerror.results.criteria import Criteria
from trueerror.selection.smearing import OnOriginalScale

_OUTPUTS = ("number", "label", "score", "probability")  # each can stand for those before it


def named_models(given: Any) -> dict[str, Model]:
    if isinstance(given, str) or not isinstance(given, Mapping | Sequence):
        raise InputError("The candidates must be a list of models, or a dict of them by name.")
    if not 2 <= len(given) <= limits.CANDIDATES:
        raise InputError(
            f"There must be from 2 to {limits.CANDIDATES:,} candidates, not {len(given):,}."
        )
    if isinstance(given, Mapping):
        return {name: as_model(model) for name, model in given.items()}
    models = [as_model(model) for model in given]
    names = [repr(model) for model in models]
    return {
        name + f" #{k + 1}" * (names.count(name) > 1): models[k] for k, name in enumerate(names)
    }


def _response(model: Any) -> Expression | None:
    """The target that a formula names, through any procedure that wraps it."""
    if hasattr(model, "formula"):
        return getattr(model.formula, "target", None)
    if hasattr(model, "models"):
        return next(filter(None, map(_response, model.models.values())), None)
    if isinstance(model, OnOriginalScale):
        return Expression(model.response.columns[0], model.response.columns[:1])
    return _response(model.model) if hasattr(model, "model") else None


def on_one_scale(models: Mapping[str, Model]) -> dict[str, Model]:
    responses = {name: _response(model) for name, model in models.items()}
    if len({response and response.key for response in responses.values()}) == 1:
        return dict(models)
    return {
        name: models[name]
        if response is None or response.tree is None
        else OnOriginalScale(models[name], response)
        for name, response in responses.items()
    }


def shared_rows(models: Mapping[str, Model], source: Source) -> Sample:
    """The rows that all the models can use. Its `x` holds each model's own sample."""
    named = [response.columns for response in map(_response, models.values()) if response]
    if source.target is None and named and len(named[0]) == 1:
        source = replace(source, target=named[0][0])
    own = [
        model.prepare(replace(source, target=None) if _response(model) else source)
        for model in models.values()
    ]
    common = reduce(np.intersect1d, [sample.ids for sample in own])
    if len(common) < 2:
        raise InputError("Too few rows are complete for all of the models.")
    parts = [
        s if len(s) == len(common) else s.take(np.flatnonzero(np.isin(s.ids, common))) for s in own
    ]
    if any(not np.array_equal(part.y, parts[0].y) for part in parts):
        raise InputError(
            f"The models must predict one target, not {listing({p.target.name for p in parts})}."
        )
    cautions = min(own, key=len).cautions
    if len({len(sample) for sample in own} | {len(common)}) > 1:
        absent = ~np.isin(np.arange(source.table.length), common)
        names = dict.fromkeys(name for sample in own for c in sample.cautions for name in c.columns)
        cautions = (
            dropped(
                "missing_rows",
                absent,
                "a gap that some model cannot use, so that all are scored alike",
                names,
            ),
        )
    target = _shared_target([part.target for part in parts])
    return replace(parts[0], x=tuple(parts), target=target, cautions=cautions, offset=None)


def _shared_target(targets: Sequence[Target]) -> Target:
    outputs = {target.output for target in targets}
    if "number" in outputs and outputs & {"label", "score"}:
        raise InputError(
            "Some of the models predict numbers and others labels, so no metric suits all."
        )
    weakest = min(targets, key=lambda target: _OUTPUTS.index(target.output))
    families = {target.family for target in targets}
    labelled = weakest.output != "number" and any(target.labelled for target in targets)
    return replace(
        weakest, labelled=labelled, family=families.pop() if len(families) == 1 else "gaussian"
    )


def engines_of(models: Mapping[str, Model], sample: Sample) -> dict[str, Engine]:
    """An engine for each model on its part of `sample`, with the sample's groups."""
    engines = {}
    for (name, model), part in zip(models.items(), sample.x, strict=True):
        # One family's deviance scores them all.
        target = replace(part.target, family=sample.target.family)
        try:
            engines[name] = model.engine(replace(part, groups=sample.groups, target=target))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return engines


def comparable_criteria(engine: Engine) -> tuple[Criteria, str] | None:
    """A linear model's criteria for y's own scale, and whether its likelihood is of densities or of
    probabilities. None for other models, whose choices no count of parameters pays for."""
    model, shift = engine.model, 0.0
    if isinstance(model, OnOriginalScale):
        engine, shift = model.model.engine(engine.sample.x[0]), model.log_jacobian(engine.sample.y)
    if (problem := problem_of(engine)) is None:
        return None
    found, kind = (
        criteria_of(engine),
        "density" if problem.objective.family.has_dispersion else "probability",
    )
    if not isinstance(model, OnOriginalScale):
        return found, kind
    shifts = {"log_likelihood": shift, **dict.fromkeys(("aic", "aicc", "bic"), -2 * shift)}
    known = {name: value for name in shifts if (value := getattr(found, name)) is not None}
    moved = {name: value + shifts[name] for name, value in known.items() if np.isfinite(shift)}
    return Criteria(found.n, found.rank, found.parameters, **moved), kind
