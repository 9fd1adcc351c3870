"""Every shortcut against the engine that refits each split."""

import numpy as np
import pytest
from sklearn.model_selection import ShuffleSplit

import trueerror as te
from tests.tables import sample_of, table, wide_table
from trueerror.methods.validation import ApproximateLeaveOneOut
from trueerror.metrics.choice import metrics_for
from trueerror.models.base import Engine, FitLog
from trueerror.splits import draws
from trueerror.splits.plans import FoldPairs

DESIGNS = [
    "x + z",
    "1",
    "0 + x + z",
    "x * g",
    "x + rare",
    "0 + rare + x",
    "x * rare",
    "x:rare",
    "rare * h",
    "g * gap + x",
    "g:gap",
    "x + z + I(x - 2 * z)",
    "x + once + flat",
    "x + spike",
    "far + far^2 + x",
    "poly(x, 3) + center(z) * g",
    "poly(x, 2) * rare",
    "x + offset(log(exposure))",
]
FAMILIES = {
    "logit": ("event", {"family": "binomial"}),
    "probit": ("event", {"family": "binomial", "link": "probit"}),
    "shares": ("share", {"family": "binomial"}),
    "poisson": ("count", {"family": "poisson"}),
    "gamma": ("amount", {"family": "gamma"}),
    "inverse": ("amount", {"family": "gamma", "link": "inverse"}),
}
SAMPLING = {
    "rows": {},
    "weights": {"weights": "w"},
    "groups": {"group": "unit", "weights": "w"},
    "time": {"time": "day", "weights": "w"},
    "both": {"time": "day", "group": "unit"},
}


def plans(sample):
    if sample.times is not None:
        methods = [te.Holdout(), te.Forward(0.8), te.Forward(0.7, horizon=4, gap=2)]
    else:
        methods = [te.Holdout(), te.CrossValidation(5), te.LeaveOneOut()]
        yield FoldPairs(draws.shuffled_folds(sample, 4))
    if sample.groups is None and sample.times is None:
        methods.append(te.CrossValidation(ShuffleSplit(3, test_size=0.2)))
    for method in methods:
        yield from method.plans(sample)


def assert_conforms(model, data, **options):
    sample = sample_of(model, data, **options)
    fast, plain = model.engine(sample), Engine(model, sample)
    close = {"rtol": 1e-7, "atol": 1e-7 * sample.y.std()}
    for plan in plans(sample):
        ours, theirs = FitLog(), FitLog()
        found, wanted = fast.held_out(plan, ours), plain.held_out(plan, theirs)
        np.testing.assert_allclose(
            found.scores, wanted.scores, **close, err_msg=type(plan).__name__
        )
        assert ours == theirs
    for plan in draws.resamples(sample, 17 * (sample.times is None)):
        ours, theirs = FitLog(), FitLog()
        (found, fitted), (wanted, _) = fast.resampled(plan, ours), plain.resampled(plan, theirs)
        assert fitted.all()
        np.testing.assert_allclose(found.scores, wanted.scores, **close, err_msg="Resamples")
        assert ours == theirs
    np.testing.assert_allclose(fast.training.scores, plain.training.scores, **close)
    return type(fast).__name__


@pytest.mark.parametrize("sampling", SAMPLING)
@pytest.mark.parametrize("design", DESIGNS)
def test_least_squares(design, sampling):
    engine = assert_conforms(te.linear(f"y ~ {design}"), table(), **SAMPLING[sampling])
    assert engine == "LeastSquares"


@pytest.mark.parametrize("sampling", ["rows", "groups", "time"])
@pytest.mark.parametrize("ridge", [0.01, 30])
@pytest.mark.parametrize(
    "design", ["x * g", "x + rare", "x + z + I(x - 2 * z)", *DESIGNS[12:14], DESIGNS[-1]]
)
def test_ridge(design, ridge, sampling):
    model = te.linear(f"y ~ {design}", ridge=ridge)
    assert assert_conforms(model, table(), **SAMPLING[sampling]) == "RidgeEngine"


@pytest.mark.parametrize("sampling", SAMPLING)
@pytest.mark.parametrize("ridge", [1e-3, 30])
def test_wide_ridge(ridge, sampling):
    roles = table(24)
    options = {role: roles[name] for role, name in SAMPLING[sampling].items()}
    data = wide_table().assign(flat=0.1, once=roles.once)
    model = te.linear("y ~ .", offset="x1 / 10", ridge=ridge)
    assert assert_conforms(model, data, **options) == "DualRidgeEngine"


@pytest.mark.parametrize(
    ("design", "ridge", "sampling"),
    [
        ("x + z", 0, "rows"),
        ("x + h + offset(log(exposure) / 4)", 0, "groups"),
        ("x + z + I(x - 2 * z) + flat", 0, "time"),
        ("x + far + far^2", 0, "both"),
        ("x + g + flat", 2, "weights"),
        ("x + rare + once", 2, "groups"),
    ],
)
@pytest.mark.parametrize("family", FAMILIES)
def test_glm(family, design, ridge, sampling):
    target, arguments = FAMILIES[family]
    model = te.linear(f"{target} ~ {design}", ridge=ridge, **arguments)
    options = SAMPLING[sampling] | ({"weights": "trials"} if family == "shares" else {})
    assert assert_conforms(model, table(), **options) == "Glm"


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("amount ~ x + rare", "gamma"),
        ("count ~ g * gap", "poisson"),
        ("amount ~ x + once", "gamma"),
        ("event ~ x + spike", "binomial"),
        ("I(x + z / 3 > 0) ~ x", "binomial"),
        ("event ~ x * g + h", "binomial"),
    ],
)
def test_glm_whose_splits_lose_rank_or_separate(formula, family):
    assert assert_conforms(te.linear(formula, family), table(40)) == "Glm"


@pytest.mark.parametrize("sampling", [{}, {"weights": "w"}, {"group": "unit"}])
@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("I(event * (g != 'a')) ~ x + g + h", "binomial"),
        ("I(count * (g != 'a')) ~ x + g + offset(log(exposure))", "poisson"),
        ("I(count * (rare != 'k')) ~ x + rare", "poisson"),
    ],
)
def test_a_separated_glm_is_fitted_in_batches(formula, family, sampling):
    model = te.linear(formula, family)
    assert_conforms(model, table(), **sampling)
    engine = model.engine(sample := sample_of(model, table(), **sampling))
    plan = draws.each_unit(sample)
    left = engine.shortcut(plan, np.empty(len(sample)), FitLog())
    assert len(left) <= 2 * ("rare" in formula)  # two rows have a level of their own


@pytest.mark.parametrize(
    "model",
    [
        te.linear("y ~ bs(x, df=4)"),
        te.linear("y ~ center(x):z"),
        te.linear("y ~ 0 + poly(x, 2)"),
        te.linear("y ~ I(x > median(x))"),
        te.linear("y ~ poly(x, 2)", ridge=1),
    ],
    ids=repr,
)
def test_columns_that_depend_on_the_training_rows_are_rebuilt(model):
    assert not model.engine(sample_of(model, table())).fast


@pytest.mark.parametrize("ridge", [0, 3])
@pytest.mark.parametrize("sampling", ["weights", "groups", "time"])
def test_batches_and_blocks_of_any_size(monkeypatch, sampling, ridge):
    for module in ("models.linear.engine", "models.linear.grams", "splits.plans"):
        monkeypatch.setattr(f"trueerror.{module}.BATCH_CELLS", 70)
    monkeypatch.setattr("trueerror.data.arrays.blocks.__defaults__", (50, 1))
    model = te.linear("y ~ x + far + rare", ridge=ridge)
    assert assert_conforms(model, table(), **SAMPLING[sampling]) in ("LeastSquares", "RidgeEngine")


@pytest.mark.parametrize("kind", ["optimism", "out_of_bag", "632", "632+"])
def test_bootstrap_scores(kind):
    model = te.linear("event ~ x + z", "binomial")
    sample = sample_of(model, table(), weights="w")
    fast, plain = (
        te.Bootstrap(kind, 20).run(engine, metrics_for(sample)).findings
        for engine in (model.engine(sample), Engine(model, sample))
    )
    assert {name: found.value for name, found in fast.items()} == pytest.approx(
        {name: found.value for name, found in plain.items()}, rel=1e-7
    )


@pytest.mark.parametrize("ridge", [0, 5])
@pytest.mark.parametrize("family", FAMILIES)
def test_approximate_leave_one_out_recovers_the_exact_optimism(family, ridge):
    target, arguments = FAMILIES[family]
    model = te.linear(f"{target} ~ x * g + z + spike", ridge=ridge, **arguments)
    training, exact, nearly = (
        te.estimate(model, table(500), method=method, metric="deviance", weights="trials").value
        for method in (te.Training(), te.LeaveOneOut(), ApproximateLeaveOneOut())
    )
    assert nearly - training == pytest.approx(exact - training, rel=0.03)


@pytest.mark.parametrize("sampling", ["weights", "time"])
@pytest.mark.parametrize("family", FAMILIES)
def test_wide_glm(family, sampling):
    (target, arguments), roles = FAMILIES[family], table(24)
    options = {role: roles[name] for role, name in SAMPLING[sampling].items()}
    data = wide_table().assign(y=roles[target], flat=0.1)
    model = te.linear("y ~ .", ridge=30, **arguments)
    assert assert_conforms(model, data, **options) == "DualRidgeEngine"
