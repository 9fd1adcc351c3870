"""What a report says of a lasso: its penalty, and the path that led there."""

from collections.abc import Sequence

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.sample import Sample
from trueerror.display.numbers import counted, show
from trueerror.display.page import Cell, Chart, PageTable, Series
from trueerror.models.lasso.tuning import FOLDS, Chosen, Tuning
from trueerror.results.section import Section
from trueerror.splits.draws import unit_name

_SHOWN = 11  # one penalty in so many


def lasso_section(
    tuning: Tuning,
    chosen: Chosen,
    penalties: Floats,
    sizes: Sequence[int],
    kept: tuple[int, int],
    sample: Sample,
) -> Section:
    """`sizes` count the terms at each penalty; `kept` are those of the final fit, and all."""
    fact = f"{show(chosen.penalty)}, which keeps {kept[0]:,} of {counted(kept[1], 'term')}"
    columns: dict[str, Sequence[Cell]] = {"penalty": penalties.tolist(), "terms": sizes}
    places, label = np.log10(penalties).tolist(), "log₁₀ of the penalty"
    marks = [("used", float(np.log10(chosen.penalty)))] if chosen.penalty else []
    charts = [Chart("The lasso's path", label, "Terms", [Series("terms", places, sizes)], marks)]
    tables, notes, methods = [], [], ""
    if (trials := chosen.trials) is not None:
        means, errors = trials.deviances.tolist(), trials.errors.tolist()
        columns |= {"inner_deviance": means, "standard_error": errors}
        finite = np.isfinite(trials.errors)
        x, y, half = np.array([places, means, errors])[:, finite]
        curve = Series("± 1 SE", list(x), list(y), low=list(y - half), high=list(y + half))
        charts.append(Chart("Tuning the penalty", label, "Inner mean deviance", [curve], marks))
        best = int(np.argmax(penalties <= chosen.penalty * (1 + 1e-9)))
        rows: list[list[Cell]] = [
            [show(penalties[k]) + " *" * (k == best), sizes[k], means[k] if finite[k] else None]
            for k in sorted({best, *range(0, len(penalties), _SHOWN)})
        ]
        how = _how(tuning, sample)
        note = f"* Chosen by {how}. That score made the choice, so it is not the error to expect."
        header = ("Penalty", "Terms", "Inner mean deviance")
        tables.append(PageTable("The lasso's path", header, rows, note))
        methods = f"Within each fit, the penalty was chosen from {len(penalties)} values by {how}."
        if best == len(penalties) - 1:
            notes.append("The smallest penalty that was tried did best, so a smaller one may too.")
    path = PageTable("Path", list(columns), list(zip(*columns.values(), strict=True)))
    return Section(
        facts=[("Penalty", fact)],
        tables=tables,
        charts=charts,
        notes=notes,
        methods=methods,
        record={"penalty": chosen.penalty},
        frames={"path": path},
    )


def _how(tuning: Tuning, sample: Sample) -> str:
    if tuning.by is not None:
        how = tuning.by.label(sample)
    elif sample.times is not None:
        how = "forward validation"
    else:
        whole = " of whole groups" * (unit_name(sample) == "group")
        how = f"{min(FOLDS, sample.units)}-fold cross-validation{whole}"
    return how + " and the one-SE rule" * (tuning.rule == "one_se")
