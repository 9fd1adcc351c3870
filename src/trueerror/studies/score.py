"""Scores predictions that were made elsewhere."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from trueerror.checks.losses import loss_cautions
from trueerror.data.follow_up import FollowUp
from trueerror.data.settings import Options
from trueerror.errors import Caution, InputError
from trueerror.inference.baselines import baseline_for
from trueerror.inference.held_out import HeldOut, MetricResult
from trueerror.inference.intervals import with_interval
from trueerror.inference.paired import fixed_difference
from trueerror.inference.scoring import score_held_out
from trueerror.inference.variance import fixed_variance
from trueerror.methods.method import MethodResult
from trueerror.metrics.catalogue import AUC
from trueerror.metrics.choice import UNSHOWN, MetricLike, find_metric, metrics_for, usual_metrics
from trueerror.metrics.metric import Metric
from trueerror.models.base import Engine, FitLog
from trueerror.models.baseline import Mean
from trueerror.results.criteria import Criteria
from trueerror.results.estimate import Estimate
from trueerror.results.result import Provenance
from trueerror.results.scores import Difference, Scores
from trueerror.splits.plans import Everything, Plan
from trueerror.studies import clinical
from trueerror.studies.diagnostics import diagnostics
from trueerror.studies.misses import usual_miss, worst_rows
from trueerror.studies.predictions import Given, as_series, named_columns, read_predictions
from trueerror.studies.scope import scope_of
from trueerror.studies.setup import as_list, distinct, source_of, with_predictions
from trueerror.studies.subgroups import levels_of, subgroups

_MORE = {"number": ["mae"], "probability": ["error_rate"]}


def score(
    actual: Any,
    predicted: Any,
    *,
    metrics: MetricLike | Sequence[MetricLike] | None = None,
    kind: str | None = None,
    family: str = "gaussian",
    by: Any = None,
    **options: Unpack[Options],
) -> Scores:
    """Every metric of these predictions with its interval, beside the baseline's.

    `predicted` is a vector; a mapping or table of several, each compared with the first; or one
    column of probabilities for each class. `kind` overrides what they are taken for: "number",
    "probability", "score" or "label". `family` chooses the deviance. `group`, `time`, `weights`
    and `by` are arrays.
    """
    wanted = [find_metric(metric) for metric in as_list(metrics)]
    follow_up, columns = FollowUp.of(actual), named_columns(predicted)
    if follow_up is not None and follow_up.columns:
        raise InputError("Here there is no table: pass the arrays, te.censored(d.time, d.event).")
    values = as_series(actual if follow_up is None else follow_up.time, "actual column")
    name = getattr(values, "name", None)
    name = "actual" if name in (None, "") else str(name)
    # The first row labels stand for all, so that another order is refused.
    vectors = (values, *columns.values(), by, *options.values())
    labelled = (v for v in vectors if isinstance(v, pd.Series) and len(v) == len(values))
    index = next((vector.index for vector in labelled), None)
    source = source_of(
        pd.DataFrame({name: values}, index, copy=False), follow_up or name, options, wanted
    )
    for label, column in columns.items():
        source.table.vector(column, f"column {label!r}")
    given = read_predictions(source, columns, wanted, kind, family)
    reason = "This holds if the model was fitted and chosen without these rows."
    scoring = Scoring(given, Everything(len(given.sample)), wanted)
    report, first, main = scoring.report(reason), scoring.metrics[0], scoring.outcomes[0]
    # These tell of single rows, which a seal's report must not.
    levels = None if by is None else levels_of(source.table, by)
    sections = (
        usual_miss(first, main.held_out),
        subgroups(levels, first, main.finding(first), main.held_out),
        clinical.follow_up(given.sample),
        *report.sections,
        worst_rows(first, main.held_out[0]),
    )
    return replace(
        report, headline=with_predictions(report.headline, main.held_out), sections=sections
    )


@dataclass(frozen=True, eq=False)
class Scoring:
    """Predictions for the rows that `plan` tests. Its training rows give the baseline."""

    given: Given
    plan: Plan
    wanted: Sequence[Metric]
    looks: int = 1  # how many such intervals must hold at once
    baseline: Engine | None = None  # where it is more than a mean

    @cached_property
    def metrics(self) -> list[Metric]:
        sample, sets = self.given.sample, self.given.predictions.values()
        if any(metric.scaled for metric in self.wanted):
            raise InputError("The MASE needs each forecast's origin. Use 'mae', or te.Forward.")
        if sample.response.censored:
            return metrics_for(sample, self.wanted)
        if sample.output == "score" and any(each.own_labels is None for each in sets):
            if any(metric.needs != "score" for metric in self.wanted):
                raise InputError("Predictions outside 0 to 1 give an order alone: use 'auc'.")
            return metrics_for(sample, self.wanted or [AUC])
        is_share = sample.output == "probability" and not sample.response.classes
        more = [] if is_share else _MORE.get(sample.output, [])
        return metrics_for(sample, self.wanted or [*usual_metrics(sample), *more])

    def _result(self, metric: Metric, held_out: HeldOut) -> MetricResult:
        sample, result = self.given.sample, score_held_out(metric, [held_out])
        if result.pointwise is None or not np.isfinite(result.value):
            return result
        level = 1 - (1 - sample.settings.level) / self.looks
        variance = fixed_variance(metric, sample, result.pointwise)
        return with_interval(result, metric, variance, level)

    @cached_property
    def outcomes(self) -> list[MethodResult]:
        sample, outcomes = self.given.sample, []
        baseline = self.baseline or Mean().engine(sample)
        of_baseline = cache(partial(baseline.held_out, self.plan, FitLog()))
        for name, predictions in self.given.predictions.items():
            held_out = HeldOut(sample, self.plan, predictions, of_baseline)
            outcome = MethodResult(name, held_out=[held_out])
            for metric in self.metrics:
                outcome.record(metric, self._result(metric, held_out))
            outcomes.append(outcome)
        return outcomes

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same predictions of the same targets."""
        sample, digest = self.given.sample, hashlib.sha256()
        rows = self.plan.tested(slice(None))
        # Ledgers hold these, so the layout is fixed: any labels are the scores' last column.
        packed = (
            p.scores if p.own_labels is None else np.column_stack([p.scores, p.own_labels])
            for p in self.given.predictions.values()
        )
        for values in (sample.response.keys[rows], *packed):
            digest.update(np.ascontiguousarray(values + 0.0, "<f8").data)  # -0.0 + 0.0 is 0.0
        if len(self.plan.rows) < sample.source.table.length:
            digest.update(sample.ids[rows].astype("<i8").data)
        return digest.hexdigest()[:16]

    def report(self, reason: str, *more: Caution) -> Scores:
        sample, first, main = self.given.sample, self.metrics[0], self.outcomes[0]
        own = (*more, *sample.cautions, *loss_cautions(sample, first, main))
        headline = self._estimate(main, first, *own, *self._reversed(main, self.metrics))
        estimates = [
            self._estimate(outcome, metric, *self._reversed(outcome, [metric]))
            for outcome in self.outcomes
            for metric in self.metrics
            if metric.name in outcome.findings
        ]
        refusals = [
            f"There is no {metric.label} of {outcome.label}: {outcome.refusals[metric.name]}."
            for outcome in self.outcomes
            for metric in self.metrics
            if metric.name in outcome.refusals
        ]
        baselines = self._baselines()
        return Scores(
            model=main.label,
            headline=headline,
            baseline=baselines.get(first.name),
            baselines=baselines,
            unshown=() if self.wanted else UNSHOWN,
            estimates=tuple(estimates),
            differences=tuple(self._differences()),
            auc_variances=self._auc_variances(),
            criteria=Criteria(len(self.plan.rows)),
            reason=reason,
            metric_label=first.label,
            event=None if sample.output == "label" else sample.response.event,
            notes=(*self.given.notes, *self._cut(), *self._many(), *refusals),
            cautions=distinct([*headline.cautions, *(c for e in estimates for c in e.cautions)]),
            sections=(diagnostics(first, main.held_out[0]), clinical.usefulness(main.held_out[0])),
            provenance=Provenance(
                sample.settings.seed,
                sample.source.length,
                len(self.plan.rows),
                self.fingerprint,
                scope=scope_of(sample),
            ),
        )

    def _estimate(self, outcome: MethodResult, metric: Metric, *more: Caution) -> Estimate:
        finding, level = outcome.finding(metric), self.given.sample.settings.level
        low, high = map(float, finding.interval) if finding.interval else (None, None)
        cautions = distinct([*more, *finding.cautions])
        return Estimate(
            float(finding.value),
            low,
            high,
            metric.name,
            outcome.label,
            cautions,
            level,
            metric.heading,
        )

    def _reversed(self, outcome: MethodResult, metrics: Sequence[Metric]) -> list[Caution]:
        for metric in metrics:
            found = outcome.findings.get(metric.name)
            if not metric.pairwise or found is None or metric.chance is None:
                continue
            if (found.interval or (0, found.value))[1] < metric.chance:
                message = f"{outcome.label} ranks the rows backwards, and was scored as it stands."
                remedy = "Check which class it predicts, and set positive."
                if self.given.sample.response.censored:
                    remedy = "Pass a risk, not a chance of survival or a time."
                return [Caution("reversed", message, remedy)]
        return []

    def _baselines(self) -> dict[str, float]:
        found = {m.name: baseline_for(m, self.outcomes[0].held_out) for m in self.metrics}
        return {name: each.value for name, each in found.items() if each is not None}

    def _differences(self) -> list[Difference]:
        (main, *others), sample = self.outcomes, self.given.sample
        return [
            fixed_difference(
                metric, sample, {o.label: o.finding(metric) for o in (main, other)}, len(others)
            )
            for metric in self.metrics
            for other in others
            if metric.direction and metric.name in main.findings and metric.name in other.findings
        ]

    def _auc_variances(self) -> dict[str, float]:
        return {
            outcome.label: fixed_variance(AUC, self.given.sample, found.pointwise).variance
            for outcome in self.outcomes
            if (found := outcome.findings.get(AUC.name)) and found.pointwise
        }

    def _cut(self) -> list[str]:
        unlabelled = any(each.own_labels is None for each in self.given.predictions.values())
        if unlabelled and any(metric.needs == "label" for metric in self.metrics):
            return ["A probability above 0.5 counts as predicting the event."]
        return []

    def _many(self) -> list[str]:
        count = len(self.outcomes) - 1
        notes = [
            "The headline is of the first predictions. The score of whichever looks best flatters.",
            f"The paired intervals and p-values allow for {count} comparisons.",
        ]
        return notes[:count]
