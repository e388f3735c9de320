"""Workbooks as people and programs save them, and ours as others read them."""

import io
import random
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import fastexcel
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from conftest import exactly
from test_parquet import VALUES

TABLE = [["id", "name"], [1, "a"], [2, "b"]]
COLUMNS = {"id": [1, 2], "name": ["a", "b"]}


def workbook(*sheets, hidden=(), names=None, **options):
    """A sheet is a list of rows. A cell may be a pair of a value and its format."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, options) as book:
        for number, rows in enumerate(sheets, 1):
            sheet = book.add_worksheet(f"Tab {number}")
            sheet.hide() if number in hidden else sheet.activate()
            for r, row in enumerate(rows):
                for c, cell in enumerate(row):
                    value, code = cell if isinstance(cell, tuple) else (cell, None)
                    sheet.write(r, c, value, None if code is None else book.add_format({"num_format": code}))
        for name, cells in (names or {}).items():
            book.define_name(name, cells)
    return out.getvalue()


def edited(book, **changes):
    """Has a function change each part whose name ends in the keyword."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            change = changes.get(name.split("/")[-1].removesuffix(".xml"), lambda text: text)
            new.writestr(name, change(old.read(name).decode()))
    return out.getvalue()


def with_rows(xml, prefix=""):
    sheet = f"<{prefix}worksheet><{prefix}sheetData>{xml}</{prefix}sheetData></{prefix}worksheet>"
    return edited(workbook(TABLE), sheet1=lambda _: sheet)


def read(place, book, *options):
    return place.read_file("in.xlsx", book, *options)


def refusal(place, book, *options, **more):
    return place.refuse_file("in.xlsx", book, *options, **more)


def cells(path):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(path).active.iter_rows()]


@pytest.mark.parametrize(
    "values, code, expected",
    [
        ([1, 2.0], None, [1, 2]),
        ([19.99, 0.1 + 0.2, 1e-7], "0.0%", [19.99, 0.3, 1e-7]),
        (["00501", "12", " x "], None, ["00501", "12", " x "]),
        ([501, 33101, 1234567], "00000", ["00501", "33101", "1234567"]),
        ([12345678], '"SSN "000\\-00-0000', ["SSN 012-34-5678"]),
        ([1.5], "00000", [1.5]),
        ([5], '#,##0 "days";[Red]-0', [5]),
        ([1, "N/A", None, 3], None, [1, None, None, 3]),
        ([True, False], None, [True, False]),
        ([45322, 59, 61], 14, [date(2024, 1, 31), date(1900, 2, 28), date(1900, 3, 1)]),
        ([45322, 45322.5], "[$-407]d. mmmm yyyy;@", [datetime(2024, 1, 31), datetime(2024, 1, 31, 12)]),
        ([datetime(2024, 1, 31, 23, 59, 59, 999000)], 22, [datetime(2024, 1, 31, 23, 59, 59, 999000)]),
        ([time(9, 30)], "h:mm AM/PM", ["09:30:00"]),
        ([timedelta(hours=100, seconds=1)], "[h]:mm:ss", ["100:00:01"]),
        ([45322, 45323, 60], 14, ["2024-01-31", "2024-02-01", "60"]),
        (["a\x01\r\n_x0041_ <&> 😀"], None, ["a\x01\r\n_x0041_ <&> 😀"]),
    ],
)
@pytest.mark.parametrize("inline", [False, True])
def test_values(place, values, code, expected, inline):
    rows = [["n", "v"], *([n, (value, code)] for n, value in enumerate(values))]
    assert exactly(read(place, workbook(rows, constant_memory=inline), "--select", "v")[0]) == exactly({"v": expected})


def test_numbers_stored_as_text_get_a_note(place):
    book = workbook([["zip", "price"], ["00501", "1,5"], ["10001", "2"]])
    assert "numbers as text in price," in read(place, book)[1]
    assert read(place, book, "--type", "price=double")[0] == {"zip": ["00501", "10001"], "price": [1.5, 2]}


def test_the_1904_system(place):
    book = workbook([["d"], [(date(2024, 1, 31), 14)], [(0, 14)]], date_1904=True)
    assert read(place, book)[0] == {"d": [date(2024, 1, 31), date(1904, 1, 1)]}


def test_xml_as_other_programs_write_it(place):
    header = (
        '<row><c t="s"><v>0</v></c><c t="inlineStr"><is><r><t>na</t></r><r><t>me</t></r><rPh><t>x</t></rPh></is></c>'
    )
    rows = """</row>\n <row r='3'> <c r="A3"><f>1</f><v>1.0000000000000000E0</v></c><c t="str"><f/><v>a</v></c></row>
        <row><c><v>2</v></c><c t="inlineStr"><is><t><![CDATA[]]>&#98;</t></is></c></row>
        <row><c t="str"><f>""</f><v></v></c><c s="0"/></row>"""
    for prefix in ["", "x:"]:
        xml = (header + rows).replace("</", "\0").replace("<", f"<{prefix}").replace("\0", f"</{prefix}")
        assert exactly(read(place, with_rows(xml.replace("<x:!", "<!"), prefix))[0]) == exactly(COLUMNS)
    numbers = "".join(f'<row><c t="{kind}"><v>{text}</v></c></row>' for kind, text in [("n", "19.989999999999998")])
    assert read(place, with_rows(numbers), "--decimal", "comma")[0] == {"column_1": [19.99]}


def test_formulas_without_results_are_bad_rows(place):
    book = openpyxl.Workbook()
    for row in [["a", "b"], [1, 2], [3, "=A3*2"]]:
        book.active.append(row)
    book.save(place / "openpyxl.xlsx")
    for content in [(place / "openpyxl.xlsx").read_bytes(), workbook([["a", "b"], [1, 2], [3, "=A3*2"]])]:
        message = refusal(place, content)
        assert 'row 3, column "b"' in message and "no saved result" in message
    assert read(place, content, "--max-rejects", 1)[0] == {"a": [1], "b": [2]}


@pytest.mark.parametrize(
    "rows, noted",
    [
        ([["Report"], *TABLE], True),
        ([["Report"], ["January"], [], *([None, *row] for row in TABLE)], True),
        ([[None, "Report"], *TABLE], True),
        ([[], [], *([None, None, *row] for row in TABLE)], False),
        ([TABLE[0], TABLE[1], [(None, "0")], TABLE[2], [(None, "0")]], False),
    ],
)
def test_titles_and_margins(place, rows, noted):
    columns, notes = read(place, workbook(rows))
    assert (exactly(columns), "skipped the title" in notes) == (exactly(COLUMNS), noted)


def test_headers(place):
    assert "--skip-rows 1" in refusal(
        place, workbook([["Sales", None, "Costs"], ["a", "b", "c"], [1, 2, 3], [4, 5, 6]])
    )
    assert read(place, workbook(TABLE[1:]), "--columns", "id,name")[0] == COLUMNS
    assert read(place, workbook([["x", "y"], *TABLE]), "--skip-rows", 1)[0] == COLUMNS
    columns, notes = read(place, workbook([[None, "a", "a"], [1, 2, 3]]))
    assert list(columns) == ["column_1", "a", "a_2"] and "repeated names" in notes
    assert read(place, workbook(TABLE[:1]), "--allow-empty")[0] == {"id": [], "name": []}
    assert read(place, workbook([["a"], [1], [], [2], [(None, "0")]]))[0] == {"a": [1, None, 2]}


def test_sheets_and_ranges(place):
    book = workbook([], [["secret"], [1]], TABLE, [["x"], *([9, *row, 9] for row in TABLE), [9, 9, 9]], hidden=[2],
                    names={"Mine": "='Tab 4'!$B$2:$C$4"})  # fmt: skip
    columns, notes = read(place, book)
    assert columns == COLUMNS and 'read the sheet "Tab 3", and not "Tab 4", "Tab 2"' in notes
    for options in [("--sheet", "tab 3"), ("--sheet", 4, "--range", "b2:c4"), ("--range", "mine")]:
        columns, notes = read(place, book, *options)
        assert columns == COLUMNS and "note" not in notes
    assert "Tab 1, Tab 2" in refusal(place, book, "--sheet", "Nope")
    assert "no values" in refusal(place, book, "--sheet", 1)
    assert "B3:F100" in refusal(place, book, "--range", "C4:B2", status=2)


def test_late_rows_count_too(place):
    rows = [["id", "name"], *([n, f"name {n}"] for n in range(20_000)), [0.5, "z", None, "aside"]]
    columns, notes = read(place, workbook(rows))
    assert exactly(columns) == exactly(
        {
            "id": [float(row[0]) for row in rows[1:]],
            "name": [row[1] for row in rows[1:]],
            "column_4": [None] * 20_000 + ["aside"],
        }
    )
    assert "beside its table" in notes
    assert "row 20002" in refusal(place, workbook(rows), "--type", "id=int64")


def test_more_shared_text_than_memory(place):
    texts = [f"{n} " + "x" * 3000 for n in range(8000)]
    rows = [[n, text] for n, text in enumerate(texts + random.Random(1).sample(texts, 2000))]
    assert read(place, workbook([["n", "s"], *rows]), "--memory", "128MB")[0]["s"] == [row[1] for row in rows]


def test_bad_files(place):
    good = workbook([["id", "name"], *([n, str(n)] for n in range(3000))])
    at = zipfile.ZipFile(io.BytesIO(good)).getinfo("xl/worksheets/sheet1.xml").header_offset + 9000
    for content, cause in [
        (good[:-30], "cut off"),
        (b"a,b\n1,2\n", "no zip archive"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "Excel 97"),
        (good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :], "damaged"),
        (edited(good, sheet1=lambda text: text[:5000]), "cut off"),
        (edited(good, sharedStrings=lambda _: "<sst/>"), "not there"),
        (with_rows('<row r="2"/><row r="1"/>'), "out of order"),
        (with_rows("<row><c><v>1</v></c></row><row><c><v>x</v></c></row>"), "should hold a number"),
    ]:
        message = refusal(place, content)
        assert cause in message and "in.xlsx" in message


def test_what_we_write(place):
    values = {
        "n": [1, -(10**15) + 1],
        "x": [0.1 + 0.2, None],
        "money": [Decimal("1.50"), None],
        "flag": [True, False],
        "day": [date(1900, 3, 1), date(9999, 12, 31)],
        "at": [datetime(2024, 1, 31, 9, 5, 1, 250000), None],
        "clock": [time(23, 59, 59), None],
        "text": ["=1+1", " 00501 <&>\r\n"],
    }
    pq.write_table(pa.table(values), place / "in.parquet")
    assert "note" not in place.run("publish", "in.parquet", "--to", "out.xlsx", "--out-sheet", "R&D").stderr
    values["money"][0] = 1.5
    assert cells(place / "out.xlsx")[1:] == [
        [datetime.combine(v, time()) if type(v) is date else v for v in row]
        for row in zip(*values.values(), strict=True)
    ]
    sheet = openpyxl.load_workbook(place / "out.xlsx").active
    assert (sheet.title, sheet.freeze_panes, sheet["H2"].data_type, sheet["C2"].number_format) == (
        "R&D",
        "A2",
        "s",
        "0.00",
    )
    theirs = fastexcel.read_excel(place / "out.xlsx").load_sheet(0).to_arrow().to_pydict()
    assert [theirs[name] for name in ["n", "x", "flag", "at"]] == [values[name] for name in ["n", "x", "flag", "at"]]


def test_what_excel_would_change_is_text(place):
    row = ["1234567890123456", "NaN", "5e-324", "1899-12-31", "2024-01-31 09:00:00.000001"]
    notes = place.publish("a,b,c,d,e\n" + ",".join(row) + "\n1,1,1,,\n", "out.xlsx").stderr
    assert cells(place / "out.xlsx")[1:] == [row, [1, 1, 1, None, None]] and "as text in a, b, c, d, e" in notes
    assert "32,767" in place.refusal("s\n" + "😀" * 16_384 + "\n", "long.xlsx")


@pytest.mark.parametrize("name", VALUES)
def test_type(place, name):
    kind, value, text = VALUES[name]
    pq.write_table(pa.table({"n": [1, 2], "v": pa.array([value, None], kind)}), place / "in.parquet")
    place.run("publish", "in.parquet", "--to", "out.xlsx")
    text = f'"{text}"' if name in ("uint64", "long decimal", "duration") else text
    assert place.run("publish", "out.xlsx", "--to", "-").stdout == f"n,v\n1,{text}\n2,\n"


def test_instants_stay_instants(place):
    place.publish("n,at\n1,2024-01-31T09:00:00+01:00\n", "out.xlsx")
    assert read(place, (place / "out.xlsx").read_bytes())[0]["at"] == [datetime(2024, 1, 31, 8, tzinfo=UTC)]


def test_too_many_rows_for_a_sheet(place):
    full = "n\n" + "1\n" * 1_048_575
    place.publish(full, "out.xlsx")
    assert "1,048,575 rows" in place.refusal("n\n1\n", "out.xlsx", "--mode", "append")
    assert "1,048,575 rows" in place.refusal(full + "2\n", "more.xlsx")
    assert len(place.report(full + "2\n", "out/", "--format", "xlsx")["outputs"][0]["files"]) == 2
    assert place.run("publish", "out", "--to", "-").stdout == full + "2\n"


def test_append_never_rewrites_someone_elses_workbook(place):
    book = workbook(TABLE, TABLE)
    assert "another program" in place.refusal("id,name\n3,c\n", place.write("out.xlsx", book), "--mode", "append")
    assert (place / "out.xlsx").read_bytes() == book
