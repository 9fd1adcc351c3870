"""Several models on the same rows and the same scale, so that they can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Bools
from trueerror.data.formulas.expression import Expression, column
from trueerror.data.formulas.formula import Formula
from trueerror.data.formulas.surv import Surv
from trueerror.data.sample import Parts, Sample, Source, dropped
from trueerror.errors import Caution, InputError, listing
from trueerror.models.adapt import as_model
from trueerror.models.base import Engine, Model
from trueerror.models.forecast.model import Lagged
from trueerror.models.linear.model import Linear
from trueerror.models.wrapper import Wrapper
from trueerror.selection.candidates.smearing import OnOriginalScale, split_like
from trueerror.selection.terms.procedures import Selecting

_OUTPUTS = ("number", "label", "score", "probability", "risk")  # each can stand for those before it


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
    numbered = [
        f"{name} #{k}" if names.count(name) > 1 else name for k, name in enumerate(names, 1)
    ]
    return dict(zip(numbered, models, strict=True))


class Choosing(Model):
    """A procedure that picks one of its `models`."""

    models: dict[str, Model]
    selects = True


def response_of(model: Model) -> Expression | None:
    """The target that a formula names, through any procedure that wraps it."""
    match model:
        case Linear():
            return model.formula.target
        case Selecting() | Lagged() | Wrapper():
            return response_of(model.model)
        case OnOriginalScale():
            return column(model.response.columns[0])
        case Choosing():
            return next(filter(None, map(response_of, model.models.values())), None)
    return None


def formulas_of(model: Model) -> list[Formula]:
    match model:
        case Linear():
            return [model.formula]
        case Selecting() | Lagged() | Wrapper() | OnOriginalScale():
            return formulas_of(model.model)
        case Choosing():
            return [formula for each in model.models.values() for formula in formulas_of(each)]
    return []


def on_one_scale(models: Mapping[str, Model]) -> dict[str, Model]:
    responses = {name: response_of(model) for name, model in models.items()}
    if len({response and response.key for response in responses.values()}) == 1:
        return dict(models)
    return {
        name: models[name]
        if response is None or not response.transforms
        else OnOriginalScale(models[name], response)
        for name, response in responses.items()
    }


def shared_rows(models: Mapping[str, Model], source: Source) -> Sample:
    """The rows that all the models can use. Its `x` holds each model's own sample."""
    own = _prepared(list(models.values()), source)
    common = np.all([np.bincount(s.ids, minlength=source.table.length) for s in own], axis=0)
    if (count := common[own[0].ids].sum()) < 2:
        raise InputError("Too few rows are complete for all of the models.")
    parts = [s if len(s) == count else s.take(np.flatnonzero(common[s.ids])) for s in own]
    if any(not np.array_equal(part.response.keys, parts[0].response.keys) for part in parts):
        raise InputError(
            f"The models must predict one target, not {listing({p.response.name for p in parts})}."
        )
    targets = [part.response for part in parts]
    parts = [replace(part, response=part.response.beside(targets)) for part in parts]
    cautions = own[0].cautions if max(map(len, own)) == count else (_left_out(own, common),)
    return replace(_weakest(parts), x=Parts(parts), cautions=cautions, offset=None)


def _prepared(models: Sequence[Model], source: Source) -> list[Sample]:
    """Each model's own rows. A model without a formula takes its target from one that has."""
    responses = [response_of(model) for model in models]
    if all(responses):
        return [model.prepare(source) for model in models]
    first = next(filter(None, responses), None)
    if source.target is None and first is not None and len(first.columns) == 1:
        source = replace(source, target=first.columns[0])
    elif source.target is None and isinstance(first, Surv):
        source = replace(source, target=first.label)
    return [
        model.prepare(replace(source, target=None) if response else source)
        for model, response in zip(models, responses, strict=True)
    ]


def _left_out(own: Sequence[Sample], common: Bools) -> Caution:
    names = dict.fromkeys(name for sample in own for c in sample.cautions for name in c.columns)
    reason = "a gap that some model cannot use, so that all are scored alike"
    return dropped("missing_rows", ~common, reason, names)


def _weakest(parts: Sequence[Sample]) -> Sample:
    """The part whose kind of prediction all can give, with the deviance that scores them all."""
    outputs = {part.output for part in parts}
    if "number" in outputs and outputs & {"label", "score"}:
        raise InputError(
            "Some of the models predict numbers and others labels, so no metric suits all."
        )
    weakest = min(parts, key=lambda part: _OUTPUTS.index(part.output))
    if len({part.response.distribution for part in parts if not part.response.classes}) < 2:
        return weakest
    return replace(weakest, response=replace(weakest.response, distribution=None))


def shared_null_engine(models: Mapping[str, Model], sample: Sample) -> Engine | None:
    """One baseline for all: the first that is more than a mean."""
    pairs = zip(models.values(), sample.x, strict=True)
    return next(filter(None, (m.null_engine(split_like(part, sample)) for m, part in pairs)), None)


def engines_of(models: Mapping[str, Model], sample: Sample) -> dict[str, Engine]:
    """An engine for each model on its part of `sample`, split as the whole is."""
    engines = {}
    for (name, model), part in zip(models.items(), sample.x, strict=True):
        try:
            engines[name] = model.engine(split_like(part, sample))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return engines
