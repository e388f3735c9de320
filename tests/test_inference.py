"""Types hold for the whole input and never change a value, wherever the deciding value stands."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from conftest import PAST_THE_SAMPLE, exactly

TEXT = object()  # The cells as they are written.

# Cells of one column, and the values that they become.
COLUMNS = [
    (["True", "FALSE", ""], [True, False, None]),
    (["yes", "no"], TEXT),
    (["true", "1"], TEXT),
    (["0", "-12", " 7 ", "9223372036854775807", "-9223372036854775808"], [0, -12, 7, 2**63 - 1, -(2**63)]),
    (["1", "9223372036854775808"], [Decimal(1), Decimal(2**63)]),
    (["1", "9" * 39], TEXT),
    (["501", "00501"], TEXT),
    (["1", "+4915550100"], TEXT),
    (["12E3", "45E1"], TEXT),
    (["12E3", "1.5"], [12000.0, 1.5]),
    (["1", "555 123 456"], TEXT),
    (["10.100.200.100", "192.168.100.200"], TEXT),
    (["1.100.200", "2.100.300"], TEXT),
    (["1", "2.5", "-.5", "1e-7", "+1.5"], [1.0, 2.5, -0.5, 1e-7, 1.5]),
    (["1.5", "inf"], [1.5, float("inf")]),
    (["0.1", "0.10000000000000001"], [Decimal("0.1"), Decimal("0.10000000000000001")]),
    (["9007199254740993", "0.5"], [Decimal(9007199254740993), Decimal("0.5")]),
    (["1.5", "1e400"], TEXT),
    (["1.5", "0." + "1" * 39], TEXT),
    (["1.234", "2.500"], [1.234, 2.5]),
    (['"1,234"', '"1,234.5"'], [1234.0, 1234.5]),
    (["1.234", '"1.234,5"'], [1234.0, 1234.5]),
    (['"1,234"', '"5,678"'], ["1,234", "5,678"]),
    (["1.234", '"1,5"'], ["1.234", "1,5"]),
    (['"1,5"', "1.234"], ["1,5", "1.234"]),
    (["1", "$12.50"], TEXT),
    (["1", '"2"'], ["1", "2"]),
    (["1", "NA", "n/a", "NULL", "\\N", '""'], [1, None, None, None, None, None]),
    (["NA", "4"], [None, 4]),
    (["NA", "x"], TEXT),
    (["", "4"], [None, 4]),
    (["", "x"], [None, "x"]),
    (["1", '"NA"'], ["1", "NA"]),
    (["2024-02-29", "2024/1/31", "31 Jan 2024", '"Jan 31, 2024"'], [date(2024, 2, 29), *[date(2024, 1, 31)] * 3]),
    (["2024-01-01", "2023-02-29"], TEXT),
    (["01.02.2024", "31.01.2024"], [date(2024, 2, 1), date(2024, 1, 31)]),
    (["1/2/2024", "1/31/2024"], [date(2024, 1, 2), date(2024, 1, 31)]),
    (["01/01/2024", "03/04/2024"], TEXT),
    (["13/01/2024", "01/13/2024"], TEXT),
    (["31.01.24", "1700000000"], TEXT),
    (["2024-01-31", "2024-01-31T09:05"], [datetime(2024, 1, 31), datetime(2024, 1, 31, 9, 5)]),
    (["1/31/2024 12:30 AM", "1/31/2024 1:05:07 PM"], [datetime(2024, 1, 31, 0, 30), datetime(2024, 1, 31, 13, 5, 7)]),
    (
        ["2024-01-31T09:00:00Z", "2024-01-31 09:00:00.5-0130"],
        [datetime(2024, 1, 31, 9, tzinfo=UTC), datetime(2024, 1, 31, 10, 30, 0, 500000, UTC)],
    ),
    (["2024-01-31 09:00:00", "2024-01-31 09:00:00Z"], TEXT),
    (["9999-01-01 00:00:00", "2024-01-01 00:00:00.000000001"], TEXT),
    (["2024-01-31 09:00:00", "2016-12-31 23:59:60"], TEXT),
]

OPTIONS = [
    (["1.234", "5"], ["--decimal", "comma"], [1234, 5]),
    (['"1,234"'], ["--decimal", "point"], [1234]),
    (["00501", "$1.00", '"(1,200.00)"'], ["--type", "v=int64"], [501, 1, -1200]),
    (["12.5", "€3"], ["--type", "v=decimal(5,2)"], [Decimal("12.50"), Decimal("3.00")]),
    (["1.50", "NA"], ["--type", "v=text"], ["1.50", "NA"]),
    (["yes", "0"], ["--type", "v=boolean"], [True, False]),
    (["17:45", "5:45:01 AM"], ["--type", "v=time"], [time(17, 45), time(5, 45, 1)]),
    (["03/04/2024"], ["--date-format", "%m/%d/%Y"], [date(2024, 3, 4)]),
    (["31.01.24 10:00"], ["--date-format", "v=%d.%m.%y"], [datetime(2024, 1, 31, 10)]),
    (["20240131"], ["--date-format", "v=%Y%m%d"], [date(2024, 1, 31)]),
    (["1700000000"], ["--date-format", "epoch"], [datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)]),
    (["1500"], ["--date-format", "v=epoch-ms"], [datetime(1970, 1, 1, 0, 0, 1, 500000, UTC)]),
    (
        ["2024-07-01 12:00"],
        ["--type", "v=timestamptz", "--time-zone", "Europe/Berlin"],
        [datetime(2024, 7, 1, 10, tzinfo=UTC)],
    ),
    (["1", "-999", "-"], ["--null", "-999", "--null", "-"], [1, None, None]),
    (["x", "-", '"-"', "NA"], ["--null", "-"], ["x", None, "-", "NA"]),
]

MISFITS = [
    ("1.5", "int64", [], "rounded"),
    ("128", "int8", [], "range"),
    ("-1", "uint64", [], "range"),
    ("1.234", "decimal(5,2)", [], "rounded"),
    ("1000", "decimal(5,2)", [], "range"),
    ("0.123456789", "float32", [], "rounded"),
    ('"1,234"', "double", [], "--decimal"),
    ("03/04/2024", "date", [], "--date-format"),
    ("2024-01-31 09:00", "date", [], "time of day"),
    ("0000-00-00", "date", [], "--null"),
    ("2024-01-31 09:00", "timestamptz", [], "--time-zone"),
    ("2024-01-31 09:00Z", "timestamp", [], "--time-zone"),
    ("2024-10-27 02:30", "timestamptz", ["--time-zone", "Europe/Berlin"], "twice"),
    ("2024-01-31 09:00:00.1234567", "timestamp", [], "precise"),
]


def table(cells):
    return "id,v\n" + "".join(f"1,{cell}\n" for cell in cells)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("cells, expected", COLUMNS, ids=["|".join(cells)[:50] for cells, _ in COLUMNS])
def test_column(place, cells, expected, late):
    padding = [cells[0]] * (PAST_THE_SAMPLE // (len(cells[0]) + 3) if late else 0)
    values = place.read(table(padding + cells))[0]["v"]
    assert len(values) == len(padding) + len(cells)
    assert exactly({"v": values[len(padding) :]}) == exactly({"v": cells if expected is TEXT else expected})


@pytest.mark.parametrize("cells, options, expected", OPTIONS)
def test_options(place, cells, options, expected):
    assert exactly(place.read(table(cells), *options)[0]) == exactly({"id": [1] * len(cells), "v": expected})


@pytest.mark.parametrize("cell, kind, options, why", MISFITS)
def test_nothing_is_cut_or_guessed(place, cell, kind, options, why):
    error = place.refusal(table([cell]), "out.parquet", "--header", "--type", f"v={kind}", *options)
    assert f'in.csv, line 2, column "v", value "{cell.strip(chr(34))}"' in error and why in error


@pytest.mark.parametrize(
    "content, expected, note",
    [
        ("a;b\n1.234;x\n", ["1.234"], "--decimal"),
        ("a;b\n1.234;0,5\n", [1234], "thousands"),
        ("a;b\n1.234;0.5\n", [1.234], ""),
        ("a\tb\n1.234\t0,5\n", [1234], "thousands"),
        ('a,b\n1.250,"8,10"\n', ["1.250"], "--decimal"),
        ("a,b\n4.125,1.100.200\n", [4.125], ""),
        ('a,b\n"1,2",0.5\n', ["1,2"], "--decimal"),
        ("a,b\n1,x\n2,x\nzwei,x\n", ["1", "2", "zwei"], "line 4"),
        ("a,b\n2024-01-01,x\n2024-01-02,x\n0000-00-00,x\n", ["2024-01-01", "2024-01-02", "0000-00-00"], "line 4"),
        ("a,b\n1,x\nNA,x\n", [1, None], "--null"),
    ],
)
def test_other_columns_and_notes(place, content, expected, note):
    columns, notes = place.read(content)
    assert exactly({"a": columns["a"]}) == exactly({"a": expected}) and note in notes


def test_nanoseconds_are_kept(place):
    text = table(["2024-01-31 09:00:00", "2024-01-31 09:00:00.123456789"])
    place.publish(text, "out.parquet")
    assert place.run("publish", "out.parquet", "--to", "-").stdout == text


def test_the_machines_zone_and_locale_do_not_matter(place):
    text = "at,x\n2024-01-31 09:00:00,1.5\n"
    assert place.publish(text, "-", env={"TZ": "Asia/Tokyo", "LC_ALL": "de_DE.UTF-8"}).stdout == text


@pytest.mark.parametrize("padding", [0, PAST_THE_SAMPLE // 13])
def test_a_column_has_one_order_of_day_and_month(place, padding):
    place.sql("create table t (id integer, v date);")
    content = table(["13/02/2024"] * (padding + 1) + ["01/13/2024"])
    assert f"line {padding + 3}" in place.refusal(content, "out.db", "--table", "t", "--mode", "append")
