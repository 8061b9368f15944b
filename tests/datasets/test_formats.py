import csv
import io
from functools import partial

import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from skcopula.datasets import UnknownFormatError, load_fort_collins
from tests.datasets import samples
from tests.datasets.samples import check, dly

UNITS = {"cdo_current": "standard"}


def test_fort_collins_is_a_whole_century():
    record = load_fort_collins()
    assert list(record) == ["prcp", "tmax", "tmin"]
    assert list(record.index) == list(pd.date_range("1900", "1999-12-31"))
    assert record.notna().all(axis=None)
    assert record["prcp"].idxmax() == pd.Timestamp("1997-07-29")  # the Spring Creek flood


def test_records_of_different_periods_can_be_joined(read):
    whole = load_fort_collins()[:400]
    for record in (whole, read(whole.to_csv()), read(whole.drop(whole.index[9]).to_csv())):
        joined = pd.DataFrame({"old": record["tmax"][:300], "new": record["tmax"][200:]})
        assert len(joined) == 400 and len(joined.dropna()) == 100


def test_ghcn_flags(read):
    record = read(samples.GHCN)
    assert len(record) == 28
    check(
        record[:5],
        "2001-02-01",
        prcp=[2.5, 0, 0, nan, 100.3],
        tmax=[12.3, -4.5, nan, 1, nan],
        tmin=[-0.5, -15, nan, 0, nan],
    )


def test_ghcn_accumulation_reaches_back_into_the_month_before(read):
    text = dly("PRCP", [5] * 30 + [0], "200101") + dly("PRCP", [0, 300, 7, 90])
    text += dly("MDPR", [-9999, 300, -9999, 90]) + dly("DAPR", [-9999, 3])
    check(read(text)["2001-01-30":"2001-02-04"], "2001-01-30", prcp=[0.5, nan, nan, nan, 0.7, nan])


def test_ghcn_absent_months_are_gaps(read):
    record = read(dly("PRCP", [1] * 31, "189912") + dly("PRCP", [1] * 28, "190002"))
    assert record["prcp"].isna().tolist() == [False] * 31 + [True] * 31 + [False] * 28


def test_cdo_current(read):
    record = read(samples.CDO_CURRENT, units="standard")
    check(record, "2001-02-01", prcp=[12.7, 0, nan, nan, 0], tmax=[10, -20, nan, nan, nan])
    metric = '"STATION","NAME","DATE","PRCP","TMAX"\n"USC00000001","A","2001-02-01","0.5","5.0"'
    assert read(metric, units="metric").iloc[0].tolist() == [0.5, 5]
    with pytest.raises(ValueError, match="units='metric'"):
        read(metric, units="standard")
    with pytest.raises(ValueError, match=r"units='standard'.*units='metric'"):
        read(samples.CDO_CURRENT)


def test_cdo_old_is_in_tenths(read):
    for units in (None, "metric"):
        record = read(samples.CDO_OLD, units=units)
        check(record, "2001-02-01", prcp=[4.1, 0, nan, nan, nan], tmin=[-3.3, nan, nan, 0.5, nan])
    with pytest.raises(ValueError, match="tenths"):
        read(samples.CDO_OLD, units="standard")


@pytest.mark.parametrize(
    ("element", "value", "standard", "metric"), [("PRCP", "0.5", 12.7, 0.5), ("TMAX", "50", 10, 5)]
)
def test_cdo_old_asks_where_tenths_are_not_proven(read, element, value, standard, metric):
    text = f"STATION,DATE,{element}\nGHCND:USC00000001,20010201,{value}\n"
    with pytest.raises(ValueError, match="units="):
        read(text)
    assert read(text, units="standard").iloc[0, 0] == pytest.approx(standard)
    assert read(text, units="metric").iloc[0, 0] == metric


@pytest.mark.parametrize(
    "text",
    [
        "STATION,DATE,NAME,PRCP,TMAX\nASN00001234,2001-02-01,A,12,267",
        '"STATION","NAME","DATE","PRCP","TMAX"\n"ASN00001234","A","2001-02-01","   12","  267"',
    ],
)
def test_cdo_unconverted_values_are_tenths(read, text):
    check(read(text), "2001-02-01", prcp=[1.2], tmax=[26.7])


def test_cdo_accumulation(read):
    rows = ["01,,,1.0", "02,,,0.0", "03,2,30.0,", "04,,,2.0"]
    text = "STATION,NAME,DATE,DAPR,MDPR,PRCP\n"
    text += "".join(f"US1COLR0001,A,2001-02-{row}\n" for row in rows)
    check(read(text, units="metric"), "2001-02-01", prcp=[1, nan, nan, 2])


@pytest.mark.parametrize(
    ("value", "units", "truth"), [(88, "metric", "°F"), (31.1, "standard", "°C")]
)
def test_cdo_refuses_units_that_its_temperatures_contradict(read, value, units, truth):
    text = "STATION,NAME,DATE,TMAX\n"
    text += "".join(f"USC00000001,A,2001-07-0{day},{value}\n" for day in range(1, 6))
    with pytest.raises(ValueError, match=truth):
        read(text, units=units)


def test_met_office_marks_and_notes(read):
    check(
        read(samples.MET_OFFICE),
        "2000-11-01",
        "MS",
        prcp=[101.5, 88, nan, nan, 60.2, 45],
        tmax=[8.1, nan, 5, nan, 9.9, 12],
        tmin=[2, -0.5, -1, nan, 1.1, 4],
    )


def test_ecad_quality_codes_and_changing_sources(read):
    check(read(samples.ECAD, "latin-1"), "2001-02-01", tmin=[-3.4, nan, nan, 0.6])
    without_station = samples.ECAD.replace("STAID, ", "").replace("    7,", "").replace("TN", "TG")
    check(read(without_station), "2001-02-01", tavg=[-3.4, nan, nan, 0.6])


def test_dwd_climate_station(read):
    check(
        read(samples.DWD),
        "2001-02-01",
        prcp=[2.5, nan, nan, 0],
        tmax=[3.5, nan, nan, 4],
        tmin=[-1.5, -2, nan, 0.1],
    )


def test_dwd_other_products(read):
    gauge = "STATIONS_ID;MESS_DATUM;QN_6;  RS; RSF;eor\n 6;20010201; 9; 0.6; 6;eor\n"
    check(read(gauge), "2001-02-01", prcp=[0.6])
    old = "Stations_ID; Mess_Datum; NIEDERSCHLAGSHOEHE;eor\n 6;18810201; 0.6;eor\n\x1a"
    check(read(old), "1881-02-01", prcp=[0.6])
    monthly = "STATIONS_ID;MESS_DATUM_BEGINN;MESS_DATUM_ENDE;MO_TX;MX_TX;MO_RR;eor\n"
    monthly += "6;20010201;20010228;4.5;12.0;40.1;eor\n6;20010401;20010430;-999;20.0;9.0;eor\n"
    check(read(monthly), "2001-02-01", "MS", prcp=[40.1, nan, 9], tmax=[4.5, nan, nan])


def test_bom_accumulation_blanks_all_its_days(read):
    check(read(samples.BOM), "2001-02-01", prcp=[4.2, 0, nan, nan, nan, 1.2])
    overlapping = samples.BOM.replace("60.0,3", "60.0,5")
    check(read(overlapping), "2001-02-01", prcp=[4.2, nan, nan, nan, nan, 1.2])


def test_bom_other_products(read):
    daily = (
        "Product code,Bureau of Meteorology station number,Year,Month,Day,Maximum temperature "
        "(Degree C),Days of accumulation of maximum temperature,Quality\n"
    )
    rows = ["1,31.0,1,Y", "2,,,", "3,35.0,2,Y", "4,12.0,1,W"]
    daily += "".join(f"IDCJAC0010,001234,2001,02,0{row}\n" for row in rows)
    check(read(daily), "2001-02-01", tmax=[31, nan, nan, nan])
    monthly = "Product code,Station number,Year,Month,Monthly Precipitation Total (millimetres),"
    monthly += "Quality\nIDCJAC0001,001234,2001,02,80.4,Y\nIDCJAC0001,001234,2001,04,7.0,N\n"
    check(read(monthly), "2001-02-01", "MS", prcp=[80.4, nan, 7])


def test_power_days_of_the_year_and_stated_units(read):
    check(read(samples.POWER), "2000-02-28", prcp=[0.25, 1, nan], tmax=[14, nan, 23])
    imperial = samples.POWER.replace("(C)", "(F)").replace("(mm/day)", "(inches/day)")
    check(read(imperial), "2000-02-28", prcp=[6.35, 25.4, nan], tmax=[-10, nan, -5])


def test_power_region_asks_for_a_cell(read):
    header = "-BEGIN HEADER-\nT2M_MAX MERRA2 1/2x1/2 Maximum Temperature (C)\n-END HEADER-\n"
    text = header + "LAT,LON,YEAR,MO,DY,T2M_MAX\n1.5,30.0,2000,2,28,14.0\n2.0,30.0,2000,2,28,15.0\n"
    with pytest.raises(ValueError, match=r"station='1\.5,30\.0'"):
        read(text)
    check(read(text, station="2.0,30.0"), "2000-02-28", tmax=[15])


@pytest.mark.parametrize(
    ("name", "first", "second", "choice"),
    [
        ("ghcn", "USC00000001", "USC00000002", "USC00000002"),
        ("cdo_current", 'USC00000001","MILL', 'USC00000002","DRY', "dry creek, co us"),
        ("cdo_old", "USC00000001", "USC00000002", "USC00000002"),
        ("ecad", "    7,", "    8,", 8),
        ("dwd", "  44;", "  45;", "00045"),
        ("bom", "001234", "001235", 1235),
    ],
)
def test_a_file_of_several_stations_asks_which(read, name, first, second, choice):
    text, read = samples.ALL[name], partial(read, units=UNITS.get(name))
    rows = [line for line in text.splitlines(keepends=True) if first in line]
    both = text + "".join(rows[:-1]).replace(first, second).replace("2001", "2002")
    with pytest.raises(ValueError, match=r"2 stations.*station="):
        read(both)
    with pytest.raises(ValueError, match="no station 'elsewhere'"):
        read(both, station="elsewhere")
    chosen = read(both, station=choice)
    assert set(chosen.index.year) == {2002}
    assert_allclose(chosen.iloc[0], read(text).iloc[0])


@pytest.mark.parametrize("name", samples.ALL)
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
        lambda text: "\n".join(line.rstrip() for line in text.splitlines()),
    ],
    ids=["crlf", "cr", "byte-order mark", "blank lines", "trimmed"],
)
def test_line_ends_marks_and_blank_lines_change_nothing(read, name, change):
    text, units = samples.ALL[name], UNITS.get(name)
    pd.testing.assert_frame_equal(read(change(text), units=units), read(text, units=units))


def test_order_and_repeated_rows_change_nothing(read):
    header, *rows = samples.BOM.splitlines(keepends=True)
    shuffled = "".join([header, *rows[::-1], header, rows[0]])
    pd.testing.assert_frame_equal(read(shuffled), read(samples.BOM))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (samples.GHCN[:25], "none of the known formats"),
        (samples.GHCN[:33], "line 1.*cut"),
        (samples.GHCN + dly("TMAX", [1]), "twice"),
        (dly("SNOW", [1]), "no daily or monthly precipitation.*SNOW"),
        (samples.DWD[:-20], "line 4 has"),
        (samples.DWD.replace("2.5", "2,5"), "'2,5'.*RSK, line 2.*not a number"),
        (samples.DWD.replace("20010204", "20010202"), "2001-02-02 comes twice"),
        (samples.DWD.replace("20010204", "2001111"), "not a date"),
        (samples.DWD.splitlines()[0], "no rows"),
        (samples.CDO_CURRENT.replace("2001-02-01", "1/2/2001"), "spreadsheet"),
        (samples.ECAD.replace("TN", "SS"), "no daily or monthly precipitation.*SS"),
        (samples.MET_OFFICE.replace(" 8.1 ", "     "), "line 7.*not a row"),
        (samples.CDO_CURRENT.replace("2001-02-0", "2001-0"), "monthly.*Daily Summaries"),
        (samples.POWER.replace("DOY", "HR"), "hourly"),
        (samples.POWER.replace(",PRECTOTCORR", ",rain"), "lists PRECTOTCORR"),
        (samples.POWER.replace("mm/day", "kg m-2 s-1"), "unit of PRECTOTCORR"),
        ("Product code,Station Number,Year,Jan\nIDCJAC0001,1,2001,3.0\n", "Data1"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_or_unsuitable_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, units="metric")


@pytest.mark.parametrize(
    "text", ["", "date,prcp\n", "loss,cost\n10,3806\n", "<html>Not found</html>"]
)
def test_an_unknown_file_lists_the_formats_and_the_way_out(read, text):
    with pytest.raises(UnknownFormatError, match=r"GHCN.*POWER.*columns="):
        read(text)


def test_ghcn_by_station(read):
    expected = {"prcp": [2.5, 0, nan, nan, nan], "tmax": [10, nan, nan, nan, -1.5]}
    check(read(samples.GHCN_CSV), "2001-02-01", **expected)
    header = "ID,DATE,ELEMENT,DATA_VALUE,M_FLAG,Q_FLAG,S_FLAG,OBS_TIME\n"
    check(read(header + samples.GHCN_CSV), "2001-02-01", **expected)
    with pytest.raises(ValueError, match="2 stations"):
        read(samples.GHCN_CSV + "USC00000002,20010201,PRCP,25,,,7,0700")


@pytest.mark.parametrize(
    "name", ["ghcn_csv", "cdo_current", "cdo_old", "ecad", "dwd", "bom", "power"]
)
@pytest.mark.parametrize("sep", [";", "\t", ","])
def test_a_publishers_file_keeps_its_units_when_a_spreadsheet_saves_it(read, name, sep):
    text, units = samples.ALL[name], UNITS.get(name)
    rows = csv.reader(text.splitlines(), delimiter=";" if name == "dwd" else ",")
    saved = io.StringIO()
    csv.writer(saved, delimiter=sep).writerows([cell.strip() for cell in row] for row in rows)
    pd.testing.assert_frame_equal(read(saved.getvalue(), units=units), read(text, units=units))


def test_cdo_tenths_that_pandas_saved_again(read):
    text = "STATION,DATE,LATITUDE,LONGITUDE,ELEVATION,NAME,PRCP\n"
    text += "USC00000001,2001-02-01,1,2,3,A,25.0"
    check(read(text), "2001-02-01", prcp=[2.5])
    with pytest.raises(ValueError, match="tenths"):
        read(text, units="standard")
    text = "STATION,NAME,DATE,PRCP\nUSC00000001,A,2001-02-01,25.0"
    with pytest.raises(ValueError, match="units='tenths'"):
        read(text)
    check(read(text, units="tenths"), "2001-02-01", prcp=[2.5])


@pytest.mark.parametrize(
    "text",
    [
        '"STATION","DATE","TMAX"\n"USC00000001","2001-02-01","41"',
        "STATION,DATE,TMAX\nUSC00000001,2001-07-01,91",
        "STATION,NAME,DATE,PRCP\nUSC00000001,A,2001-02-01,0.25",
    ],
)
def test_cdo_inches_and_fahrenheit_are_not_taken_as_metric(read, text):
    with pytest.raises(ValueError, match="units='standard'"):
        read(text, units="metric")


def test_cdo_station_with_only_a_mean_and_dates_from_a_spreadsheet(read):
    text = "STATION,NAME,DATE,TAVG,TMAX\n"
    text += "SG000000001,A,2/13/2001,27.1,\nSG000000002,B,2/13/2001,2.5,3"
    check(read(text, "utf-16", units="metric", station="A"), "2001-02-13", tavg=[27.1])


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("Station MILLBECK (STAID: 7).\nSOUID,DATE,RR,Q_RR\n1,20010201,25,0", 7),
        (samples.MET_OFFICE, "millbeck"),
        (samples.POWER.replace("Dates", "Latitude  0.5   Longitude 30 \nDates"), "0.50,30"),
        (samples.POWER.replace("YEAR", "LAT,LON,YEAR").replace("2000,", "-1e-13,3,2000,"), "0,3"),
    ],
)
def test_another_station_than_the_files_own_is_refused(read, text, right):
    pd.testing.assert_frame_equal(read(text, station=right), read(text))
    with pytest.raises(ValueError, match="no station"):
        read(text, station=999)


def test_dwd_old_months_and_years(read):
    text = "STATIONS_ID;MESS_DATUM_BEGINN;MESS_DATUM_ENDE;NIEDERSCHLAGSHOEHE;eor\n"
    check(read(text + "6;20010101;20010131;40.0;eor"), "2001-01-01", prcp=[40])
    with pytest.raises(ValueError, match="yearly"):
        read(text + "6;20010101;20011231;40.0;eor")


def test_tenths_are_not_mistaken_for_a_plain_table_after_editing(read):
    text = "prcp,date,station\n41,20010201,GHCND:USC00000001\nNA,20010202,GHCND:USC00000001\n"
    check(read(text), "2001-02-01", prcp=[4.1, nan])


def test_units_are_checked(read):
    with pytest.raises(ValueError, match="units must be"):
        read(samples.DWD, units="imperial")
