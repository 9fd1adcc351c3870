"""The noise audit: the whole procedure, rerun on targets that the predictors cannot know."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import BATCH_CELLS, Ints, blocks
from trueerror.data.sample import Sample
from trueerror.data.settings import Options, require_count
from trueerror.display.progress import track
from trueerror.errors import Caution
from trueerror.execution.workers import run_all
from trueerror.methods.defaults import inner_method
from trueerror.metrics.choice import metrics_for
from trueerror.models.base import Engine, Model, attempt
from trueerror.results.audit import Audit
from trueerror.selection.terms.audits import batched_shuffles, regression_measure
from trueerror.selection.terms.regression_tests import Statistics
from trueerror.splits import shuffles as shuffling
from trueerror.splits.reach import refuse_own_lags
from trueerror.studies.road import checked_engine
from trueerror.studies.setup import data_cautions, source_of

_UNDERFLOW = 1e-300


def audit(
    model: Any, data: Any, target: Any = None, *, shuffles: int = 200, **options: Unpack[Options]
) -> Audit:
    """What the procedure finds when the target is shuffled, beside what it finds in the data."""
    require_count("shuffles", shuffles, least=1, most=limits.RESAMPLES)
    engine, checks, provenance = checked_engine(model, [], source_of(data, target, options))
    refuse_own_lags(
        engine.sample, "An audit moves the target in time, and would part it from them."
    )
    sample, rerun = engine.sample, _rerun_of(engine)
    real = rerun.statistics((np.arange(len(sample)), "all rows"))
    found = list(_on_noise(engine, rerun, shuffles))
    noise = {name: np.hstack([each[name] for each in found]) for name in real}
    judge = "f_pvalue" if "f_pvalue" in real else next(iter(real))
    return Audit(
        model=repr(engine.model),
        p_value=(1 + _as_good(real, noise, judge)) / (1 + shuffles),
        real={name: np.asarray(value).item() for name, value in real.items()},
        shuffled=noise,
        judged_by=judge,
        scheme=shuffling.scheme(sample),
        cautions=(*checks, *data_cautions(engine), *_blind_spots(sample)),
        provenance=provenance(sample, None),
    )


@dataclass(frozen=True)
class _Rerun:
    """`measure` runs the whole procedure on a sample."""

    sample: Sample
    measure: Callable[[Sample], Statistics]

    def statistics(self, task: tuple[Ints, str]) -> Statistics:
        order, name = task
        return attempt(lambda: self.measure(shuffling.shuffled(self.sample, order)), name)


def _rerun_of(engine: Engine) -> _Rerun:
    if (regression := regression_measure(engine)) is not None:
        return _Rerun(*regression)
    return _Rerun(engine.sample, partial(_held_out_error, engine.model))


def _held_out_error(model: Model, sample: Sample) -> Statistics:
    """A flexible model fits noise as well as anything, so only unseen rows can tell."""
    engine, metric = model.engine(sample), metrics_for(sample)[0]
    name, value = f"held-out {metric.label}", inner_method([engine], metric).value(engine, metric)
    return {f"1 − {name}": 1 - value} if metric.direction == "max" else {name: value}


def _on_noise(engine: Engine, rerun: _Rerun, count: int) -> Iterator[Statistics]:
    sample, random = engine.sample, engine.sample.settings.random("shuffles")
    if (batched := batched_shuffles(engine)) is None:
        tasks = (
            (shuffling.shuffles(sample, 1, random)[0], f"shuffle {k + 1:,}") for k in range(count)
        )
        yield from run_all(_Rerun.statistics, rerun, tasks, count, *sample.settings.workers)
        return
    batches = list(blocks(count, batched.cells, BATCH_CELLS // 2, least=8))
    for batch in track(batches, len(batches), "Shuffling", sample.settings.progress):
        orders = shuffling.shuffles(sample, batch.stop - batch.start, random)
        found, left = batched.statistics(orders)
        yield found
        for k in left:
            yield rerun.statistics((orders[k], f"shuffle {batch.start + k + 1:,}"))


def _as_good(real: Statistics, noise: Statistics, judge: str) -> int:
    """Lower is better. The margin keeps rounding from breaking a tie."""
    as_good = noise[judge] <= real[judge] * (1 + 1e-7)
    if judge == "f_pvalue" and real[judge] < _UNDERFLOW:
        explained = "r2" if "r2" in real else "deviance_explained"
        as_good = (noise[judge] < _UNDERFLOW) & (noise[explained] >= real[explained] - 1e-9)
    return int(as_good.sum())


def _blind_spots(sample: Sample) -> list[Caution]:
    if not shuffling.keeps_group_means(sample):
        return []
    message = (
        "Most groups keep their own targets in every shuffle, so the audit tests only what varies "
        "within a group. A real difference between groups counts as noise here."
    )
    return [Caution("groups_not_exchanged", message, "To test that, audit one row a group.")]
