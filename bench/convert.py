"""Peers that are libraries of rows, used as their manuals advise for large files."""

from pathlib import Path

import fastavro
import polars as pl
import xlsxwriter
from lxml import etree

AVRO_TYPES = {
    pl.Int64: "long",
    pl.String: "string",
    pl.Float64: "double",
    pl.Boolean: "boolean",
    pl.Date: {"type": "int", "logicalType": "date"},
    pl.Datetime: {"type": "long", "logicalType": "local-timestamp-micros"},
    pl.Decimal: {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
}


def write_avro(source: str, out: str) -> None:
    frame = pl.read_parquet(source)
    types = {str(kind): avro for kind, avro in AVRO_TYPES.items()}
    fields = [{"name": name, "type": ["null", types[str(kind.base_type())]]} for name, kind in frame.schema.items()]
    with Path(out).open("wb") as file:
        schema = {"type": "record", "name": "row", "fields": fields}
        fastavro.writer(file, schema, frame.iter_rows(named=True), codec="snappy", sync_interval=64_000)


def write_xlsx(source: str, out: str) -> None:
    frame = pl.read_parquet(source)
    with xlsxwriter.Workbook(out, {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, frame.columns)
        for number, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(number, 0, row)


def write_xml(source: str, out: str) -> None:
    frame = pl.read_parquet(source).cast(pl.String)
    with etree.xmlfile(out, encoding="utf-8") as file, file.element("table"):
        for values in frame.iter_rows(named=True):
            row = etree.Element("row")
            for name, text in values.items():
                if text is not None:
                    etree.SubElement(row, name).text = text
            file.write(row, "\n")


def read_xml(source: str, out: str) -> None:
    """It leaves all values text, which spares it tablepub's inference."""
    rows = []
    for _, row in etree.iterparse(source, tag="row"):
        rows.append({cell.tag: cell.text for cell in row})
        row.clear()
    pl.DataFrame(rows).write_parquet(out, compression="snappy")
