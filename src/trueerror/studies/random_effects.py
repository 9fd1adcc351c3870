"""A random intercept answers two questions, so its report gives the other's error too."""

from dataclasses import replace

from trueerror.data.table import is_name
from trueerror.errors import Error
from trueerror.results.section import Section
from trueerror.selection.candidates.shared_rows import formulas_of
from trueerror.studies.road import SingleEvaluation
from trueerror.studies.setup import estimate_of


def other_groups(run: SingleEvaluation) -> Section:
    """New groups beside new rows of known ones, whichever is the headline."""
    source, model = run.sample.source, run.engine.model
    named = {each.columns[0] for formula in formulas_of(model) for each in formula.grouping}
    group = source.settings.group
    if len(named) != 1 or not (group is None or (is_name(group) and str(group) in named)):
        return Section()
    name, label = named.pop(), run.metric.label
    known, new = f"new rows of known levels of {name!r}", f"new levels of {name!r}"
    settings = replace(source.settings, group=name if group is None else None)
    try:
        other = SingleEvaluation(
            model, [run.metric], replace(source.unlagged or source, settings=settings)
        )
        own, beside = (estimate_of(r.engine, r.outcome, r.metric) for r in (run, other))
    except Error as error:
        return Section(
            notes=[f"There is no {label} for {new if group is None else known}. {error}"]
        )
    lead = f"For {known}, it is {beside.worded}."
    if group is None:
        lead = f"That is for known levels of {name!r}; for new ones, expect {beside.worded}."
    figures = (own, beside) if group is None else (beside, own)
    keys = ("known_groups", "new_groups")
    return Section(
        lead=lead, record={key: each.to_dict() for key, each in zip(keys, figures, strict=True)}
    )
