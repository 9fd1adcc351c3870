"""One sample of a population: the truth, and what each interval says of it."""

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor

import trueerror as te
from benchmarks.intervals.trials import said, textbook_intervals
from trueerror.methods.defaults import headline_method, run_headline
from trueerror.metrics.choice import metrics_for
from trueerror.studies.setup import engine_for, source_of

SIZES = (100, 500, 2000)
SAMPLES = {"least squares": 200, "GLM": 60, "stepwise": 60, "boosted trees": 30}
NESTED_SAMPLES = 20


def model_of(name, population):
    classes = population.kind == "classes"
    if name == "boosted trees":
        learner = LGBMClassifier if classes else LGBMRegressor
        return learner(n_estimators=15, learning_rate=0.2, num_leaves=6, n_jobs=1, verbose=-1)
    if name == "GLM":
        return te.linear("y ~ .", "binomial" if classes else "poisson")
    return te.stepwise("y ~ .") if name == "stepwise" else "y ~ ."


def cases(populations):
    """Poisson's log link serves any target that is never negative. Classes are taken for 0 and 1 by
    least squares, so they get only the other two models."""
    for population in populations:
        names = list(SAMPLES)
        if population.kind == "classes":
            names = ["GLM", "boosted trees"]
        elif population.table.y.min() < 0:
            names.remove("GLM")
        yield from ((population, name, rows) for name in names for rows in SIZES)


def trial(population, name, rows, number, rivals=True):
    """By the default metric: the MSE, or the Brier score. None if the sample is refused."""
    data = population.draw(np.random.default_rng([*population.name.encode(), rows, number]), rows)
    options = {"seed": number, "group": "group" if population.group else False}
    options["effort"] = "quick" if name == "boosted trees" else "standard"
    target = "y" if name == "boosted trees" else None
    try:
        engine = engine_for(model_of(name, population), source_of(data, target, options))
        metric = metrics_for(engine.sample, [])[0]
        outcome = run_headline(headline_method(engine, metric)[0], engine, [metric])
    except te.InputError:  # such as a sample with no event
        return None
    errors = population.table.y.to_numpy() - engine.fitted.predict(population.table)
    found = {"truth": float(np.mean(errors**2)), "default": said(outcome, metric)}
    if rivals:
        folds = te.CrossValidation(min(10, engine.sample.units)).run(engine, [metric])
        found |= textbook_intervals(folds, metric, engine.sample)
    if rivals and name == "least squares" and number < NESTED_SAMPLES and engine.sample.units >= 20:
        found["nested"] = said(te.NestedInterval(repeats=10).run(engine, [metric]), metric)
    return found
