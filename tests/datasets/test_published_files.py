"""Every value of the publishers' own files, against a separate reading of their raw text."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcopula.datasets import read_station
from tests.helpers import read_dated

TENTHS, SAME, INCHES, FAHRENHEIT = (0, 0.1), (0, 1), (0, 25.4), (-32, 5 / 9)

# File: separator, number of lines above the data, the date's cells, each variable's cell and unit.
LAYOUTS = {
    "IDCJAC0009_014015_1800_Data.csv": (",", 1, [2, 3, 4], {"prcp": (5, SAME)}),
    "RR_STAID002207.txt": (",", 21, [2], {"prcp": (3, TENTHS)}),
    "TX_STAID002207.txt": (",", 21, [2], {"tmax": (3, TENTHS)}),
    "POWER_Point_Daily.csv": (
        ",", 14, [0, 1, 2], {"prcp": (3, SAME), "tmax": (5, SAME), "tmin": (4, SAME)}
    ),
    "braemardata.txt": (" ", 7, [1, 2], {"prcp": (6, SAME), "tmax": (3, SAME), "tmin": (4, SAME)}),
    "noaa_cdo_old.csv": (
        ",", 1, [2], {"prcp": (3, TENTHS), "tmax": (6, TENTHS), "tmin": (7, TENTHS)}
    ),
    "noaa_cdo_standard.csv": (
        ",", 1, [2], {"prcp": (8, INCHES), "tmax": (12, FAHRENHEIT), "tmin": (13, FAHRENHEIT)}
    ),
    "produkt_klima_tag_05490.txt": (
        ";", 1, [1], {"prcp": (6, SAME), "tmax": (15, SAME), "tmin": (16, SAME)}
    ),
}  # fmt: skip


def number(cell):
    return np.nan if cell.strip() in ("", "---", "-999", "-9999") else float(cell.rstrip("*"))


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_value_equals_the_raw_text(shared, name):
    separator, skip, date, variables = LAYOUTS[name]
    path = shared / "data/formats" / name
    lines = path.read_text().splitlines()[skip:]
    rows = [["", *line.split()] for line in lines]
    if separator != " ":
        rows = list(csv.reader(lines, delimiter=separator))
    record = read_station(path, units="standard" if "standard" in name else None)
    assert list(record) == list(variables)
    assert list(record.index) == [pd.Timestamp("-".join(row[i] for i in date)) for row in rows]
    for variable, (cell, (shift, scale)) in variables.items():
        expected = [(number(row[cell]) + shift) * scale for row in rows]
        assert_allclose(record[variable], expected, atol=1e-12)


def test_ghcn_equals_the_raw_text(shared):
    path = shared / "data/formats/USW00023174.dly"
    record = read_station(path)
    expected = {name: {} for name in record}
    for line in path.read_text().splitlines():
        for day, start in enumerate(range(21, 269, 8), 1):
            value, quality = int(line[start : start + 5]), line[start + 6]
            if line[17:21].lower() in expected and value != -9999 and quality == " ":
                date = pd.Timestamp(int(line[11:15]), int(line[15:17]), day)
                expected[line[17:21].lower()][date] = value / 10
    assert {name: values.dropna().to_dict() for name, values in record.items()} == expected


def test_los_angeles_equals_the_converted_record(shared):
    record = read_station(shared / "data/formats/USW00023174.dly")
    converted = read_dated(shared / "data/daily/los_angeles.csv").loc["2015":]
    assert len(converted) > 3800
    assert_allclose(record.loc[converted.index], converted)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("ncei_access_resaved.csv", {}, {"prcp": [2.5, np.nan, 0, 13]}),
        ("ncei_service_fahrenheit.csv", {"units": "metric"}, "units='standard'"),
        ("cdo_rain_only_inches.csv", {"units": "metric"}, "units='standard'"),
        (
            "cdo_tavg_only_station.csv",
            {"units": "metric", "station": "SG000000001"},
            {"tavg": [27.1, 26.4]},
        ),
        ("ecad_no_staid.txt", {"station": 999}, "station='7'"),
        ("dwd_old_monthly.txt", {}, {"prcp": [40, 30], "tmax": [3, 5]}),
        ("ghcn_by_station.csv", {}, {"prcp": [2.5, 0], "tmax": [10, np.nan]}),
        ("power_region_equator.csv", {"station": "0,30"}, {"tmax": [26, np.nan]}),
    ],
)
def test_files_that_are_easily_misread(shared, name, options, expected):
    path = shared / "data/format_cases" / name
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            read_station(path, **options)
    else:
        assert_allclose(read_station(path, **options)[list(expected)].T, list(expected.values()))


def test_plain_records_equal_what_pandas_reads(shared):
    for path in sorted((shared / "data/daily").glob("*.csv")):
        record, expected = read_station(path), read_dated(path)
        assert_allclose(record.loc[expected.index, expected.columns], expected, err_msg=path.name)


def test_missing_months_at_braemar_are_not_zeros(shared):
    record = read_station(shared / "data/formats/braemardata.txt")
    assert (
        record.loc[["1959-04-01", "2005-05-01", "2005-06-01", "2005-07-01"]].isna().all(axis=None)
    )
    assert record.loc["1960-03-01", "tmin"] == 0
