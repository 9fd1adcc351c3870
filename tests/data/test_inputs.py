"""Every kind of table gives the same answer, and bad input gives one clear error."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trueerror as te
from tests.tables import cautions, loo, table, wide_table
from trueerror.data import limits
from trueerror.data.columns import codes_of

DATA = table()
GAPPY = DATA.assign(
    y=DATA.y.mask(DATA.index == 1),
    g=DATA.g.mask(DATA.index == 2),
    trials=DATA.trials.mask(DATA.index == 3),
)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda data: pl.from_pandas(data).cast({"g": pl.Categorical, "trials": pl.Int8}),
        pa.table,
        lambda data: data.to_dict("list"),
        lambda data: data.convert_dtypes(),
        lambda data: data.convert_dtypes(dtype_backend="pyarrow"),
        lambda data: data.astype(object),
        lambda data: data.assign(g=pd.Categorical(data.g, ["unused", "c", "b", "a"])),
        lambda data: data.set_axis([0] * len(data)),
    ],
)
def test_tables_with_gaps_equal_their_complete_rows(convert):
    formula, options = "y ~ x * g + trials", {"weights": "w", "group": "unit"}
    found = loo(formula, convert(GAPPY), **options)
    assert found.value == pytest.approx(loo(formula, GAPPY.dropna(), **options).value, rel=1e-12)
    assert cautions(found)["missing_rows"].rows == (1, 2, 3)


@pytest.mark.parametrize(
    "convert",
    [
        np.ascontiguousarray,
        np.asfortranarray,
        lambda x: x.astype(np.int8),
        lambda x: x.astype(np.float32),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
        np.ma.array,
        sparse.csr_array,
        sparse.coo_matrix,
    ],
)
@pytest.mark.parametrize("method", [te.LeaveOneOut(), te.CrossValidation()], ids=["loo", "cv"])
def test_arrays_equal_the_frame(convert, method):
    x = convert(DATA[["trials", "unit", "day"]].to_numpy(float))
    wanted = te.estimate("y ~ trials + unit + day", DATA, method=method).value
    assert te.estimate(te.linear(), x, list(DATA.y), method=method).value == pytest.approx(wanted)


@pytest.mark.parametrize("convert", [pd.Series, np.array, sparse.coo_array])
def test_one_predictor_alone(convert):
    found = loo(te.linear(), convert(DATA.x.to_numpy()), DATA.y.to_numpy())
    assert found.value == pytest.approx(loo("y ~ x", DATA).value)


def test_dates_are_days():
    dated = DATA.assign(day=pd.Timestamp("2020") + pd.to_timedelta(DATA.day, "D"))
    slope = te.fit("y ~ day", dated).coefficients["day"]
    assert slope == pytest.approx(np.polyfit(DATA.day, DATA.y, 1)[0])


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ((False, True), None),
        (("no", "Yes"), None),
        (("z", "true"), None),
        ((-1, 1), None),
        ((1, 2), None),
        (("control", "case"), "case"),
        ((1, 0), "0"),
    ],
)
def test_the_event_of_any_two_labels(labels, positive):
    model = te.linear("event ~ x", "binomial")
    data = DATA.assign(event=np.array(labels)[DATA.event])
    found = te.fit(model, data, positive=positive).coefficients
    assert found == pytest.approx(te.fit(model, DATA).coefficients)


def spoiled(name, value):
    return DATA.assign(**{name: [value if row == 4 else v for row, v in enumerate(DATA[name])]})


BAD = {
    "no column 'expsure'. Did you mean 'exposure'": ("y ~ expsure", DATA, {}),
    "no column 'Y'. Did you mean 'y'": (te.linear(), DATA, {"target": "Y"}),
    "no column 'units'": ("y ~ x", DATA, {"group": "units"}),
    "no keyword 'weight'": ("y ~ x", DATA, {"weight": "w"}),
    "Too few rows: 3 for a model of 3": ("y ~ x + z", DATA[:3], {}),
    "Too few rows: 24 for a model of 20,000": ("y ~ .", wide_table(24, 19_999), {}),
    "alone has 60 levels": ("y ~ C(x)", DATA, {}),
    "Too few rows for 10 folds": ("y ~ x", DATA[:8], {"method": te.CrossValidation()}),
    "Too few groups": ("y ~ x", DATA, {"method": te.CrossValidation(), "group": "g"}),
    "Too few rows: 2 distinct": ("y ~ x + z", DATA[:4], {"method": te.CrossValidation(2)}),
    "Too few rows: 0 can be used": ("y ~ x", DATA.assign(x=np.nan), {}),
    "no rows": ("y ~ x", DATA[:0], {}),
    "'flat' is constant": ("flat ~ x", DATA, {}),
    "'x' is infinite in data row 5": ("y ~ x", spoiled("x", np.inf), {}),
    "'y' is infinite in data row 5": ("y ~ x", spoiled("y", -np.inf), {}),
    "'e' is infinite": (
        te.linear("e ~ x", "binomial"),
        DATA.assign(e=np.where(DATA.event, np.inf, 0)),
        {},
    ),
    "'x' holds numbers too large": ("y ~ x", spoiled("x", 1e200), {}),
    "'x' holds numbers too small": ("y ~ x", DATA.assign(x=DATA.x * 1e-200), {}),
    "but also 'n/a' in data row 5": ("y ~ x", spoiled("x", "n/a"), {}),
    "numbers stored as text": ("y ~ x", DATA.astype({"x": str}), {}),
    "negative: data row 5": ("y ~ x", spoiled("w", -1), {"weights": "w"}),
    "weight is undefined in data row 5": ("y ~ x", spoiled("w", np.nan), {"weights": "w"}),
    "weights are too large or small": ("y ~ x", DATA, {"weights": DATA.w * 1e-200}),
    "weights must be numbers": ("y ~ x", DATA, {"weights": "g"}),
    "group is missing in data row 5": ("y ~ x", spoiled("unit", None), {"group": "unit"}),
    "neither a number nor a date": ("y ~ x", DATA, {"time": "g"}),
    "'y' is among its own predictors": ("log(y^2) ~ x + x:y", DATA, {}),
    "'z' is among its own predictors": ("z ~ x + offset(z)", DATA, {}),
    "own predictors, as 'y'": (te.linear(), DATA[["x", "y"]], {"target": DATA.y}),
    "own predictors, as 'x1'": (Ridge(), DATA[["x", "y"]].to_numpy(), {"target": DATA.y}),
    "own predictors, as 'x0'": (Ridge(), sparse.csr_array(DATA[["y"]]), {"target": DATA.y}),
    "own predictors, as 'h'": (DummyClassifier(), DATA[["x", "h"]], {"target": DATA.h}),
    "none has a value of 'z'": ("y ~ . + z", GAPPY.assign(z=np.nan), {}),
    "Name one column": ("y ~ x", DATA, {"weights": ["x", "z"]}),
    "already names its target": ("y ~ x", DATA, {"target": "z"}),
    "Name the target": (te.linear(), DATA, {}),
    "59 values for 60 rows": (te.linear(), DATA[["x"]], {"target": DATA.y.to_numpy()[1:]}),
    "another order": (te.linear(), DATA[["x"]], {"target": DATA.y[::-1]}),
    "one value a row": (te.linear(), DATA[["x"]], {"target": [[1], [1, 2]]}),
    "More than one column": ("y ~ x", DATA[["x", "x", "y"]], {}),
    "not a path": ("y ~ x", "cars.csv", {}),
    "holds text": ("g ~ x", DATA, {}),
    "needs two classes": (te.linear("g ~ x", "binomial"), DATA, {}),
    "Did you mean 'u'": (te.linear("h ~ x", "binomial"), DATA, {"positive": "U"}),
    "zero or more, but 'z' is": (te.linear("z ~ x", "poisson"), DATA, {}),
    "above zero": (te.linear("amount ~ x", "gamma"), spoiled("amount", 0), {}),
    "cannot score this model": ("y ~ x", DATA, {"metric": "auc"}),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input(message):
    model, data, options = BAD[message]
    with pytest.raises(te.InputError, match=message):
        te.estimate(model, data, **options)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("y ~ 1", DATA[:2]),
        ("y ~ x", DATA[:3]),
        ("y ~ flat", DATA),
        ("y ~ x", DATA.assign(y=2 * DATA.x)),
        (te.linear("y ~ x + z", ridge=1), DATA[:2]),
        (te.linear("y ~ .", ridge=1e-12), wide_table()),
        (te.linear("once ~ x", "binomial"), DATA),
        (te.linear("once ~ x", "poisson"), DATA),
    ],
    ids=lambda value: "" if isinstance(value, pd.DataFrame) else str(value),
)
def test_degenerate_data_give_no_nan(model, data):
    report = te.assess(model, data, effort="quick")
    ends = [end for each in report.estimates for end in (each.value, each.low, each.high)]
    assert np.isfinite([end for end in ends if end is not None]).all()
    assert "NaN" not in json.dumps(report.criteria.to_dict())


def test_the_dot_leaves_out_an_empty_column():
    found = te.estimate("y ~ .", DATA[["x", "y"]].assign(note=np.nan))
    assert found.value == te.estimate("y ~ x", DATA).value
    assert [c.columns for c in found.cautions if c.code == "empty_columns"] == [("note",)]


def test_too_many_columns_to_solve_for(monkeypatch):
    few, model = DATA[["x", "z", "w", "amount", "y"]], te.linear("y ~ .", ridge=1)
    wanted = te.estimate(model, few[:3]).value, te.estimate("y ~ .", few).value
    monkeypatch.setattr(limits, "GRAM_COLUMNS", 3)
    for refused, rows in ("y ~ .", few), (model, few), (te.stepwise("y ~ .", "forward"), few[:3]):
        with pytest.raises(te.InputError, match="to solve for is 4"):
            te.fit(refused, rows)
    refitted = te.estimate(LinearRegression(), few, "y", method=te.LeaveOneOut())
    assert (te.estimate(model, few[:3]).value, refitted.value) == pytest.approx(wanted)


def test_too_many_classes():
    with pytest.raises(te.InputError, match="classes of 'y' is 5,001"):
        te.fit(DummyClassifier(), np.zeros(10_002), np.arange(10_002) // 2)


DAYS = pd.date_range("1999-11-20", periods=len(DATA))


@pytest.mark.parametrize("form", ["%d%m%Y", "%m%d%Y", "%y%m%d"])
def test_dates_as_numbers_that_sort_wrongly_are_refused(form):
    with pytest.raises(te.InputError, match="may sort wrongly"):
        te.estimate("y ~ x", DATA, time=DAYS.strftime(form).astype(int))


@pytest.mark.parametrize("first", [0, 1990, 41950, 100_000, 100_150, 19991120, 1_700_000_000])
def test_numbers_that_sort_rightly_are_times(first):
    wanted = te.estimate("y ~ x", DATA, time=DAYS).value
    assert te.estimate("y ~ x", DATA, time=first + np.arange(len(DATA))).value == wanted


@given(st.lists(st.integers(-5, 9) | st.floats(-9, 9), min_size=1), st.sampled_from([0, 2**52]))
def test_codes_equal_pandas_ranks(values, origin):
    values = np.array(values) + origin
    assert codes_of(values).tolist() == (pd.Series(values).rank(method="dense") - 1).tolist()


def test_an_arrow_table_with_an_index_from_pandas_keeps_its_columns_in_place():
    data = DATA[["unit", "x", "y"]]
    indexed = pa.Table.from_pandas(data.set_index("unit")).select(list(data))
    pipeline = make_pipeline(StandardScaler(), Lasso(0.01))

    def line(train):
        return lambda rows: np.polyval(np.polyfit(train["unit"], train["y"], 1), rows["unit"])

    for model in (pipeline, line):
        wanted = te.estimate(model, data, "y", method=te.Holdout()).value
        assert te.estimate(model, indexed, "y", method=te.Holdout()).value == pytest.approx(wanted)
        fitted = te.fit(model, data, "y")
        assert fitted.predict(indexed) == pytest.approx(fitted.predict(data))


def test_row_labels_that_pandas_left_in_an_arrow_table_predict_nothing():
    data = DATA[["x", "y"]].sort_values("y").set_axis(np.arange(len(DATA)) ** 2)
    assert te.fit("y ~ .", pa.Table.from_pandas(data)).terms == ["x"]
