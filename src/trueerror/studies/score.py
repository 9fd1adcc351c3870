"""Scores predictions that were made elsewhere."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from trueerror.checks import loss_cautions
from trueerror.data.settings import Options
from trueerror.errors import Caution, InputError
from trueerror.inference.score_intervals import difference, finding_of, spread_of
from trueerror.inference.scoring import baseline_of, score_held_out
from trueerror.methods.method import HeldOut, MethodResult
from trueerror.metrics.catalogue import MetricLike, find_metric, metrics_for
from trueerror.metrics.metric import Metric, RowMetric
from trueerror.results.criteria import Criteria
from trueerror.results.estimate import Estimate
from trueerror.results.result import Provenance
from trueerror.results.scores import Difference, Scores
from trueerror.splits.plans import Everything, Plan
from trueerror.studies.diagnostics import diagnostics
from trueerror.studies.predictions import Given, as_series, named_columns, read_predictions
from trueerror.studies.setup import as_list, distinct, source_of

_MORE = {"number": ["mae"], "probability": ["error_rate"]}


def score(
    actual: Any,
    predicted: Any,
    *,
    metrics: MetricLike | Sequence[MetricLike] | None = None,
    kind: str | None = None,
    family: str = "gaussian",
    **options: Unpack[Options],
) -> Scores:
    """Every metric of these predictions with its interval, beside the baseline's.

    `predicted` is a vector; a mapping or table of several, each compared with the first; or one
    column of probabilities for each class. `kind` overrides what they are taken for: "number",
    "probability", "score" or "label". `family` chooses the deviance. `group`, `time` and `weights`
    are arrays.
    """
    wanted = [find_metric(metric) for metric in as_list(metrics)]
    name = getattr(actual, "name", None)
    name = "actual" if name in (None, "") else str(name)
    values, columns = as_series(actual, "actual column"), named_columns(predicted)
    # The first row labels stand for all, so that another order is refused.
    vectors = (values, *columns.values(), *options.values())
    labelled = (v for v in vectors if isinstance(v, pd.Series) and len(v) == len(values))
    index = next((vector.index for vector in labelled), None)
    source = source_of(pd.DataFrame({name: values}, index, copy=False), name, options, wanted)
    for label, column in columns.items():
        source.table.vector(column, f"column {label!r}")
    given = read_predictions(source, columns, wanted, kind, family)
    reason = "This holds if the model was fitted and chosen without these rows."
    return Scoring(given, Everything(len(given.sample)), wanted).report(reason)


@dataclass(frozen=True, eq=False)
class Scoring:
    """Predictions for the rows that `plan` tests. Its training rows give the baseline."""

    given: Given
    plan: Plan
    wanted: Sequence[Metric]
    looks: int = 1  # how many such intervals must hold at once

    @cached_property
    def metrics(self) -> list[Metric]:
        target = self.given.sample.target
        unlabelled = target.output == "score" and not target.labelled
        if unlabelled and any(metric.name != "auc" for metric in self.wanted):
            raise InputError("Predictions outside 0 to 1 give an order alone, which 'auc' scores.")
        if self.wanted or unlabelled:
            return metrics_for(target, [*self.wanted] or ["auc"])
        more = _MORE.get(target.output, []) if target.output == "number" or target.classes else []
        usual = metrics_for(target, [])
        return metrics_for(target, [*usual, *(m for m in more if m not in (u.name for u in usual))])

    @cached_property
    def outcomes(self) -> list[MethodResult]:
        sample, outcomes = self.given.sample, []
        level = 1 - (1 - sample.settings.level) / self.looks
        for name, predictions in self.given.predictions.items():
            outcome = MethodResult(name, held_out=[HeldOut(self.plan, predictions)])
            for metric in self.metrics:
                outcome.record(metric, finding_of(metric, sample, outcome.held_out[0], level))
            outcomes.append(outcome)
        return outcomes

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same predictions of the same targets."""
        sample, digest = self.given.sample, hashlib.sha256()
        rows = self.plan.tested(slice(None))
        for values in (sample.y[rows], *self.given.predictions.values()):
            digest.update(np.ascontiguousarray(values + 0.0, "<f8").data)  # -0.0 + 0.0 is 0.0
        if len(self.plan.rows) < sample.source.table.length:
            digest.update(sample.ids[rows].astype("<i8").data)
        return digest.hexdigest()[:16]

    def report(self, reason: str, *more: Caution) -> Scores:
        sample, first, main = self.given.sample, self.metrics[0], self.outcomes[0]
        target, rows = sample.target, self.plan.tested(slice(None))
        own = (*more, *sample.cautions, *loss_cautions(sample, first, main))
        headline = self._estimate(main, first, *own, *self._reversed(main))
        estimates = [
            self._estimate(outcome, metric, *self._reversed(outcome) * (metric.name == "auc"))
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
        baselines, table = self._baselines(), sample.source.table
        return Scores(
            model=main.label,
            headline=headline,
            baseline=baselines.get(first.name),
            baselines=baselines,
            estimates=tuple(estimates),
            differences=tuple(self._differences()),
            auc_variances=self._auc_variances(),
            criteria=Criteria(len(self.plan.rows)),
            reason=reason,
            metric_label=first.label,
            event=None if target.output == "label" else target.event,
            notes=(*self.given.notes, *self._cut(), *self._many(), *refusals),
            cautions=distinct([*headline.cautions, *(c for e in estimates for c in e.cautions)]),
            diagnostics=diagnostics(
                target, sample.y[rows], main.held_out[0].predictions, sample.weights[rows]
            ),
            provenance=Provenance(
                sample.settings.seed, table.length, len(self.plan.rows), self.fingerprint
            ),
        )

    def _estimate(self, outcome: MethodResult, metric: Metric, *more: Caution) -> Estimate:
        finding, level = outcome.finding(metric), self.given.sample.settings.level
        low, high = map(float, finding.interval) if finding.interval else (None, None)
        cautions = distinct([*more, *finding.cautions])
        return Estimate(
            float(finding.value), low, high, metric.name, outcome.label, cautions, level
        )

    def _reversed(self, outcome: MethodResult) -> list[Caution]:
        found = outcome.findings.get("auc")
        if found is None or (found.interval or (0, found.value))[1] >= 0.5:
            return []
        message = f"{outcome.label} ranks the rows backwards, and was scored as it stands."
        return [Caution("reversed", message, "Check which class it predicts, and set positive.")]

    def _baselines(self) -> dict[str, float]:
        sample, found = self.given.sample, {}
        for metric in self.metrics:
            if isinstance(metric, RowMetric):
                constant = baseline_of(sample, self.outcomes[0].held_out[0])
                found[metric.name] = float(score_held_out(metric, sample, [constant]).value)
            elif (chance := getattr(metric, "chance", None)) is not None:
                found[metric.name] = chance
        return {name: value for name, value in found.items() if np.isfinite(value)}

    def _differences(self) -> list[Difference]:
        (main, *others), sample = self.outcomes, self.given.sample
        found = (
            difference(
                metric,
                sample,
                (main.label, other.label),
                (main.findings[metric.name], other.findings[metric.name]),
                sample.settings.level,
                len(others),
            )
            for metric in self.metrics
            for other in others
            if metric.name in main.findings and metric.name in other.findings
        )
        return [each for each in found if each is not None]

    def _auc_variances(self) -> dict[str, float]:
        found = {o.label: o.findings["auc"].pointwise for o in self.outcomes if "auc" in o.findings}
        return {
            name: spread_of(find_metric("auc"), self.given.sample, pointwise).variance
            for name, pointwise in found.items()
            if pointwise is not None
        }

    def _cut(self) -> list[str]:
        reads_labels = any(getattr(metric, "reads_labels", False) for metric in self.metrics)
        cut = reads_labels and not self.given.sample.target.labelled
        return ["A probability above 0.5 counts as predicting the event."] * cut

    def _many(self) -> list[str]:
        count = len(self.outcomes) - 1
        notes = [
            "The headline is of the first predictions. The score of whichever looks best flatters.",
            f"The paired intervals and p-values allow for {count} comparisons.",
        ]
        return notes[:count]
