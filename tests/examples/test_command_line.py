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


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (PLAIN.replace(",", ";").replace(".", ","), "semicolons"),
        (PLAIN.replace(",", "\t"), "tabs"),
        (PLAIN.replace("1.5", "1,5"), "line 2.*Decimal commas"),
        (PLAIN.replace("1.5", '"1,500"'), "line 2, has a decimal comma"),
        (PLAIN.replace("2001-02-01", "01/02/2001"), "Day-first"),
        (PLAIN.replace("2001-02-01", "01-02-01"), "Day-first"),
        (PLAIN.replace("2001-02-01", "01022001"), "YYYY-MM-DD"),
        (PLAIN.replace("2001-02-01", "2001-02-30"), "not a day"),
        (PLAIN.replace("2001-02-02", "2001-02-01"), "line 3, comes twice"),
        ("Rain at the mill\n\n" + PLAIN, "line 3, below a title row"),
        (",Rain at the mill,\n" + PLAIN, "line 2, below a title row"),
        (PLAIN.replace("tmax", "tmin"), "'tmax'.*date, prcp, tmin"),
        (PLAIN.replace("date", "day"), "no 'date' column"),
        (PLAIN.replace("1.5", "T"), "trace"),
        (PLAIN.replace("1.5", "-99.9"), "missing value"),
        (PLAIN.replace(",10", ",85"), "--units standard"),
        (PLAIN.encode("utf-16"), "UTF-8"),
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
