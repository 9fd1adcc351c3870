import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import trueerror as te
from tests.seal.tables import sealed_rows, visits
from trueerror.sealing.hashing import as_text, text_hashes, uniform


def mix(value):
    value = (value + 0x9E3779B97F4A7C15) % 2**64
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return value ^ value >> 31


@given(st.lists(st.text(), min_size=1), st.integers(0, 2**40))
def test_the_hash_is_the_documented_one(keys, seed):
    sums = [sum(mix(256 * i + b) for i, b in enumerate(key.encode())) % 2**64 for key in keys]
    found = uniform(text_hashes(pa.array(keys, pa.large_string())), seed)
    assert found.tolist() == [(mix(total ^ mix(seed)) >> 11) / 2**53 for total in sums]


def test_consecutive_keys_are_spread_evenly_and_independently():
    hashes = text_hashes(as_text(pa.array(np.arange(200_000))))
    first, second = uniform(hashes, 0), uniform(hashes, 1)
    assert len(np.unique(hashes)) == len(hashes)
    assert stats.kstest(first, "uniform").pvalue > 0.001
    for other in (second, np.roll(first, 1), np.roll(first, 10)):
        assert stats.pearsonr(first, other).pvalue > 0.001


@pytest.mark.parametrize("options", [{"key": "id"}, {"group": "site"}, {}])
def test_reordering_appending_and_retyping_move_no_row(tmp_path, options):
    data = visits(310).assign(site=lambda d: d.id % 40)
    before = te.seal(data[:300], tmp_path / "before", **options).train
    changed = data.sample(frac=1, random_state=0).iloc[:, ::-1]
    changed = changed.astype({"id": float, "site": "category"})
    after = te.seal(changed, tmp_path / "after", **options).train
    assert set(before.id) == set(after.id) - set(data.id[300:])
    assert 150 < len(before) < 270


def test_a_key_keeps_its_side_however_a_file_spells_it(tmp_path):
    ids = visits().id
    spellings = (ids, ids.astype(str), ids.astype(float).astype(str), " " + ids.astype(str))
    seals = [
        te.seal(visits().assign(id=k), tmp_path / f"{i}", key="id") for i, k in enumerate(spellings)
    ]
    assert len({tuple(seal.train.index) for seal in seals}) == 1


def test_groups_stay_whole(tmp_path):
    data = visits().assign(site=lambda d: (d.id % 40).astype(str))
    seal = te.seal(data, tmp_path / "s", key="id", group="site")
    assert not set(seal.train.site) & set(sealed_rows(data, seal).site)


def test_the_latest_rows_are_sealed(tmp_path):
    days = pd.date_range("2024-01-01", periods=100).repeat(3)
    data = visits().assign(day=days, site=lambda d: d.id % 20).sample(frac=1, random_state=0)
    seal = te.seal(data, tmp_path / "s", time="day")
    assert set(seal.train.day) == set(days[:210])
    both = te.seal(data, tmp_path / "both", time="day", group="site", target="y")
    assert both.train.day.max() < both.predictors().day.min()
    assert not set(both.train.site) & set(both.predictors().site)
    test = data[data.id.isin(both.predictors().id)]
    residuals = test.y - te.fit("y ~ x", both.train).predict(test)
    assert both.score("y ~ x").headline.value == pytest.approx(np.mean(residuals**2))


def test_a_stored_seal_keeps_times_that_a_new_one_refuses(tmp_path, monkeypatch):
    data = visits().assign(day=pd.date_range("2024-01-01", periods=300).strftime("%d%m%Y"))
    data["day"] = data.day.astype(int)
    with pytest.raises(te.InputError, match="may sort wrongly"):
        te.seal(data, tmp_path / "s", time="day", target="y")
    with monkeypatch.context() as lenient:
        lenient.setattr("trueerror.data.times._refuse_compact", lambda numbers: None)
        seal = te.seal(data, tmp_path / "s", time="day", target="y")
    test = data[data.day > seal.train.day.max()]
    residuals = test.y - te.fit("y ~ x", seal.train).predict(test)
    assert seal.score("y ~ x").headline.value == pytest.approx(np.mean(residuals**2))


def test_many_identical_rows_are_named(tmp_path):
    seal = te.seal(pd.concat([visits(100).drop(columns="id")] * 2), tmp_path / "s")
    assert set(seal.train.x.value_counts()) == {2}
    assert "identical_rows" in {caution.code for caution in seal.score("y ~ x").cautions}


def test_column_types_survive(tmp_path):
    data = pd.DataFrame(
        {
            "small": np.arange(4, dtype="int8"),
            "huge": np.array([2**63 + 1, 1, 2, 3], dtype="uint64"),
            "single": np.array([0.1, np.nan, np.inf, -0.0], dtype="float32"),
            "gappy": pd.array([1, None, 3, 4], dtype="Int64"),
            "flag": [True, False, True, True],
            "text'); DROP TABLE parts; --": ["007", "=1+1", None, "é\n"],
            "object": pd.Series(list("abcd"), dtype=object),
            "grade": pd.Categorical(list("baab"), list("cba"), ordered=True),
            "moment": pd.date_range("2024-01-01", periods=4, tz="Europe/Oslo"),
            "day": [datetime.date(2024, 1, 1)] * 4,
            "span": pd.to_timedelta(range(4), "h"),
            "month": pd.period_range("2024-01", periods=4, freq="M"),
            "price": [Decimal("1.10")] * 4,
        }
    )
    data = pd.concat([data] * 10).assign(n=range(40)).set_axis([f"r{i}" for i in range(40)])
    te.seal(data, tmp_path / "s")
    train = te.open_seal(tmp_path / "s").train
    pd.testing.assert_frame_equal(train, data.loc[train.index])


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_tables_come_back_as_they_were(tmp_path, convert):
    data = visits().assign(n=pd.array([1, None, 2] * 100), g=pd.Categorical(list("abc") * 100))
    own, other = te.seal(data, tmp_path / "a"), te.seal(convert(data), tmp_path / "b")
    assert other.train.equals(convert(own.train.reset_index(drop=True)))
    assert other.score("y ~ x + g").headline.value == own.score("y ~ x + g").headline.value


def test_later_changes_to_a_table_do_not_reach_the_seal(tmp_path):
    data = visits()
    seal = te.seal(data, tmp_path / "s")
    train = seal.train
    data.loc[:, "x"], train.loc[:, "z"] = 0.0, 0.0
    pd.testing.assert_frame_equal(seal.train, visits().loc[train.index])


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"id": 1}, {"key": "id"}, "repeats '1'"),
        ({"id": [None, *range(299)]}, {"key": "id"}, "missing in data row 1"),
        ({"x": [1, "a", 2.5] * 100}, {}, "column x"),
        ({}, {"key": "ID"}, "Did you mean 'id'"),
        ({}, {"test": 30}, "between 0 and 1"),
        ({}, {"test": 1e-9}, "Too few rows"),
        ({}, {"looks": 0}, "at least 1"),
        ({}, {"group": np.arange(300)}, "column's name"),
        ({}, {"key": "y", "target": "y"}, "is the target"),
    ],
)
def test_bad_input_leaves_no_file(tmp_path, change, options, cause):
    with pytest.raises(te.InputError, match=cause):
        te.seal(visits().assign(**change), tmp_path / "s", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("terms", [{}, {"time": "t"}, {"key": "row"}, {"time": False}])
def test_a_repeating_identifier_stops_a_seal_until_its_group_is_settled(tmp_path, terms):
    n = np.arange(200)
    data = pd.DataFrame({"row": n, "patient_id": n % 40, "t": n // 40, "y": np.sin(n)})
    with pytest.raises(te.InputError, match=r"group='patient_id'.*group=False"):
        te.seal(data, tmp_path / "s", **terms)
    assert not any(tmp_path.iterdir())
    for group in ("patient_id", False):
        train = te.seal(data, tmp_path / str(group), group=group, **terms).train
        assert (train.patient_id.nunique() == 40) == (group is False)


def test_with_no_group_identical_rows_are_split_singly_and_stay_put(tmp_path):
    data = pd.DataFrame({"x": np.arange(2000) % 2, "y": np.arange(2000) % 5})
    sides = [
        te.seal(rows, tmp_path / name, group=False).train.value_counts().sort_index()
        for name, rows in (("a", data), ("b", data[::-1]))
    ]
    assert sides[0].equals(sides[1]) and len(sides[0]) == 10
    assert sides[0].between(115, 165).all()  # 200 × 0.7, within four standard errors


@pytest.mark.parametrize(("weight", "cause"), [(np.nan, "undefined"), (-1, "negative")])
def test_weights_that_would_fail_every_look_make_no_seal(tmp_path, weight, cause):
    data = pd.DataFrame({"y": np.arange(50.0), "w": [weight] + [1] * 49})
    with pytest.raises(te.InputError, match=cause):
        te.seal(data, tmp_path / "s", weights="w")
