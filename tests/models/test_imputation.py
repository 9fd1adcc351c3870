"""Gaps in the predictors of linear models, against filling them by hand with pandas."""

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit

import trueerror as te
from tests.conformance.test_refitting import SAMPLING, assert_conforms
from tests.tables import cautions, table
from trueerror.data.imputation import weighted_median


def gappy(rows=80, seed=0):
    data, gaps = table(rows, seed), np.random.default_rng(seed).random((2, rows)) < 0.2
    x, g = data.x.mask(gaps[0] | (data.y > 5.5)), data.g.mask(gaps[1])
    return data.assign(x=x, g=g, far=data.far.mask(data.index == 3))


def by_hand(rows, train):
    written_out = train.loc[train.index.repeat(train.trials)]
    filled = rows.fillna({"x": written_out.x.median(), "z": written_out.z.median(), "g": "none"})
    return filled.assign(lacks=rows.x.isna())


@pytest.mark.parametrize("seed", range(20))
def test_whole_weights_of_any_scale_give_the_median_written_out(seed):
    random = np.random.default_rng(seed)
    values, counts = np.append(random.normal(size=5), np.nan), random.integers(1, 4, 6)
    wanted = np.nanmedian(np.repeat(values, counts))
    assert weighted_median(values, counts / 10) == pytest.approx(wanted)


@pytest.mark.parametrize("ridge", [0, 5])
@pytest.mark.parametrize("design", ["x + z + g", "x * z + g"])
def test_each_fit_learns_its_own_medians(design, ridge):
    data, folds, errors = gappy(), np.arange(80) % 4, np.empty(80)
    for fold in range(4):
        train, test = data[folds != fold], data[folds == fold]
        plain = te.linear(f"y ~ {design} + lacks", ridge=ridge)
        fitted = te.fit(plain, by_hand(train, train), weights="trials")
        errors[folds == fold] = test.y - fitted.predict(by_hand(test, train))
    model = te.linear(f"y ~ {design}", ridge=ridge, missing="impute")
    method = te.CrossValidation(PredefinedSplit(folds))
    found = te.estimate(model, data, method=method, metric="mse", weights="trials")
    assert found.value == pytest.approx(np.average(errors**2, weights=data.trials))


def test_a_fit_predicts_rows_with_gaps_even_where_it_saw_none():
    train, new = gappy(), gappy(seed=1).assign(z=np.nan)
    fitted = te.fit(te.linear("y ~ x * z + g", missing="impute"), train, weights="trials")
    plain = te.fit("y ~ x * z + g + lacks", by_hand(train, train), weights="trials")
    np.testing.assert_allclose(fitted.predict(new), plain.predict(by_hand(new, train)))
    alone = new[:1].assign(g=np.nan)
    assert fitted.predict(alone) == pytest.approx(
        plain.predict(by_hand(alone.assign(g="none"), train))
    )
    assert fitted.terms == ["x", "z", "g", "x:z", "missing(x)"]


@pytest.mark.parametrize("sampling", ["rows", "groups"])
@pytest.mark.parametrize(
    "model",
    [
        te.linear("y ~ poly(x, 2) + far + g", missing="impute"),
        te.linear("y ~ x * z", missing="impute"),
        te.linear("y ~ C(x > 0)", missing="impute"),
        te.linear("count ~ x + far + g", "poisson", missing="impute"),
        te.stepwise(te.linear("y ~ x + z + far + g", missing="impute")),
        te.screen(te.linear("y ~ x + z + g", missing="impute")),
    ],
    ids=repr,
)
def test_shortcuts_equal_refitting(model, sampling):
    assert_conforms(model, gappy(), **SAMPLING[sampling])


def test_compare_and_curve_keep_every_row():
    data, model = gappy(), te.linear("y ~ x + g", missing="impute")
    assert "missing_rows" not in cautions(te.compare([model, te.stepwise(model)], data))
    assert "missing_rows" in cautions(te.compare([model, "y ~ x"], data))
    template = te.linear("y ~ poly(x, {degree})", missing="impute")
    assert "missing_rows" not in cautions(te.curve(template, data, over={"degree": [1, 2]}))


def test_an_indicator_replaces_no_column():
    data = gappy()[["y", "x", "z"]].rename(columns={"z": "missing(x)"})
    with pytest.raises(te.InputError, match=r"missing\(x\)"):
        te.fit(te.linear("y ~ .", missing="impute"), data)


def test_an_offset_is_not_imputed():
    data = gappy().assign(exposure=lambda d: d.exposure.mask(d.index < 2))
    model = te.linear("count ~ x", "poisson", offset="log(exposure)", missing="impute")
    assert cautions(te.estimate(model, data))["missing_rows"].rows == (0, 1)
    assert np.flatnonzero(np.isnan(te.fit(model, data).predict(data))).tolist() == [0, 1]


def test_losing_over_half_of_the_rows_with_a_target_must_be_asked_for():
    data = table().assign(y=lambda d: d.y.mask(d.index < 20))
    half, most = (data.assign(x=data.x.mask(data.index < stop)) for stop in (40, 41))
    assert np.isfinite(te.estimate("y ~ x + z", half).value)
    with pytest.raises(te.InputError, match=r"21 of the 40 rows .* 'x'.* missing to 'impute'"):
        te.estimate("y ~ x + z", most)
    dropped = te.estimate(te.linear("y ~ x + z", missing="drop"), most)
    assert dropped.value == pytest.approx(te.estimate("y ~ x + z", most[41:]).value)
    with pytest.raises(te.InputError, match="missing"):
        te.linear("y ~ x", missing="mean")
