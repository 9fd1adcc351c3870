"""One data set of a world: the truth, and what each method says of it."""

import numpy as np
from scipy import stats

import trueerror as te
from trueerror.checks.losses import loss_cautions
from trueerror.methods.defaults import headline_method, run_headline
from trueerror.metrics.choice import metrics_for
from trueerror.studies.setup import engine_for, source_of

NESTED_DATASETS = 200
OTHER_DATASETS = 500


def trial(world, number, rivals=True):
    """For each metric, the truth and each method's value with its interval's ends."""
    key = [*world.name.encode(), world.rows, number]
    data = world.draw(np.random.default_rng(key))

    def engine_at(effort):
        options = {**world.options, "seed": number, "effort": effort}
        return engine_for(world.model(), source_of(data, "y", options, world.metrics))

    # One engine serves all metrics, so that each fit is made once.
    engine = engine_at("standard")
    truths, metrics = (
        world.truths(engine.fitted, data),
        metrics_for(engine.sample, list(world.metrics)),
    )
    found = {}
    for metric in metrics:
        outcome = run_headline(headline_method(engine, metric)[0], engine, [metric])
        cautioned = bool(loss_cautions(engine.sample, metric, outcome))
        found[metric.name] = {
            "truth": truths[metric.name],
            "default": said(outcome, metric),
            "cautioned": cautioned,
        }
    first, own = metrics[0], found[metrics[0].name]
    if not rivals:
        return found
    if world.refitted:
        quick = engine_at("quick")
        own["other"] = said(headline_method(quick, first)[0].run(quick, [first]), first)
    if world.memory:
        return found
    own |= textbook_intervals(te.CrossValidation().run(engine, [first]), first, engine.sample)
    if not world.refitted and not world.selects and number < OTHER_DATASETS:
        own["other"] = said(te.CrossValidation(repeats=5).run(engine, [first]), first)
    if (
        engine.fast
        and number < NESTED_DATASETS
        and world.rows * world.predictors**2 < 1e6
        and world.rows < 2000
        and engine.sample.units >= 20
    ):
        own["nested"] = said(te.NestedInterval().run(engine, [first]), first)
    return found


def said(outcome, metric):
    finding = outcome.finding(metric)
    return [finding.value, *(finding.interval or (np.nan, np.nan))]


def textbook_intervals(outcome, metric, sample):
    """The naive interval and Nadeau and Bengio's corrected t, from one 10-fold run."""
    finding, folds = outcome.finding(metric), outcome.held_out[0].plan.split
    shares = finding.pointwise.influence[0]
    fold_means = (
        np.bincount(folds, shares) * sample.weights.sum() / np.bincount(folds, sample.weights)
    )
    reaches = {
        "naive": stats.norm.ppf(0.975) * shares.std(ddof=1) * len(shares) ** 0.5,
        "corrected": stats.t.ppf(0.975, 9) * fold_means.std(ddof=1) * (1 / 10 + 1 / 9) ** 0.5,
    }
    return {
        name: [finding.value, finding.value - reach, finding.value + reach]
        for name, reach in reaches.items()
    }
