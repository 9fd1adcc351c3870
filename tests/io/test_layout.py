import gzip
import io
import re
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from trueerror.errors import InputError
from trueerror.io import limits, read, source

CLEAN = "town,size,price\nZoë,3,1.5\nBø,12,-20.25\nÁvila,7,300.125\n"
TABLE = pd.DataFrame(
    {"town": ["Zoë", "Bø", "Ávila"], "size": [3, 12, 7], "price": [1.5, -20.25, 300.125]}
)


def each_line(form):
    return "".join(form(line) + "\n" for line in CLEAN.splitlines())


def indexed(name):
    labels = iter([name, "0", "1", "2"])
    return each_line(lambda line: f"{next(labels)},{line}")


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1),
    "no last line end": CLEAN.rstrip(),
    "titles": "Sales\nMade by,Ann\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": CLEAN.replace(",", ",,"),
    "starts at B3": ",,,\n,,,\n" + each_line(lambda line: "," + line),
    "trailing delimiter": each_line(lambda line: line + ","),
    "trailing delimiter below the header": CLEAN.replace("5\n", "5,\n"),
    "spaces": each_line(lambda line: " " + line.replace(",", " , ") + " "),
    "quotes after spaces": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "one space": CLEAN.replace(",", " "),
    "aligned": each_line(lambda line: "{:>8}{:>6}  {:<12}".format(*line.split(","))),
    "aligned, under a title": "Sales\n\n" + CLEAN.replace(",", "   "),
    "aligned, with decimal commas": CLEAN.replace(",", "   ").replace(".", ","),
    "spaces and a tab": each_line(lambda line: "{}\t{}   {}".format(*line.split(","))),
    "unnamed index": indexed(""),
    "R's write.table": 'town size price\n"1" Zoë 3 1.5\n"2" Bø 12 -20.25\n"3" Ávila 7 300.125\n',
    "pandas index": indexed("Unnamed: 0"),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_as_the_clean_file(load, form):
    assert_frame_equal(load(FORMS[form]), TABLE)


AMBIGUOUS = {
    "totals": (CLEAN + "Total,22,281.375\n", r"Line 5 .* totals.*--skip 5", {"skip": [5]}),
    "bare sums": (CLEAN.replace("-", "") + ",22,321.875\n", "Line 5 .* totals", None),
    "subtotal": (CLEAN.replace("Bø", "Subtotal,3,1.5\nBø"), "Line 3 .* totals", {"skip": [3]}),
    "header again": (CLEAN.replace("Bø", "town,size,price\nBø"), "in line 3", {"skip": [3]}),
    "short line": (CLEAN + "\nSource: us\n", "line 6 has 1.*--skip 6", {"skip": [6]}),
    "long line": (CLEAN.replace("Bø", "A,1,2,5\nBø"), "line 3 has 4", {"skip": [3]}),
    "units": (CLEAN.replace("Zoë", ",m2,EUR\nZoë"), "--skip 2", {"skip": [2]}),
    "two headers": ("Where,What,Cost\n" + CLEAN, "--header 2", {"header": 2}),
    "no header": (CLEAN.partition("\n")[2], "line 1 looks like data", None),
    "open quote": (CLEAN.replace(",1.5", ',"1.5'), "line 2 has a quote", None),
    "same names": (CLEAN.replace("size", "price"), "2 columns are named 'price'", None),
}


@pytest.mark.parametrize("form", AMBIGUOUS)
def test_ambiguity_is_named_and_its_option_settles_it(load, form):
    content, message, options = AMBIGUOUS[form]
    with pytest.raises(InputError, match=message):
        load(content)
    if options:
        assert_frame_equal(load(content, **options), TABLE)


def test_a_row_named_total_can_be_kept(load):
    assert len(load(CLEAN + "Total,1,2\n", keep_totals=True)) == 4


def test_a_shared_label_in_the_last_row_is_a_level(load):
    assert len(load("grade,y\naverage,1\ngood,5\naverage,2\n")) == 3


def test_numbers_can_be_names(load):
    assert list(load("town,2019,2020\na,1,2\nb,3,4\n", header=1)) == ["town", "2019", "2020"]


def test_single_column(load):
    assert load("y\n1.5\n2\n")["y"].tolist() == [1.5, 2]
    with pytest.raises(InputError):
        load("y\n1,5\n2,5\n")
    assert load("y\n1,5\n2,5\n", delimiter=";")["y"].tolist() == [1.5, 2.5]


def test_spaces_as_the_delimiter(load):
    assert_frame_equal(load(CLEAN.replace(",", "   "), delimiter=" "), TABLE)


def test_spaced_cells_may_be_quoted(load):
    content = '18.0   8   3504.\t"ford pinto"\n15.0   6   ?\t"vw rabbit l"\n'
    frame = load(content, header=False)
    assert frame.fillna(0).to_numpy().tolist() == [
        [18, 8, 3504, "ford pinto"],
        [15, 6, 0, "vw rabbit l"],
    ]


@pytest.mark.parametrize(
    "content",
    [
        "full name\nAnn Lee\nBob Ray\n",
        "address\n12 Main St\n14 Oak St\n",
        "price\n1 234\n2 345\n",
        "full name\tage\nAnn Lee\t3\nBob Ray\t4\n",
        "a,  b\n1,  2\n3,  4\n",
    ],
)
def test_spaces_inside_cells_part_nothing(load, content):
    assert list(load(content)) == re.split("\t|, +", content.partition("\n")[0])


HEADERLESS = {
    "words and numbers": "M,0.4,3\nF,0.5,4\nM,0.6,5\nI,0.3,2\n",
    "words": "high,small,bad\nlow,big,good\nhigh,small,good\nlow,big,bad\n",
    "numbers among words": "high,2,small\nlow,5more,big\nhigh,more,small\nlow,2,big\n",
    "a word above a mixed column": "22,A/5,a\n38,175,b\n26,PC,c\n35,113,d\n9,373,e\n1,2,f\n",
    "dates": "2020-01-31,Ann\n2020-02-01,Bob\n2020-02-02,Cy\n",
    "years": "Ann,1990,2010\nBob,1985,2001\n",
    "a gap": "Ann,NA\nBob,4\nCy,5\n",
}


@pytest.mark.parametrize("form", HEADERLESS)
def test_a_first_row_of_data_never_becomes_the_names(load, form):
    content = HEADERLESS[form]
    cells = [line.split(",") for line in content.splitlines()]
    with pytest.raises(InputError, match=r"header=False \(--no-header\)"):
        load(content)
    names = [f"x{place}" for place in range(len(cells[0]))]
    frame = load(content, header=False, text=names)
    assert (list(frame), frame.to_numpy().tolist()) == (names, cells)
    assert list(load(content, header=True, text=cells[0])) == cells[0]


@pytest.mark.parametrize(
    "content",
    [
        "treatment,sex\ntreatment,F\ncontrol,M\n",
        "treatment,response,age\ntreatment,response,3\ncontrol,none,4\n",
        "id,2019,2020\n1,5,6\n2,7,8\n",
        "country,2019,2020\nPeru,5,6\nChad,7,8\n",
        "ion,Na\na,1\nb,2\n",
        "town,2020-01-01,2020-01-02\na,1,2\nb,3,4\n",
        ",name,town\n0,Ann,Rome\n1,Bob,Oslo\n",
    ],
)
def test_a_header_that_resembles_data_is_still_a_header(load, content):
    assert list(load(content)) == content.partition("\n")[0].lstrip(",").split(",")


@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        ("3.71 9.2 1.1 4", True),
        ("5 2 5 9", True),
        ("a b a b", True),
        ("7 2 90 4", False),
        ("0 1 0 1", False),
        ("Ann Bob Cy Di", False),
    ],
)
def test_a_nameless_first_column_is_dropped_only_if_it_labels_the_rows(load, labels, kept):
    frame = load(",y\n" + "".join(f"{label},1\n" for label in labels.split()))
    assert list(frame) == (["column_1", "y"] if kept else ["y"])


def test_a_cell_declares_no_encoding(load):
    assert load("town,note\nKöln,charset=windows-1252\n")["town"][0] == "Köln"


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le", "utf-8-sig", "shift_jis"])
def test_a_named_encoding(load, encoding):
    content = '"город",n\nОмск,1\n'.encode(encoding)
    assert load(content, encoding=encoding.removesuffix("-sig"))["город"][0] == "Омск"


def test_the_wrong_encoding(load):
    with pytest.raises(InputError, match="not text in ascii"):
        load(CLEAN, encoding="ascii")


def test_a_nameless_column_with_values_is_not_lost(load):
    assert list(load(CLEAN.replace("size", ""))) == ["town", "column_2", "price"]


def test_lines_are_counted_through_titles_gaps_and_quoted_line_ends(load):
    with pytest.raises(InputError, match="'3o' in line 8"):
        load('Title\n\nnote,x\n"a\nb",1\n\nc,2\nd,3o\n')


def test_faults_in_unused_columns_stop_nothing(load):
    content = "y,x,x,z\n1,1,2,1\n,3,4,2o\n5,1,2,3\n"
    assert load(content, columns=["y"])["y"].isna().tolist() == [False, True, False]
    assert list(load(content, columns=lambda names: names[:1], text=["z"])) == ["y", "z"]


def test_unknown_column(load):
    with pytest.raises(InputError, match="Did you mean 'price'"):
        load(CLEAN, columns=["Price"])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert_frame_equal(read("-"), TABLE)


@pytest.mark.parametrize("form", ["clean", "UTF-16", "gzip", "empty rows"])
def test_mapped_files_read_alike(load, monkeypatch, form):
    monkeypatch.setattr(source, "_BLOCK", 8)
    assert_frame_equal(load(FORMS[form]), TABLE)


def test_the_frame_can_be_edited(load):
    frame = load("a,b,c\n1,1.5,true\n2,2.5,false\n")
    frame.loc[0, "a"], frame.loc[0, "b"], frame.loc[0, "c"] = 7, 7.5, False
    assert frame.iloc[0].tolist() == [7, 7.5, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("a,b\n", "no rows"),
        ("a,b", "no rows"),
        (bytes(range(256)) * 4, "not text"),
        (bytes(500), "not text"),
        (FORMS["gzip"][:-12], "cut short"),
        (b"PK\x03\x04 and no more", "not a sound xlsx"),
        (b"PAR1 and no more PAR1", "Parquet"),
    ],
)
def test_no_table(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_no_file(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"delimiter": ";;"},
        {"date_order": "x"},
        {"header": 0},
        {"sheet": "a"},
        {"encoding": "x"},
    ],
)
def test_bad_option(load, options):
    with pytest.raises(InputError, match=next(iter(options))):
        load(CLEAN, **options)


@pytest.mark.parametrize(("limit", "size"), [("BYTES", 1000), ("CELLS", 100), ("COLUMNS", 1)])
def test_limit(load, monkeypatch, limit, size):
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(InputError, match=f"more than {size:,}"):
        load(gzip.compress(b"a,b\n" + b"1,2\n" * 1000, mtime=0))
