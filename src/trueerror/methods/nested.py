"""The nested cross-validation interval of Bates, Hastie and Tibshirani, in mlr3inferr's form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats, totals
from trueerror.data.sample import Sample
from trueerror.data.settings import require_count
from trueerror.display.progress import track
from trueerror.errors import InputError
from trueerror.inference.held_out import HeldOut, MetricResult
from trueerror.inference.intervals import quantile
from trueerror.methods.method import Method, MethodResult, require_no_time
from trueerror.methods.validation import CrossValidation
from trueerror.metrics.metric import MeanLoss, Metric
from trueerror.models.base import Engine
from trueerror.splits.draws import shuffled_folds, unit_name
from trueerror.splits.plans import FoldPairs


@dataclass(frozen=True)
class NestedInterval(Method):
    """Measures how far cross-validation misses, by cross-validating it. It makes
    repeats × folds × (folds + 1) / 2 fits, since one fit serves both orders of a pair of folds."""

    folds: int = 10
    repeats: int = 25

    def __post_init__(self) -> None:
        require_count("folds", self.folds, least=3, most=100)
        require_count("repeats", self.repeats, least=1, most=limits.REPEATS)

    def label(self, sample: Sample) -> str:
        return "nested cross-validation"

    def run(self, engine: Engine, metrics: Sequence[Metric]) -> MethodResult:
        sample = engine.sample
        require_no_time(sample, "nested cross-validation")
        if sample.units < 2 * self.folds:
            raise InputError(
                f"Too few {unit_name(sample)}s for nested cross-validation: each of "
                f"{self.folds} folds needs two."
            )
        outcome = MethodResult(self.label(sample))
        plain = [mean for m in metrics if (mean := m.as_mean()) and not m.relative]
        outcome.refusals = {
            m.name: "it needs a mean of per-row losses" for m in metrics if m not in plain
        }
        if not plain:
            return outcome
        moments = []
        for repeat in track(range(self.repeats), self.repeats, "Nesting", sample.settings.progress):
            folds = shuffled_folds(sample, self.folds, repeat)
            outer, inner = (
                CrossValidation().held_out(engine, plan, outcome.log)
                for plan in (folds, FoldPairs(folds))
            )
            outcome.held_out.append(outer)
            moments.append([_moments(metric, sample, outer, inner) for metric in plain])
        for metric, means in zip(plain, np.mean(moments, axis=0), strict=True):
            outcome.record(metric, self._finding(metric, sample, *means))
        return outcome

    def _finding(
        self,
        metric: MeanLoss,
        sample: Sample,
        outer: float,
        inner: float,
        naive: float,
        excess: float,
    ) -> MetricResult:
        folds = self.folds
        error = np.sqrt(np.clip((folds - 1) / folds * excess, naive, folds * naive))
        centre = inner - (1 + (folds - 2) / folds) * (inner - outer)
        half_width = quantile(np.inf, sample.settings.level) * error
        value, *ends = metric.value_of(centre + half_width * np.array([0, -1, 1])).tolist()
        return MetricResult(value, (min(ends), max(ends)))


def _moments(metric: MeanLoss, sample: Sample, outer: HeldOut, inner: HeldOut) -> Floats:
    """For one partition: the mean outer and inner losses, the naive variance of the inner mean,
    and the mean squared gap between the two beyond what a fold's own noise explains."""
    pairs, folds, weights = inner.plan, outer.plan.split, sample.weights
    assert isinstance(pairs, FoldPairs)
    units = sample.unit_codes
    unit_folds = np.zeros(sample.units, dtype=np.intp)
    unit_folds[units] = folds
    outer_losses, inner_losses = (metric.losses(h.actual, h.predictions) for h in (outer, inner))
    fold_weights, inner_weights, sizes = (
        totals(folds, weights),
        weights[pairs.rows],
        np.bincount(unit_folds),
    )
    outer_means = totals(folds, weights * outer_losses) / fold_weights
    inner_means = totals(pairs.other, inner_weights * inner_losses) / totals(
        pairs.other, inner_weights
    )
    influence = totals(units, weights * (outer_losses - outer_means[folds]) / fold_weights[folds])
    noise = totals(unit_folds, influence**2) * sizes / (sizes - 1)
    inner_mean = np.average(inner_losses, weights=inner_weights)
    inner_influence = inner_weights * (inner_losses - inner_mean) / weights.sum()
    if sample.groups is not None:
        inner_influence = totals(pairs.other * sample.units + units[pairs.rows], inner_influence)
    naive = inner_influence @ inner_influence / (len(sizes) - 1)
    gap = np.mean((inner_means - outer_means) ** 2 - noise)
    return np.array([np.average(outer_losses, weights=weights), inner_mean, naive, gap])
