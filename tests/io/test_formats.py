import gzip
import io
import re
import tracemalloc
import zipfile
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from pandas.testing import assert_frame_equal

from trueerror.errors import InputError
from trueerror.io import limits, read


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet(**columns):
    pyarrow.parquet.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def test_workbook_from_b3_reads_as_its_csv(load):
    rows = [
        ["Title"],
        [],
        [None, "day", "x", "n", "ok", "id"],
        [None, datetime(2020, 3, 4), 1.234, 1, True, "007"],
        [],
        [None, datetime(2020, 3, 5, 6), "#N/A", "2", False, 8],
    ]
    clean = "day,x,n,ok,id\n2020-03-04,1.234,1,true,007\n2020-03-05 06:00,,2,false,8\n"
    roles = {"time": "day", "text": ["id"]}
    assert_frame_equal(load(workbook(data=rows), **roles), load(clean, **roles))


def test_a_typed_comma_never_turns_true_decimals_into_thousands(load):
    content = workbook(data=[["x"], [1.234], [2.345], ["1,5"]])
    with pytest.raises(InputError, match=r"'1,5' in row 4.*--decimal ,"):
        load(content)
    assert load(content, decimal=",")["x"].tolist() == [1.234, 2.345, 1.5]


def test_sheets(load):
    content = workbook(old=[["x"], [1]], new=[["x"], [2]])
    with pytest.raises(InputError, match="--sheet old"):
        load(content)
    with pytest.raises(InputError, match="Did you mean 'new'"):
        load(content, sheet="New")
    assert load(content, sheet="new")["x"][0] == load(content, sheet=3)["x"][0] == 2


@pytest.mark.parametrize("limit", ["WORKBOOK_BYTES", "WORKBOOK_CELLS"])
def test_workbook_limit(load, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="more than 2"):
        load(workbook(data=[["x"], [1], [2]]))


def test_parquet_keeps_its_types(load):
    content = parquet(
        day=[date(2020, 3, 4), date(2020, 3, 5)],
        key=pa.array(["007", "NA"]).dictionary_encode(),
        n=pa.array([1, None], pa.int8()),
        x=pa.array([0.5, 2], pa.float32()),
        cost=[Decimal("1.234"), Decimal("2.100")],
        ok=[True, False],
        __index_level_0__=[5, 6],
    )
    frame = load(content, time="day")
    assert frame.pop("day").tolist() == [datetime(2020, 3, 4), datetime(2020, 3, 5)]
    expected = {"key": ["007", "NA"], "n": [1, None], "x": [0.5, 2], "cost": [1.234, 2.1]}
    assert_frame_equal(frame, pd.DataFrame({**expected, "ok": [True, False]}))


def test_a_workbook_without_a_header(load):
    frame = load(workbook(data=[["a", 1], ["b", 2], ["c", 3, 4]]), header=False)
    assert frame.fillna(0).to_dict("list") == {"x0": [*"abc"], "x1": [1, 2, 3], "x2": [0, 0, 4]}


def test_an_ordered_category_keeps_its_order(load):
    cells, order = ["high", "low", "high"], ["low", "high"]
    by_pandas = parquet(y=pd.Categorical(cells, order, ordered=True))
    pl.DataFrame({"y": pl.Series(cells, dtype=pl.Enum(order))}).write_parquet(file := io.BytesIO())
    for content in (by_pandas, file.getvalue()):
        found = load(content)["y"]
        assert (found.tolist(), found.cat.categories.tolist()) == (cells, order)


def test_uuids_are_text_and_other_bytes_are_named(load):
    key = UUID(int=2**127 + 5)
    content = parquet(id=pa.array([key.bytes, None], pa.binary(16)), blob=[b"\xff", b""])
    assert load(content, columns=["id"], spare=True).fillna("").to_dict("list") == {
        "id": [str(key), ""]
    }
    with pytest.raises(InputError, match="column 'blob'"):
        load(content)


def test_a_folder_of_parts(tmp_path):
    for part in range(12):
        (folder := tmp_path / f"half={part // 6}").mkdir(exist_ok=True)
        late = {"late": [1.5]} if part == 11 else {}
        (folder / f"part.{part}.parquet").write_bytes(parquet(n=[part], **late))
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path).fillna(0).to_dict("list") == {
        "n": [*range(12)],
        "half": [0] * 6 + [1] * 6,
        "late": [0] * 11 + [1.5],
    }
    (tmp_path / "notes.txt").write_text("not a part")
    with pytest.raises(InputError, match=r"notes\.txt"):
        read(tmp_path)


def test_parquet_has_codes_for_missing_too(load):
    content = parquet(x=[-999.0] * 3 + [1, 2, 3], g=["a", "unknown"] * 3)
    with pytest.raises(InputError, match=r"na=\[-999\]"):
        load(content)
    assert load(content, na=[-999, "unknown"]).isna().sum().tolist() == [3, 3]


def test_parquet_roles(load):
    content = parquet(day=["31/01/2020"], id=[7], lists=[[1]])
    frame = load(content, columns=[], time="day", text=["id"])
    assert frame.iloc[0].tolist() == [datetime(2020, 1, 31), "7"]
    with pytest.raises(InputError, match="'lists' holds lists"):
        load(content)


def test_parquet_times_that_would_sort_wrongly_become_dates(load):
    frame = load(parquet(day=[31122019, 1022020]), time="day")
    assert frame.day.tolist() == [datetime(2019, 12, 31), datetime(2020, 2, 1)]


@pytest.mark.parametrize(
    ("cell", "asks_to_calculate", "value"),
    [
        ("><f>A3</f><v/>", False, "refused"),
        ("><f>A3</f><v>0</v>", True, "refused"),
        ("><f>A3</f><v>0</v>", False, 0),
        (' t="str"><f>""</f><v></v>', False, -1),
    ],
)
def test_a_formula_needs_its_result(load, cell, asks_to_calculate, value):
    source = zipfile.ZipFile(io.BytesIO(workbook(data=[["x", "y"], [1, 2], [3, "=A3"]])))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as edited:
        for name in source.namelist():
            xml = re.sub(rb'(?<=<c r="B3").*?(?=</c>)', cell.encode(), source.read(name))
            edited.writestr(name, xml.replace(b'Load="1"', b'Load="%d"' % asks_to_calculate))
    assert load(content.getvalue(), columns=["x"])["x"].tolist() == [1, 3]
    if value == "refused":
        with pytest.raises(InputError, match="'y' has a formula in row 3"):
            load(content.getvalue())
    else:
        assert load(content.getvalue())["y"].fillna(-1).tolist() == [2, value]


def test_a_gzip_bomb_is_refused_without_being_kept(load, monkeypatch):
    packed = gzip.compress(b"x\n" + b"1\n" * 15_000_000, 1)
    assert len(load(gzip.compress(b"x\n" + b"1\n" * 600_000))) == 600_000
    monkeypatch.setattr(limits, "BYTES", 25_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="once unpacked"):
            load(packed)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
