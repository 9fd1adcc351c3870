"""The noise audit: the whole procedure, rerun on targets that the predictors cannot know."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import BATCH_CELLS, Floats, Ints, blocks
from trueerror.data.sample import Sample
from trueerror.data.settings import Options, require_count
from trueerror.display.progress import track
from trueerror.methods.defaults import inner_method
from trueerror.metrics.catalogue import metrics_for
from trueerror.models.least_squares import LeastSquares
from trueerror.models.linear_engine import final_problem
from trueerror.models.linear_fit import Problem
from trueerror.models.parallel import run_all
from trueerror.models.protocol import Engine, Model, attempt
from trueerror.results.audit import Audit
from trueerror.selection.engines import SelectionEngine, many_targets
from trueerror.selection.searches import critical_values
from trueerror.selection.submodels import Layout
from trueerror.selection.terms import Selecting
from trueerror.splits import shuffles as shuffling
from trueerror.studies.setup import data_cautions, engine_for, provenance_of, source_of

Statistics = dict[str, Any]
_SIGNIFICANT = 0.05


def audit(
    model: Any, data: Any, target: Any = None, *, shuffles: int = 200, **options: Unpack[Options]
) -> Audit:
    """What the procedure finds when the target is shuffled, beside what it finds in the data."""
    require_count("shuffles", shuffles, least=1, most=limits.RESAMPLES)
    engine = engine_for(model, source_of(data, target, options))
    sample, problem = engine.sample, getattr(engine, "problem", None)
    linear = isinstance(engine.model, Selecting) or (
        problem is not None and not problem.objective.ridge and final_problem(engine) is not None
    )
    real = _statistics((engine.model, sample, linear), (np.arange(len(sample)), "all rows"))
    found = list(_shuffled_statistics(engine, linear, shuffles))
    noise = {name: np.hstack([each[name] for each in found]) for name in real}
    judge = "f_pvalue" if linear else next(iter(real))
    # Lower is better for both; the margin keeps rounding from breaking a tie.
    as_good = int((noise[judge] <= real[judge] * (1 + 1e-7)).sum())
    return Audit(
        model=repr(engine.model),
        p_value=(1 + as_good) / (1 + shuffles),
        real={name: np.asarray(value).item() for name, value in real.items()},
        shuffled=noise,
        judged_by=judge,
        scheme=shuffling.scheme(sample),
        cautions=tuple(data_cautions(engine)),
        provenance=provenance_of(sample),
    )


def _shuffled_statistics(engine: Engine, linear: bool, count: int) -> Iterator[Statistics]:
    sample, random = engine.sample, engine.sample.settings.random("shuffles")
    shared = (engine.model, sample, linear)
    at_once = (
        linear and isinstance(engine, LeastSquares | SelectionEngine) and sample.weights is None
    )
    problem: Any = getattr(engine, "problem", None)
    if not (at_once and problem.objective.is_least_squares and problem.design.intercept):
        tasks = (
            (shuffling.shuffles(sample, 1, random)[0], f"shuffle {k + 1:,}") for k in range(count)
        )
        yield from run_all(_statistics, shared, tasks, count, sample.settings)
        return
    layout = Layout(problem.design)
    batches = list(blocks(count, problem.centred.width**2 + len(sample), BATCH_CELLS // 2, least=8))
    for batch in track(batches, len(batches), "Shuffling", sample.settings.progress):
        orders = shuffling.shuffles(sample, batch.stop - batch.start, random)
        models = many_targets(problem, layout, problem.centred.y[orders])
        every = np.ones((len(orders), len(layout.widths)), dtype=bool)
        included = (
            engine.search.chosen(models)
            if isinstance(engine, SelectionEngine)
            else every & models.full.included
        )
        fits, sound = models.keeping(included), models.sound
        variances = fits.swept * (fits.deviance / (len(sample) - fits.rank))[:, None]
        found = _summary(len(sample), fits.rank, fits.deviance, models.null_deviance, True)
        found |= {
            "terms": included.sum(axis=1),
            "significant": _significant(
                fits.coefficients[:, 1:], variances[:, 1:], len(sample) - fits.rank
            ),
        }
        yield {name: values[sound] for name, values in found.items()}
        for k in np.flatnonzero(~sound):
            yield _statistics(shared, (orders[k], f"shuffle {batch.start + k + 1:,}"))


def _statistics(shared: tuple[Model, Sample, bool], task: tuple[Ints, str]) -> Statistics:
    (model, sample, linear), (order, name) = shared, task

    def compute() -> Statistics:
        engine = model.engine(shuffling.shuffled(sample, order))
        if linear and (problem := final_problem(engine)) is not None:
            return _of_problem(problem)
        # A flexible model fits noise as well as anything, so only unseen rows can tell.
        metric, method = metrics_for(engine.sample.target, [])[0], inner_method([engine])
        return {f"held-out {metric.label}": method.run(engine, [metric]).finding(metric).value}

    return attempt(compute, name)


def _of_problem(problem: Problem) -> Statistics:
    sample, objective, basis = problem.sample, problem.objective, problem.basis
    family, rank, rows = objective.family, np.array([basis.width]), len(sample)
    null = Problem(objective, replace(sample, x=replace(sample.x, intercept=True, terms=())))
    deviance, total = (
        np.array([family.deviance(sample.y, objective.link.mean(p.eta), sample.mass)])
        for p in (problem, null)
    )
    found = _summary(rows, rank, deviance, total, family.has_dispersion)
    if not objective.is_least_squares:
        found = {"deviance_explained": found.pop("r2"), **found}
    back, free = (
        np.eye(basis.width) if basis.back is None else basis.back,
        int(problem.design.intercept),
    )
    variances = np.square(back @ problem.whitener).sum(axis=1) * (
        deviance / (rows - rank) if family.has_dispersion else 1
    )
    spare = rows - rank if family.has_dispersion else np.array([np.inf])
    significant = _significant(
        (back @ problem.solution[0])[None, free:], variances[None, free:], spare
    )
    return found | {"terms": np.array([len(problem.design.terms)]), "significant": significant}


def _summary(
    rows: int, rank: Ints, deviance: Floats, total: Floats, has_dispersion: bool
) -> Statistics:
    """R² and the overall test: F, or the likelihood ratio where the variance is known."""
    from scipy.special import chdtrc, fdtrc

    gain, used = np.maximum(total - deviance, 0), np.maximum(rank - 1, 1)
    ratio = gain / used / np.maximum(deviance / np.maximum(rows - rank, 1), 1e-300)
    p_values = (
        fdtrc(used, np.maximum(rows - rank, 1), ratio) if has_dispersion else chdtrc(used, gain)
    )
    return {"r2": 1 - deviance / total, "f_pvalue": np.where(rank > 1, p_values, 1.0)}


def _significant(coefficients: Floats, variances: Floats, spare: Any) -> Ints:
    least = critical_values(_SIGNIFICANT, np.ones((1, 1)), spare[:, None])
    return ((coefficients**2 > least * variances) & (variances > 0)).sum(axis=1)
