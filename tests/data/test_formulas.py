"""Formulas against design matrices built by hand, and the traps of evaluating them as Python."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline
from scipy.linalg import lstsq

import trueerror as te
from tests.tables import cautions, loo, table, wide_table
from trueerror.data.formulas.formula import parse_formula, term_label

DATA = table()
X, Z, G = DATA.x.to_numpy(), DATA.z.to_numpy(), DATA.g.to_numpy()


def least_squares(columns, train=slice(None)):
    design = np.column_stack([np.ones(len(DATA)), *columns])
    return design @ lstsq(design[train], DATA.y.to_numpy()[train])[0]


@pytest.mark.parametrize(
    ("written", "columns"),
    [
        ("x^2", [X**2]),
        ("x + x**3", [X, X**3]),
        ("(x + z)^2", [X, Z, X * Z]),
        ("I(trials^2)", [DATA.trials**2]),
        ("I(trials^25)", [(DATA.trials / 8) ** 25]),
        ("{x + z}", [X + Z]),
        ("I(-x^2 + z / 2)", [Z / 2 - X**2]),
        ("I(trials // 2) + I(trials % 2)", [DATA.trials // 2, DATA.trials % 2]),
        ("I(g == 'a') + I(h != \"u\")", [G == "a", DATA.h != "u"]),
        ("I(trials >= 4) + I(trials <= 6)", [DATA.trials >= 4, DATA.trials <= 6]),
        ("I(x > 0 & z < 0)", [(X > 0) & (Z < 0)]),
        ("I(x > 1 || !(z < 0))", [(X > 1) | (Z >= 0)]),
        ("I(x > 0 and sqrt(x) > 1)", [X > 1]),
        ("I(-1 < x < 1)", [np.abs(X) < 1]),
        ("I(g %in% c('a', 'c')) + I(unit not in [1, 2])", [G != "b", ~DATA.unit.isin([1, 2])]),
        ("ifelse(x > 0, log(x), 0)", [np.log(np.where(X > 0, X, 1))]),
        ("where(x > 0, 'up', 'down')", [X > 0]),
        ("np.log(w) + pmax(x, 0) + round(z, 1)", [np.log(DATA.w), X.clip(0), Z.round(1)]),
        ("poly(x, 3)", [X, X**2, X**3]),
        ("poly(x, 2, raw=TRUE)", [X, X**2]),
        ("factor(unit % 3)", [DATA.unit % 3 == 1, DATA.unit % 3 == 2]),
        ("g / x", [G == "b", G == "c", *(X * (level == G) for level in "abc")]),
        ("0 + g + h", [G == "b", G == "c", DATA.h == "v"]),
        ("0 + I(x > 0)", [X > 0]),
        ("I(x > 0):z", [Z * (X > 0), Z * (X <= 0)]),
        ("z + I(x > 0):z", [Z, Z * (X > 0)]),
        ("x %in% g", [X * (level == G) for level in "abc"]),
        ("x:z + x:g", [X * Z, *(X * (level == G) for level in "abc")]),
        ("x * z - x", [Z, X * Z]),
        ("center(x):z", [(X - X.mean()) * Z]),
    ],
)
def test_columns_built_by_hand(written, columns):
    np.testing.assert_allclose(te.fit(f"y ~ {written}", DATA).predict(DATA), least_squares(columns))


@pytest.mark.parametrize(
    ("written", "terms"),
    [
        (".", "x z far"),
        (". - z", "x far"),
        (". + I(x^2)", "x z far I(x^2)"),
        (". * far", "x z far x:far z:far"),
        (".^2", "x z far x:z x:far z:far"),
        (".:.", "x z far x:z x:far z:far"),
    ],
)
def test_the_dot_leaves_out_columns_with_a_role(written, terms):
    data = DATA[["x", "y", "w", "z", "unit", "far", "day"]]
    fitted = te.fit(f"y ~ {written}", data, weights="w", group="unit", time="day")
    assert fitted.terms == terms.split()


@pytest.mark.parametrize(
    ("written", "terms"),
    [
        ("x * (z + 0)", "x z x:z"),
        ("(x - 1):z + 1", "1 x:z"),
        ("x - (z + 1)", "x"),
        ("x - 0", "1 x"),
        ("-1 + x", "x"),
        ("x %in% (a + b)", "1 x:a:b"),
        ("(x + z) %in% a", "1 x:a z:a"),
        ("a * b %in% c", "1 a b:c a:b:c"),
        ("(a + b) / c", "1 a b a:b:c"),
        ("a / b * c", "1 a c a:b a:c a:b:c"),
        ("(a + b + c)^30 - b:a", "1 a b c a:c b:c a:b:c"),
    ],
)
def test_operators_give_the_terms_that_r_gives(written, terms):
    intercept, found = parse_formula(f"y ~ {written}").expand([])
    assert [*(["1"] if intercept else []), *map(term_label, found)] == terms.split()


def test_a_comparison_beside_an_intercept_keeps_one_column():
    assert list(te.fit("y ~ I(x > 0)", DATA).coefficients)[1:] == ["I(x > 0)"]
    means = DATA.y.groupby(X > 0).mean()
    expected = {"I(x > 0)[False]": means[False], "I(x > 0)[True]": means[True]}
    assert te.fit("y ~ 0 + I(x > 0)", DATA).coefficients == pytest.approx(expected)


def test_the_dot_of_a_very_wide_table():
    fitted = te.fit(te.linear("y ~ . - x7", ridge=1), wide_table(10, 5000))
    assert fitted.terms == [f"x{number}" for number in range(5000) if number != 7]


@pytest.mark.parametrize(
    "names",
    [
        ("Intercept", "C", "I"),
        ("a b", "a-b", "a_b"),
        ("log", "center", "lambda"),
        ("größe", "体重", "a.b"),
        ("1", "2nd", "50%"),
        ("v1", "v0", "_0"),
        ("a~b", "it's (x)", "."),
        ("in", "True", "a:b"),
    ],
    ids=" ".join,
)
def test_odd_column_names(names):
    formula = "y ~ `{0}` + center(`{0}`):`{2}` + center(`{1}`):`{2}` + `{1}`^2 + C(g)"
    data = DATA[["y", "x", "z", "w", "g"]]
    renamed = data.set_axis(["y", *names, "g"], axis=1)
    for written in (formula, "y ~ ."):
        odd, plain = te.fit(written.format(*names), renamed), te.fit(written.format(*"xzw"), data)
        assert [*odd.coefficients.values()] == pytest.approx([*plain.coefficients.values()])
        np.testing.assert_allclose(odd.predict(renamed), plain.predict(data))


@pytest.mark.parametrize(
    "code",
    [
        "open({path}, 'w')",
        "I(__import__('pathlib').Path({path}).touch())",
        "np.save({path}, x)",
        "I(x.tofile({path}))",
        "I((x).tofile({path}))",
        "{{eval('open(' + repr({path}) + ', \"w\")')}}",
        "I([open({path}, 'w') for _ in x])",
        "I((lambda: open({path}, 'w'))())",
        "I(f'{{open({path})}}')",
        "I(x)({path})",
        "C(g, open({path}, 'w'))",
        "cr(x, df=4, constraints=\"open({path}, 'w')\")",
        "`open({path}, 'w')`",
    ],
)
def test_a_formula_never_runs_code(tmp_path, code):
    code = code.format(path=repr(str(tmp_path / "made")))
    for arguments in ({"formula": f"y ~ {code}"}, {"formula": f"{code} ~ x"}, {"offset": code}):
        with pytest.raises(te.InputError):
            te.fit(te.linear(**{"formula": "y ~ x", **arguments}), DATA)
    assert not list(tmp_path.iterdir())


def test_a_function_never_writes_into_the_data():
    data = DATA.copy()
    with pytest.raises(te.InputError):
        te.fit("y ~ exp(x, z)", data)
    pd.testing.assert_frame_equal(data, DATA)


@pytest.mark.parametrize("function", ["center(x)", "scale(x)", "poly(x, 2)", "bs(x, 4)"])
def test_a_missing_value_costs_only_its_row(function):
    found = loo(f"y ~ {function}", DATA.assign(x=DATA.x.mask(DATA.index == 3)))
    assert found.value == pytest.approx(loo(f"y ~ {function}", DATA.drop(3)).value)
    assert cautions(found)["missing_rows"].rows == (3,)


def b_splines(train, inner, degree=3):
    knots = [*[train.min()] * (degree + 1), *inner, *[train.max()] * (degree + 1)]
    return BSpline.design_matrix(X, knots, degree, extrapolate=True).toarray().T[1:]


def natural_splines(train, inner):
    """The truncated power basis of Hastie, Tibshirani and Friedman, equation 5.4."""
    *knots, last = train.min(), *inner, train.max()
    cubes = [((X - k).clip(0) ** 3 - (X - last).clip(0) ** 3) / (last - k) for k in knots]
    return [X, *(cube - cubes[-1] for cube in cubes[:-1])]


@pytest.mark.parametrize(
    ("written", "basis"),
    [
        ("bs(x, df=5)", lambda x: b_splines(x, np.quantile(x, [1 / 3, 2 / 3]))),
        ("bs(x, knots=0.1, degree=1)", lambda x: b_splines(x, [0.1], 1)),
        ("bs(x, knots=c(0.5, -0.5))", lambda x: b_splines(x, [-0.5, 0.5])),
        ("ns(x)", lambda x: [X]),
        ("ns(x, 4)", lambda x: natural_splines(x, np.quantile(x, [0.25, 0.5, 0.75]))),
        ("ns(x, knots=c(0.5, 0))", lambda x: natural_splines(x, [0, 0.5])),
        ("cr(x, 4)", lambda x: natural_splines(x, np.quantile(x, [1 / 3, 2 / 3]))),
        ("center(x):z", lambda x: [(X - x.mean()) * Z]),
        ("I(x > median(x))", lambda x: [np.median(x) < X]),
        ("exp(scale(x))", lambda x: [np.exp((X - x.mean()) / x.std(ddof=1))]),
    ],
)
def test_what_is_learned_comes_from_the_training_rows(written, basis):
    tested = (X < -1.2) | (X > 1.4) | (DATA.unit == 0).to_numpy()
    errors = DATA.y - least_squares(basis(X[~tested]), ~tested)
    found = te.estimate(f"y ~ {written}", DATA, method=te.Holdout(tested))
    assert found.value == pytest.approx(np.mean(errors[tested] ** 2), rel=1e-9)


@pytest.mark.parametrize("written", ["ns(once, 3)", "poly(once, 3)", "bs(once, 5)"])
def test_a_curve_through_two_values_is_a_line(written):
    assert loo(f"y ~ {written}", DATA).value == pytest.approx(loo("y ~ once", DATA).value)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y x", "one '~'"),
        ("y ~ x ~ z", "one '~'"),
        ("y ~ (x + z", "brackets"),
        ("y ~ x +", "missing"),
        ("y ~ 1 / x", "missing beside '/'"),
        ("y ~ (x + 1)^2", "power of a variable"),
        ("y ~ x z", "backticks"),
        ("y ~ 2 * x", r"inside I\("),
        ("y ~ x | g", "no meaning"),
        ("y ~ 0", "no terms"),
        ("y ~ polly(x, 2)", "Did you mean 'poly'"),
        ("y ~ poly(x, z)", "one column, and then constants"),
        ("y ~ bs(x, knots=z)", "one column, and then constants"),
        ("y ~ log(g)", "'g' holds text"),
        ("y ~ log(x)", "undefined in data row 2"),
        ("y ~ C(log(x))", "undefined"),
        ("y ~ I(sqrt(x) > 1)", "undefined in data row 2"),
        ("y ~ I(not sqrt(x) > 1 or z > 9)", "undefined in data row 2"),
        ("y ~ where(log(x) > 0, 1, 0)", "undefined"),
        ("y ~ I(g == 1)", "text with a number"),
        ("y ~ I(unit in ['1'])", "text with a number"),
        ("y ~ C(unit + 2^60)", "too large"),
        ("y ~ I(x * 1e200)", "too large"),
        ("y ~ I(x * 1e-200)", "too small"),
        ("y ~ z + offset(x):g", "term of its own"),
        ("y ~ z - (g + offset(x))", "term of its own"),
        ("y ~ z - offset(x)", "term of its own"),
        ("y ~ offset(center(x))", "from that row"),
        ("scale(y) ~ x", "learned from the rows"),
    ],
)
def test_a_formula_that_cannot_be_honoured_is_refused(formula, message):
    with pytest.raises(te.InputError, match=message):
        te.fit(formula, DATA)


@pytest.mark.parametrize(
    "written",
    [
        "x + " * 30_000 + "x",
        "(" * 40 + "x" + ")" * 40,
        "I(" + "-" * 500 + "x)",
        " * ".join(f"I(x + {number})" for number in range(40)),
        "(" + " + ".join(f"I(x + {number})" for number in range(40)) + ")^30",
        "poly(x, 1000000)",
        "bs(x, df=1000000)",
        "ns(x, 1000000)",
        "C(x):C(z):C(w)",
    ],
    ids=lambda written: written[:20],
)
def test_limits(written):
    with pytest.raises(te.InputError, match="past the limit"):
        te.fit(f"y ~ {written}", DATA)


def test_a_factor_of_too_many_levels():
    with pytest.raises(te.InputError, match=r"levels of .* past the limit"):
        te.fit("y ~ C(x)", table(5001))
