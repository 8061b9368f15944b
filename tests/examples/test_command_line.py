"""The examples read a record rightly, or say why they cannot."""

import importlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.datasets import samples
from tests.examples.running import FOLDER

PLAIN = "date,prcp,tmax\n2001-02-01,1.5,10\n2001-02-02,,-4\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    common = importlib.import_module("_common")

    def load(text, *options):
        path = tmp_path / "record.csv"
        if text is not None:
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        args = common.make_parser("Title").parse_args([str(path), *options])
        return common.load_record(args, ["tmax", "prcp"])

    return load


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff\r\n" + PLAIN.replace("\n", "\r\n\r\n") + ",,\r\n",
        'Note, TMAX ,PRCP,Date\n"cold, dry",-4,NA,2001/2/2\né,10,1.5,2001/2/1\n'.encode("cp1252"),
        PLAIN.replace("date", ""),
        "Rain at the mill\n\n" + PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace(",,", ",-99.9,").replace("date", "day"),
        PLAIN.replace("-02-", "02"),
        PLAIN.replace("01,", "01 00:00:00+01:00,").replace("02,", "02 00:00:00+02:00,"),
    ],
)
def test_forms_of_a_plain_csv(load, text):
    record = load(text)
    assert list(record) == ["tmax", "prcp"]
    assert list(record.index) == list(pd.date_range("2001-02-01", periods=2))
    assert_allclose(record, [[10, 1.5], [-4, np.nan]])


def test_units_and_stations_reach_the_readers(load):
    assert_allclose(load(PLAIN, "--units", "standard").iloc[0], [-110 / 9, 38.1])
    options = ["--units", "standard", "--station", "USC00000001"]
    assert_allclose(load(samples.CDO_CURRENT, *options).iloc[0], [10, 12.7])
    text = PLAIN.replace("2001-02-01", "01/02/2001").replace("2001-02-02", "02/02/2001")
    options = ["--read", "dayfirst=True", "--read", "columns={'gauge': 'prcp'}"]
    assert load(text.replace("prcp", "gauge"), *options).index[0] == pd.Timestamp("2001-02-01")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (PLAIN.replace("1.5", "1,5"), "line 2.*decimal commas"),
        (PLAIN.replace("1.5", '"1,500"'), 'line 2.*--read "decimal='),
        (PLAIN.replace("2001-02-0", "1/2/200"), '--read "dayfirst=True"'),
        (PLAIN.replace("2001-02-01", "01/02/2001"), "line 3.*not a date"),
        (PLAIN.replace("2001-02-01", "2001-02-30"), "line 2.*not a date"),
        (PLAIN.replace("2001-02-02", "2001-02-01"), "comes twice"),
        (PLAIN.replace("tmax", "tmin"), "needs tmax.*prcp, tmin"),
        (PLAIN.replace(",10", ",85"), "--units standard"),
        ("", "no rows"),
        (None, "Cannot open"),
        (samples.CDO_CURRENT, "--units standard.*--units metric"),
        (samples.CDO_CURRENT.replace("USC00000001", "72503014732"), "NOAA product"),
        (samples.BOM, "needs tmax"),
        (PLAIN.replace("1.5", ""), "needs prcp"),
        (PLAIN.replace(",10", ","), "no date has them all"),
        (samples.DWD.replace("44;20010204", "45;20010204"), "--station 44"),
    ],
)
def test_what_could_be_misread_is_refused_with_the_reason(load, text, reason):
    with pytest.raises(SystemExit, match=reason):
        load(text)
