"""Says what a study's figure is for."""

from trueerror.checks.dependence import Suspicion
from trueerror.checks.identifiers import plural
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.sample import Sample
from trueerror.methods.forward import Forward
from trueerror.methods.method import Method
from trueerror.models.base import Model
from trueerror.results.scope import Scope
from trueerror.selection.candidates.shared_rows import response_of


def scope_of(
    sample: Sample,
    model: Model | None = None,
    method: Method | None = None,
    found: str | None = None,
) -> Scope:
    """`found` is the column from which a check made the groups or the time."""
    settings = sample.settings

    def named(role: object) -> str | None:
        return None if role is None else ", ".join(sample.source.table.names_in(role))

    group, time = (
        None if role is None else named(role) or found or ""
        for role in (settings.group, settings.time)
    )
    columns = sample.source.table.names_in(settings.group)
    if columns:
        group = " and ".join(columns)
    gaps = {name for c in sample.cautions if c.code == "missing_rows" for name in c.columns}
    response = None if model is None else response_of(model)
    return Scope(
        target=sample.response.name,
        event=sample.response.event,
        units=None if group is None else " and ".join(map(_units, columns or [group])),
        group=group,
        time=time,
        horizon=method.horizon_in(sample) if isinstance(method, Forward) else None,
        gap=getattr(method, "gap", 0),
        series=named(settings.series),
        weights=named(settings.weights),
        are_trials=sample.output == "probability" and not sample.response.classes,
        counts=named(settings.counts),
        is_complete=bool(gaps) and any(name in gaps for name, _ in predictor_columns(sample)),
        is_transformed=response is not None and response.transforms and not sample.response.classes,
    )


def as_given_rows(suspicion: Suspicion) -> str:
    """What the figure is for if a suspicion goes unheeded."""
    if suspicion.role == "time":
        return "more rows from the same period"
    return f"more rows from these {_units(suspicion.column or '')}"


def _units(column: str) -> str:
    return plural(column) or (f"groups of {column!r}" if column else "groups")
