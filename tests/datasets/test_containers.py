"""Workbooks, archives and compressed files."""

import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest

from skcopula.datasets import containers
from tests.datasets import samples
from tests.datasets.samples import check

TEXT = b"date,prcp\n2001-02-01,1.5\n2001-02-02,0\n"
FRAME = pd.DataFrame({"Date": pd.date_range("2001-02-01", periods=2), "Rain (mm)": [1.5, 0]})


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(**sheets):
    data = io.BytesIO()
    with pd.ExcelWriter(data, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return data.getvalue()


def with_notes(data):
    return zipped(**{"a/rain.csv": data, "__MACOSX/a/._rain.csv": data, "Note.txt": "Thanks"})


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, with_notes])
def test_compressed_tables_and_workbooks(read, pack):
    check(read(pack(TEXT)), "2001-02-01", prcp=[1.5, 0])
    check(read(pack(workbook(rain=FRAME))), "2001-02-01", prcp=[1.5, 0])


def test_sheets(read):
    notes = pd.DataFrame({"About": ["Read by the miller"]})
    check(read(workbook(notes=notes, rain=FRAME)), "2001-02-01", prcp=[1.5, 0])
    both = workbook(notes=notes, north=FRAME, south=FRAME.assign(**{"Rain (mm)": ["2,5", 3.5]}))
    with pytest.raises(ValueError, match="sheet=1 for 'north', sheet=2 for 'south'"):
        read(both)
    for sheet in ("south", 2):
        check(read(both, sheet=sheet), "2001-02-01", prcp=[2.5, 3.5])
    with pytest.raises(ValueError, match="no sheet 'east'"):
        read(both, sheet="east")


def test_a_workbook_whose_dates_a_spreadsheet_converted_in_part(read):
    with pytest.raises(ValueError, match=r"13/01/2001.*spreadsheet"):
        read(workbook(rain=FRAME.assign(Date=[pd.Timestamp("2001-12-01"), "13/01/2001"])))


def test_dwd_archive(read):
    members = {
        "Metadaten_Geographie_00044.txt": "Stations_id;Stationshoehe;von_datum\n44;44.0;19690101",
        "Metadaten_Parameter_klima_tag_00044.html": "<html>Höhe</html>".encode("latin-1"),
        "produkt_klima_tag_20010201_20010204_00044.txt": samples.DWD,
    }
    pd.testing.assert_frame_equal(read(zipped(**members)), read(samples.DWD))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, with_notes])
def test_a_damaged_or_oversized_archive_is_refused(read, pack, monkeypatch):
    with pytest.raises(ValueError, match="cannot be unpacked"):
        read(pack(TEXT)[:-12])
    monkeypatch.setattr(containers, "MOST_BYTES", 10**6)
    with pytest.raises(ValueError, match="more than 1 MB"):
        read(pack(TEXT + b"\n" * 10**6))
