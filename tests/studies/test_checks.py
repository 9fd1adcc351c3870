"""Each check finds its planted fault and leaves clean data alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import trueerror as te
from benchmarks.checks import CLEAN, PLANTED, codes_of, serial
from tests.tables import cautions, table


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_fault_is_found(name):
    codes, case = PLANTED[name]
    assert sum(bool(codes & codes_of(case, seed)) for seed in range(5)) >= 4


def test_clean_data_raise_few_alarms():
    alarms = [codes_of(case, seed) for case in CLEAN.values() for seed in range(5)]
    assert sum(map(bool, alarms)) <= 0.1 * len(alarms)


def test_the_safer_split_is_the_grouped_estimate():
    data = table(120).assign(y=lambda d: d.y + 3 * np.sin(d.unit**2))[["y", "x", "unit"]]
    report = te.assess("y ~ x", data)
    assert cautions(report)["repeated_identifier"].columns == ("unit",)
    assert report.safer[0].value == pytest.approx(te.estimate("y ~ x", data, group="unit").value)
    assert "repeated_identifier" not in cautions(te.assess("y ~ x", data, group="unit"))


def test_the_dominant_row_is_named():
    data = table()
    data.loc[17, "y"] = 60
    assert cautions(te.estimate("y ~ x", data))["dominant_row"].rows == (17,)


def test_copies_cannot_vouch_for_each_other():
    data = table(100)[["y", "far", "w"]]
    doubled = te.estimate(KNeighborsRegressor(1), data.iloc[np.arange(200) % 100], "y")
    assert doubled.value > data.y.var()
    assert "copied_rows" in cautions(doubled)


def test_equal_rows_that_chance_explains_stay_apart():
    data = table(400).assign(y=lambda d: d.y.round())
    assert "copied_rows" not in cautions(te.estimate("y ~ g + h + trials", data))


def test_rows_sorted_by_the_target_within_blocks_are_not_in_time_order():
    data = table(200).sort_values(["h", "y"])[["y", "x"]]
    assert "time_order" not in cautions(te.assess("y ~ x", data, effort="quick"))


def test_a_small_sample_is_told_that_heavy_tails_may_hide():
    small, large = (te.assess("y ~ x", table(rows), effort="quick").notes for rows in (50, 200))
    assert "heavy tails" in small[0]
    assert not large


def test_leaks_are_named_among_many_columns_with_gaps():
    data = table(200)
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 230))).add_prefix("c")
    x["c7"], x["c150"], x["c151"] = np.exp(data.y), data.y.mask(data.index < 2), np.nan
    x["c229"] = pd.qcut(data.y, 40).astype(str)
    report = te.assess(DummyRegressor(), x, data.y, effort="quick")
    assert cautions(report)["target_leak"].columns == ("c7", "c150", "c229")


def test_rows_listed_by_region_are_not_in_time_order():
    rng = np.random.default_rng(0)
    region = np.arange(300) // 50
    data = pd.DataFrame({"region": [f"r{k}" for k in region], "x": rng.normal(size=300)})
    data["y"] = data.x + np.sin(region**2) * 2 + rng.normal(size=300)
    assert "time_order" not in cautions(te.assess("y ~ x", data, effort="quick"))


def test_a_shared_trend_is_no_leak_though_a_copy_of_the_series_is():
    rng = np.random.default_rng(0)
    x, y = np.arange(200) + rng.normal(0, 2, (2, 200))
    data = pd.DataFrame({"x": x, "copy": y + rng.normal(0, 0.2, 200), "y": y})
    assert cautions(te.estimate("y ~ .", data))["target_leak"].columns == ("copy",)


def test_an_earlier_year_is_no_leak_though_a_later_one_is():
    rng = np.random.default_rng(0)
    sizes = rng.lognormal(size=(100, 1)) * rng.normal(1, 0.01, (100, 3))
    data = pd.DataFrame(sizes, columns=["pop2010", "pop2011", "pop2012"])
    assert cautions(te.estimate("pop2011 ~ .", data))["target_leak"].columns == ("pop2012",)


def test_facts_about_the_fits_are_one_note_and_keep_their_codes():
    data = table(200).assign(twice=lambda d: 2 * d.x, z=lambda d: d.z.mask(d.index < 2))
    report = te.assess("y ~ x + twice + z", data, effort="quick")
    assert set(cautions(report)) == {"missing_rows", "redundant_columns"}
    assert "Caution" not in str(report)
    assert str(report).count("Note:") == 1
    many = te.assess("y ~ x + z", data.assign(z=lambda d: d.z.mask(d.index < 30)), effort="quick")
    assert "Caution [missing_rows]" in str(many)


def test_scattered_groups_do_not_hide_errors_that_run_in_time():
    rng = np.random.default_rng(0)
    data = serial(rng).assign(patient_id=rng.integers(40, size=200))
    found = cautions(te.estimate("y ~ x0 + x1", data))
    assert {"repeated_identifier", "time_order"} <= set(found)
