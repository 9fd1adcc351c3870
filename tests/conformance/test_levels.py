"""A factor of many levels is eliminated, and must give what refitting dense dummies gives."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import trueerror as te
from tests.conformance.test_refitting import FAMILIES, SAMPLING, plans
from tests.tables import sample_of, table
from trueerror.data.formulas import design
from trueerror.models.base import Engine, FitLog
from trueerror.splits import draws


@contextmanager
def sparse(wanted):
    """Lets a small table stand for a large one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(design, "_MANY_LEVELS", 7 if wanted else 10**6)
        patch.setattr(design, "_MANY_CELLS", 0)
        yield


def with_levels(rows=70, seed=0):
    """`even` has full levels. `thin` has some of one or two rows, its reference among them."""
    random = np.random.default_rng(seed)
    thin = [*np.resize(list("cdefghij"), rows - 5), "a", "b", "b", "y", "z"]
    even = np.resize(list("abcdefghij"), rows)
    return table(rows, seed).assign(even=random.permutation(even), thin=random.permutation(thin))


def predictions(engine):
    log = FitLog()
    found = [engine.held_out(plan, log).scores for plan in plans(engine.sample)]
    for plan in draws.resamples(engine.sample, 5 * (engine.sample.times is None)):
        found.append(engine.resampled(plan, log)[0].scores.ravel())
    return np.concatenate([*found, engine.training.scores]), log


def assert_equals_dense(model, data, **options):
    sample = sample_of(model, data, **options)
    with sparse(True):
        engine = model.engine(sample)
        assert engine.problem.design.matrix.dummies
        found, log = predictions(engine)
    with sparse(False):
        wanted, wanted_facts = predictions(Engine(model, sample))
    np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-7 * sample.y.std())
    assert log == wanted_facts
    return type(engine).__name__


@pytest.mark.parametrize("sampling", ["weights", "groups", "time"])
@pytest.mark.parametrize(
    ("terms", "ridge"),
    [
        ("thin", 0),
        ("x + thin + far + offset(z)", 0),
        ("0 + thin + x", 0),
        ("x + rare + even + once", 0),
        ("x + even + thin", 0),
        ("x + thin + far + flat", 5),
        ("x + rare + thin", 0.01),
        ("even + thin", 5),
    ],
)
def test_least_squares(terms, ridge, sampling):
    model = te.linear(f"y ~ {terms}", ridge=ridge)
    assert assert_equals_dense(model, with_levels(), **SAMPLING[sampling]) == "AbsorbedFactorEngine"


@pytest.mark.parametrize(("terms", "ridge"), [("x + even", 0), ("x + thin", 2)])
@pytest.mark.parametrize("family", FAMILIES)
def test_glm(family, terms, ridge):
    target, arguments = FAMILIES[family]
    model = te.linear(f"{target} ~ {terms}", ridge=ridge, **arguments)
    data = with_levels(300)
    assert (
        assert_equals_dense(model, data, group="unit", weights="trials") == "AbsorbedFactorEngine"
    )


def test_separated_levels_and_the_reference_among_them():
    model = te.linear("event ~ x + even", "binomial")
    data = with_levels(300)
    data["event"] = data.event.mask(data.even == "a", 0).mask(data.even == "d", 1)
    assert assert_equals_dense(model, data, group="unit") == "LinearEngine"


def test_a_column_that_the_levels_fix_is_redundant():
    data = with_levels().assign(size=lambda d: d.thin.map(ord))
    assert assert_equals_dense(te.linear("y ~ thin + size + x"), data) == "LeastSquares"


@pytest.mark.parametrize(
    "model",
    [
        te.linear("y ~ x + thin"),
        te.linear("y ~ 0 + thin + x"),
        te.linear("y ~ x + thin", ridge=3),
        te.linear("count ~ x + even", "poisson"),
        te.stepwise("y ~ x + z + even"),
        te.stepwise(te.linear("count ~ x + z + even", "poisson")),
    ],
    ids=repr,
)
def test_intervals_criteria_and_audits(model):
    def figures():
        method = te.CrossValidation(repeats=2)
        found = te.estimate(model, with_levels(120), method=method, weights="w")
        criteria = te.criteria(model, with_levels(120), weights="trials").to_dict()
        numbers = [value for value in criteria.values() if isinstance(value, int | float)]
        if "ridge" not in repr(model):  # whose audit takes the method that its engine can afford
            noise = te.audit(model, with_levels(120), shuffles=3).shuffled
            numbers += np.ravel(list(noise.values())).tolist()
        return [found.value, found.low, found.high, *numbers]

    with sparse(False):
        wanted = figures()
    with sparse(True):
        assert figures() == pytest.approx(wanted, rel=1e-6)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(60, 200))
def test_leave_one_out_and_coefficients_equal_statsmodels(seed, levels):
    codes = np.random.default_rng(seed).permutation(2400) % levels
    data = table(2400, seed).assign(many=pd.Series(codes).map("L{:03}".format))
    theirs, ours = smf.ols("y ~ many + x", data).fit(), te.fit("y ~ many + x", data)
    model = te.linear("y ~ many + x")
    assert model.engine(sample_of(model, data)).problem.design.matrix.dummies
    assert list(ours.coefficients.values()) == pytest.approx(theirs.params.tolist(), abs=1e-9)
    press = np.mean(theirs.get_influence().resid_press ** 2)
    assert te.estimate("y ~ many + x", data).value == pytest.approx(press, rel=1e-10)
    assert ours.predict(data.assign(many="new")).mean() == pytest.approx(data.y.mean())


def test_a_ridge_keeps_leave_one_out_while_it_is_affordable():
    model = te.linear("y ~ x + C(many)", ridge=3)
    assert (
        te.estimate(model, table(1200).assign(many=np.arange(1200) % 300)).method == "leave-one-out"
    )
    assert (
        te.estimate(model, table(9000).assign(many=np.arange(9000) % 3000)).method == "5 × 10-fold"
    )
