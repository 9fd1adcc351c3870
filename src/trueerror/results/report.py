"""The number to report, with the other methods beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from trueerror.display.numbers import counted, show
from trueerror.display.page import Cell, Page, PageTable, Span, SpanChart
from trueerror.results.criteria import Criteria, cell
from trueerror.results.estimate import Estimate
from trueerror.results.result import Result
from trueerror.results.section import Section

_CHOICES_SHOWN = 20


@dataclass(frozen=True)
class Selection:
    """What a procedure chose on all rows, the share of its other fits that made each choice,
    and what validating only the final choice would have claimed."""

    final: tuple[str, ...]
    shares: Mapping[str, float]
    naive: float | None = None
    counted_in: str = "resamples"


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Report(Result):
    """`baseline` is the score of predicting the training mean, and `last_value` that of repeating
    the latest target. `safer` holds the error under splits that a check found safer. Where that
    became the headline, `as_given` holds the error under the splits that were asked for."""

    model: str
    headline: Estimate
    training: Estimate
    optimism: float | None
    baseline: float | None
    estimates: tuple[Estimate, ...]
    criteria: Criteria
    reason: str
    metric_label: str
    event: Any = None
    last_value: float | None = None
    selection: Selection | None = None
    safer: tuple[Estimate, ...] = ()
    as_given: Estimate | None = None
    corrected_metrics: tuple[str, ...] = ()
    unshown: tuple[str, ...] = ()
    baseline_label: str = "Baseline"
    notes: tuple[str, ...] = ()
    sections: tuple[Section, ...] = ()

    def records(self) -> PageTable:
        header = ("method", "metric", "value", "low", "high")
        rows = [[getattr(e, name) for name in header] for e in (*self.estimates, *self.safer)]
        return PageTable("Estimates", header, rows)

    def to_dict(self) -> dict[str, Any]:
        plain = ("model", "optimism", "baseline", "last_value", "reason")
        selection = self.selection and {**vars(self.selection), "final": list(self.selection.final)}
        return {
            "headline": self.headline.to_dict(),
            "training": self.training and self.training.to_dict(),
            **{name: getattr(self, name) for name in plain},
            "event": self.event if isinstance(self.event, int | float | None) else str(self.event),
            "estimates": [estimate.to_dict() for estimate in self.estimates],
            "safer": [estimate.to_dict() for estimate in self.safer],
            "as_given": self.as_given and self.as_given.to_dict(),
            "criteria": self.criteria.to_dict(),
            "selection": selection,
            **{name: value for s in self.sections for name, value in s.to_dict().items()},
            "notes": [*self.notes, *(note for s in self.sections for note in s.notes)],
            **self.shared_fields(),
        }

    def page(self) -> Page:
        page = self._own_page()
        for section in self.sections:
            page = section.joined_to(page)
        return page

    @property
    def predictions(self) -> Any:
        """The held-out predictions behind the headline, as a pandas frame."""
        return self.headline.predictions

    @property
    def by(self) -> Any:
        """The headline's metric within each level of `by`, as a pandas frame."""
        return self.frame("by")

    @property
    def pooled(self) -> dict[str, float] | None:
        """With `group` and `by` on one column: the random-effects `value`, its `low` and `high`,
        and the range from `new_low` to `new_high` to expect at another."""
        return self._recorded("pooled")

    @property
    def error_bound(self) -> float | None:
        """For a quantity, the size of error that 9 in 10 new rows stay within."""
        return self._recorded("error_bound")

    def _recorded(self, name: str) -> Any:
        return next((each.record[name] for each in self.sections if name in each.record), None)

    def frame(self, name: str) -> Any:
        """A section's table as a pandas frame; None if no section has it."""
        return next((s.frames[name].frame() for s in self.sections if name in s.frames), None)

    @property
    def by_horizon(self) -> Any:
        """Under forward validation, the error at each number of steps ahead."""
        return self.frame("by_horizon")

    def _own_page(self) -> Page:
        tables = [self._side_by_side(), self._corrected(), self._criteria(), self._choices()]
        return Page(
            f"{self.model}: {counted(self.provenance.rows_used, 'row')}",
            self._expectation(self.headline.worded),
            facts=self._facts(),
            tables=[table for table in tables if table is not None],
            notes=(self.reason, *self.notes),
            cautions=self.cautions,
            charts=[self._chart()],
            methods=self._paragraph(),
        )

    def _expectation(self, worded: str) -> str:
        first = f"On {self.scope.rows}, {self.scope.expected(self.metric_label, worded)}."
        return self.answer(first, *(section.lead for section in self.sections))

    def _facts(self) -> list[tuple[str, str]]:
        facts = []
        if self.training is not None:  # predictions made elsewhere come with none
            facts.append(("On the training rows", show(self.training.value)))
        if self.optimism is not None:
            meaning = "by which the training figure flatters"
            if self.optimism <= 0:
                meaning = "so the training figure does not flatter here"
            facts.append(("Optimism", f"{show(self.optimism)}, {meaning}"))
        if self.baseline is not None:
            facts.append((self.baseline_label, show(self.baseline)))
        if self.last_value is not None:
            facts.append(("Repeating the last value", show(self.last_value)))
        if self.selection is not None and self.selection.naive is not None:
            claim = f"{show(self.selection.naive)}, which does not pay for the choice"
            facts.append(("Validating only the final model", claim))
        facts += [(f"By {estimate.method}", estimate.worded) for estimate in self._others]
        return facts + ([] if self.event is None else self.scope.facts)

    @property
    def _others(self) -> tuple[Estimate, ...]:
        """The error under other splits than the headline's."""
        if self.as_given is None:
            return self.safer
        return (replace(self.as_given, method="splitting the rows singly"),)

    @property
    def _headings(self) -> dict[str, str]:
        return {estimate.metric: estimate.heading for estimate in self.estimates}

    def _of_metric(self, metric: str) -> list[Estimate]:
        return [estimate for estimate in self.estimates if estimate.metric == metric]

    def _side_by_side(self) -> PageTable:
        found = {(e.method, e.metric): e for e in self.estimates}
        metrics = list(dict.fromkeys(metric for _, metric in found if metric not in self.unshown))
        if self._corrected() is not None:
            metrics = metrics[:1] + [m for m in metrics[1:] if m not in self.corrected_metrics[2:]]
        rows: list[list[Cell]] = []
        for method in dict.fromkeys(method for method, _ in found):
            values = [found[method, m].value if (method, m) in found else None for m in metrics]
            first = found.get((method, metrics[0]))
            mark = (
                " *"
                if method == self.headline.method
                else " !"
                if first and is_unsound(first)
                else ""
            )
            rows.append([method + mark, values[0], first.interval if first else "", *values[1:]])
        headings = [self._headings[metric] for metric in metrics]
        doubts = dict.fromkeys(
            c.message for e in self.estimates for c in e.cautions if c.code == "unsound"
        )
        note = " ".join(["* The number to report.", *(f"! {doubt}" for doubt in doubts)])
        note += self._why_blank()
        header = ("Method", headings[0], self.headline.interval_name, *headings[1:])
        return PageTable("Methods side by side", header, rows, note)

    def _why_blank(self) -> str:
        """Why methods have no interval, where nothing else says so."""
        blank: dict[str, list[str]] = {}
        for estimate in self._of_metric(self.headline.metric):
            for caution in estimate.cautions:
                said = caution in self.cautions or is_unsound(estimate)
                if caution.code == "no_interval" and not said:
                    blank.setdefault(caution.message, []).append(estimate.method)
        return "".join(
            " " + message.replace(":", f" by {', '.join(methods)}:", 1)
            for message, methods in blank.items()
        )

    def _corrected(self) -> PageTable | None:
        """The table that clinical journals ask for."""
        found, wanted = {(e.method, e.metric): e for e in self.estimates}, self.corrected_metrics
        methods = {"apparent": self.training.method, "corrected": "optimism bootstrap"}
        if not wanted or any(
            (m, metric) not in found for m in methods.values() for metric in wanted
        ):
            return None
        unsound = is_unsound(found[methods["corrected"], wanted[0]])
        rows: list[list[Cell]] = [
            [label, *(round(found[method, metric].value, 9) + 0.0 for metric in wanted)]
            for label, method in methods.items()
        ]
        rows[-1][0] = "corrected !" if unsound else "corrected"
        corrected = [found[methods["corrected"], metric] for metric in wanted]
        if any(estimate.interval for estimate in corrected):
            rows.append([f"{self.headline.interval_name}, from", *(e.low for e in corrected)])
            rows.append(["to", *(e.high for e in corrected)])
        note = "! Its bootstrap is unsound here." if unsound else ""
        return PageTable(
            "Corrected for optimism", ("", *(self._headings[m] for m in wanted)), rows, note
        )

    def _criteria(self) -> PageTable | None:
        values = list(self.criteria.labelled().items())
        if self.criteria.parameters is None:
            return None
        honest = [e.value for e in self._of_metric("r2") if e.method == self.headline.method]
        values[2:2] = [
            ("out-of-sample R²", value) for value in honest if self.criteria.r2 is not None
        ]
        values = [
            (label, value) for label, value in values if label not in ("GCV", "log-likelihood")
        ]
        if not values:
            return None
        return PageTable(
            "Criteria",
            [label for label, _ in values],
            [[cell(label, value) for label, value in values]],
        )

    def _choices(self) -> PageTable | None:
        if self.selection is None:
            return None
        final, shares = self.selection.final, self.selection.shares
        names = sorted(
            {*final, *shares}, key=lambda name: (name not in final, -shares.get(name, 0), name)
        )
        shown = names[: max(_CHOICES_SHOWN, len(final))]
        rows = [
            (name, "yes" if name in final else "", round(100 * shares.get(name, 0)))
            for name in shown
        ]
        note = (
            f"Chosen less often, or never: {len(names) - len(shown):,} more."
            if shown != names
            else ""
        )
        note += "" if final else " The final model keeps nothing but the intercept."
        if self.selection.counted_in != "resamples":
            note += " These sets share most of their rows, so new data would agree less often."
        return PageTable(
            "What was chosen",
            ("", "In the final model", f"% of {self.selection.counted_in}"),
            rows,
            note.strip(),
        )

    def _chart(self) -> SpanChart:
        spans = [
            Span(e.method, e.value, e.low, e.high, self._tone(e))
            for e in (*self._of_metric(self.headline.metric), *self._others)
        ]
        return SpanChart("Methods side by side", self.metric_label, spans)

    def _tone(self, estimate: Estimate) -> Literal["strong", "plain", "faint"]:
        if estimate.method == self.headline.method:
            return "strong"
        return "faint" if is_unsound(estimate) else "plain"

    def _paragraph(self) -> str:
        rows, scope = self.provenance, self.scope
        left_out = rows.rows_read - rows.rows_used
        after = f", after leaving out {counted(left_out, 'row')}" if left_out else ""
        return (
            f"The model ({self.model}) was fitted to {counted(rows.rows_used, 'row')}{after}. "
            f"{scope.design} Its {scope.measure(self.metric_label)} on {scope.rows} was estimated "
            f"by {self.headline.method}, with every step that learns from the data repeated within "
            f"each training set, as {self.headline.worded}. On the training rows it was "
            f"{show(self.training.value)}. The estimates were made with trueerror, with the random "
            f"seed {rows.seed}."
        )


def is_unsound(estimate: Estimate) -> bool:
    return any(caution.code == "unsound" for caution in estimate.cautions)
