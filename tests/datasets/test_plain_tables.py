"""A table as people save it gives the clean result, or an error whose advice does."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from skcopula.datasets import UnknownFormatError, read_station
from tests.datasets.samples import check

DATES = pd.date_range("2001-05-11", periods=4)
PRCP, TMAX = [12.7, 0, nan, 2.54], [10, -2.5, 20, nan]
HEADER, *ROWS = ["date,prcp,tmax", "12.7,10.0", "0,-2.5", ",20.0", "2.54,"]


def table(form="%Y-%m-%d", header=HEADER, rows=ROWS, dates=DATES):
    return "\n".join(
        [header, *(f"{d:{form}},{row}" for d, row in zip(dates, rows, strict=True)), ""]
    )


CLEAN = table()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
STANDARD = ["0.5,50", "0,27.5", ",68", "0.1,"]
SAME = {
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",\n", ",NA\n").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "both decimal marks": GERMAN.replace("12,7", "12.7"),
    "separator line": "sep=;\n" + GERMAN,
    "title": 'Rain at the mill, 5" gauge\nDate:,2024-03-01\n\n' + CLEAN,
    "title with a year": "Year;2001\nStation;7\n" + GERMAN,
    "footer": CLEAN + "\nTotal,15.24,27.5\nSource: the miller (2002)\n",
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n,,\n \n\n"),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "joined files": CLEAN + CLEAN,
    "newest first": table(rows=ROWS[::-1], dates=DATES[::-1]),
    "capitals": CLEAN.upper(),
    "usual names": table(header="Date,Rainfall (mm),Max. Temp [°C]"),
    "other words": table(header="Datum,Niederschlagshöhe in mm,TemperatureMax"),
    "broken heading": table(header='Date,"Rain\n(mm)",High (deg C)'),
    "unnamed dates": table(header=",prcp,tmax"),
    "oddly named dates": "Title\n" + table(header="when,prcp,tmax"),
    "row numbers": table("%d,%F", ",date,prcp,tmax"),
    "stated units": table(header="Date,precip_in,Tmax °F", rows=STANDARD),
    "row of units": table(header=HEADER + "\n,(inches),degF", rows=STANDARD),
    "tenths": table(
        header="date,RR (0.1 mm),TX (K)", rows=["127,283.15", "0,270.65", ",293.15", "25.4,"]
    ),
    "words and codes": table(rows=["12.7,1e1", "T,−2.5", "n/a,20", "2.54,-99.9"]),
    "more codes": table(rows=["12.7,10", "-1e-9,(2.5)", "999.9,20", "2.54,9999"]),
    "units in cells": table(rows=["0.5 in,50°F", "0,27.5 °F", ",68°F", "0.1in,"]),
    "groups above": table(header=",Rain,Temperature (°F)\nDate,(in),Max", rows=STANDARD),
    "groups below": table(header="Date,Rain,Temperature\n,mm,max"),
    "units above": table(header=",in,F\n" + HEADER, rows=STANDARD),
    "row names": table(header="prcp,tmax"),
    "yearly total": CLEAN + "2001 total,15.24,\n",
    "initials": table("%Y,%m,%d", "Y,M,D,prcp,tmax"),
    "parts": table("%Y,%m,%d", "Year,Month,Day,prcp,tmax"),
    "named months": table("%d,%B,%Y", "Date,Month,Year,prcp,tmax"),
    "day of the year": table("%Y,%j", "YEAR,DOY,prcp,tmax"),
    "no such day": table("%Y,%m,%d", "yr,mo,dy,prcp,tmax") + "2001,04,31,,\n",
}
FORMS = [
    *[
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d-%m-%Y",
        "%Y/%m/%d",
        "%Y%m%d",
        "%d%m%Y",
        "%Y%j",
        "%Y%m%d.0",
    ],
    *["%d %b %Y", "%d-%b-%Y", '"%B %d, %Y"', '"%A, %dth %B %Y"', "%d%b%Y", "%Y年%m月%d日"],
    *["%F 00:00:00", "%FT00:00Z", "%FT00:00:00.000+02:00", "%m/%d/%Y 12:00 AM"],
]


@pytest.mark.parametrize("text", [*SAME.values(), *map(table, FORMS)], ids=[*SAME, *FORMS])
def test_forms_that_mean_the_same(read, text):
    check(read(text), "2001-05-11", prcp=PRCP, tmax=TMAX)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    text = table(header="Date,Précipitations (in),Temp max (°F)", rows=STANDARD)
    check(read(text.replace("\n", "\r\n"), encoding), "2001-05-11", prcp=PRCP, tmax=TMAX)


def test_a_named_encoding(read):
    text = table(header="date,降水量,tmax")
    record = read(text, "shift_jis", encoding="shift_jis", columns={"降水量": "prcp"})
    check(record, "2001-05-11", prcp=PRCP, tmax=TMAX)


SERIAL = "\n".join([HEADER, *(f"{37022 + k},{row}" for k, row in enumerate(ROWS))])
AMBIGUOUS = [
    (table("%d/%m/%y"), "date_format=", {"century": 2000, "date_format": "%d/%m/%y"}),
    (table("%d-%b-%y"), "century=2000", {"century": 2000}),
    (SERIAL, "date_format='excel' if it is 2001-05-11", {"date_format": "excel"}),
    (table(rows=STANDARD), "units='standard'", {"units": "standard"}),
    ("All in inches and Fahrenheit\n" + table(rows=STANDARD), "'inch'", {"units": "standard"}),
    (
        table(header="date,rain,tmax (F)", rows=STANDARD),
        "'rain' has no unit",
        {"units": "standard"},
    ),
    (table(rows=["127,100", "0,-25", ",200", "25.4,"]), "units='tenths'", {"units": "tenths"}),
    (table(header="date,rain (pts),tmax"), "units={'prcp': 'mm'}", {"units": {"prcp": "mm"}}),
    (
        CLEAN.replace(",,", ",gauge broken,"),
        "missing=['gauge broken']",
        {"missing": ["gauge broken"]},
    ),
    (CLEAN.replace(",,", ",-8,"), "line 4", {"missing": [-8]}),
    (CLEAN.partition("\n")[2], "columns=[", {"columns": ["date", "prcp", "tmax"]}),
    (table("%Y-%j"), "date_format=", {"date_format": "%Y-%j"}),
]


@pytest.mark.parametrize(("text", "advice", "options"), AMBIGUOUS, ids=[a for _, a, _ in AMBIGUOUS])
def test_the_advice_for_an_ambiguous_table_gives_the_clean_result(read, text, advice, options):
    with pytest.raises(ValueError, match=re.escape(advice)):
        read(text)
    check(read(text, **options), "2001-05-11", prcp=PRCP, tmax=TMAX)


@pytest.mark.parametrize("form", ["%F", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d-%b-%Y", "%Y%m%d"])
def test_years_of_days_with_and_without_leading_zeros(read, form):
    dates = pd.date_range("1899-12-01", "1904-03-01")
    text = table(form, "date,rain", dates.day, dates)
    for written in {text, re.sub(r"\b0(?=\d[-/:])", "", text)}:
        check(read(written), "1899-12-01", prcp=dates.day)
        with pytest.raises(ValueError, match=f"line {len(dates) + 2}"):
            read(written + f"{pd.Timestamp('1905-02-28'):{form}},1".replace("28", "29"))


@pytest.mark.parametrize("sep", [";", "\t"])
@pytest.mark.parametrize("form", ["%d %b %Y", "%b %d, %Y", "%m/%d/%Y %H:%M"])
def test_commas_and_spaces_within_cells_are_not_taken_for_the_separator(read, sep, form):
    frame = pd.DataFrame({"rain": 0.5, "note": "wet, then dry"}, pd.date_range("2001", "2001-03"))
    record = read(frame.rename_axis("date").to_csv(sep=sep, decimal=",", date_format=form))
    check(record[["prcp"]], "2001", prcp=[0.5] * 60)


def test_day_and_month(read):
    text = "date,prcp\n01/02/2001,1\n02/02/2001,2\n"
    with pytest.raises(ValueError, match=r"dayfirst=True for 1 February.*False for 2 January"):
        read(text)
    check(read(text, dayfirst=True), "2001-02-01", prcp=[1, 2])
    check(read(text.replace("date", "Date (DD/MM/YYYY)")), "2001-02-01", prcp=[1, 2])
    assert read(text, dayfirst=False).index[0] == pd.Timestamp("2001-01-02")
    with pytest.raises(ValueError, match="'13/02/2001'"):
        read(text + "13/02/2001,3", dayfirst=False)
    with pytest.raises(ValueError, match="not a date"):
        read(text + "13/02/2001,3\n02/14/2001,4")


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%Y-%m", "%b %Y", "%m/%Y", "%Y%m"])
def test_months(read, form):
    dates = pd.date_range("2001", periods=30, freq="MS").delete(5)
    record = read(table(form, "date,rain (mm/day)", [2] * 29, dates))
    expected = 2.0 * record.index.days_in_month.to_numpy()
    check(record, "2001", "MS", prcp=np.where(np.arange(30) == 5, nan, expected))


def test_two_digit_years_run_on_into_the_next_century(read):
    dates = pd.date_range("1950-01-01", "2001-12-01", freq="MS")
    record = read(table("%d-%b-%y", "date,rain", [1] * 624, dates), century=1900)
    assert list(record.index) == list(dates)


@pytest.mark.parametrize(
    ("form", "names"),
    [("%F %H:%M", "time"), ("%F,%H:%M", "date,time"), ("%Y,%m,%d,%H", "year,month,day,hour")],
)
def test_hours(read, form, names):
    dates = pd.date_range("2001-01-01 22:00", periods=5, freq="h").delete(2)
    record = read(table(form, f"{names},rain (mm/h)", [1, 2, 3, 4], dates))
    check(record, "2001-01-01 22:00", "h", prcp=[1, 2, nan, 3, 4])


def test_hours_across_a_change_of_the_clocks_stay_even(read):
    dates = pd.date_range("2001-10-28", periods=5, freq="h", tz="Europe/Berlin")
    record = read(table("%FT%H:%M%z", "time,rain", range(5), dates))
    check(record, "2001-10-27 23:00", "h", prcp=range(5))


def test_thousands(read):
    text = "year;rain\n2001;1,234\n2002;987\n2003;1,050\n"
    with pytest.raises(ValueError, match=r"decimal=',' or decimal='.'"):
        read(text)
    check(read(text, decimal="."), "2001", "YS", prcp=[1234, 987, 1050])
    check(read(text, decimal=","), "2001", "YS", prcp=[1.234, 987, 1.05])
    check(read(text.replace("987", "987.5")), "2001", "YS", prcp=[1234, 987.5, 1050])
    text = text.replace(",", ".").replace("987", "987,5")
    check(read(text), "2001", "YS", prcp=[1234, 987.5, 1050])


def test_other_columns_are_kept(read):
    record = read(
        "Wind (km/h);Gauge;Note;date;Rain\n3,5;0042;wet, cold;2001-01-01;1\n;0042;;2001-01-02;0"
    )
    assert list(record) == ["prcp", "Wind (km/h)", "Gauge", "Note"]
    assert record.iloc[0].tolist() == [1, 3.5, "0042", "wet, cold"]


def test_rival_columns(read):
    text = "date,Rain (mm),Rainfall (in),Gauge 2\n2001-01-01,1,2,3\n"
    with pytest.raises(ValueError, match=re.escape("columns={'Rain (mm)': 'prcp'}")):
        read(text)
    assert read(text, columns={"Rainfall (in)": "prcp"}).iloc[0].tolist() == [50.8, 1, 3]
    assert read(text, columns={"prcp": "gauge 2"}, units="metric")["prcp"].tolist() == [3]


def test_stations(read):
    text = "station,date,rain\n007,2001-01-01,1\n008,2001-01-01,2\n"
    with pytest.raises(ValueError, match="2 stations"):
        read(text)
    assert read(text, station=8)["prcp"].tolist() == [2]
    assert read(text.replace("station", "City"), station=7)["prcp"].tolist() == [1]


def test_two_levels_of_columns_as_pandas_writes_them(read):
    columns = pd.MultiIndex.from_product([["prcp", "tmax"], ["A", "B"]])
    frame = pd.DataFrame(np.arange(16.0).reshape(4, 4), DATES.rename("date"), columns)
    record = read(frame.to_csv())
    assert record.columns.equals(columns)
    assert_allclose(record, frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("12.7", "12,7"), "line 2 has 4 cells.*decimal commas"),
        (CLEAN.replace(",,", ","), "line 4 has 2 cells"),
        (CLEAN.replace(",", " "), "line 4 has 2 cells"),
        (CLEAN.replace("2001-05-12", ""), "line 3.*no date"),
        (CLEAN.replace("2001-05-11", ""), "no date"),
        (CLEAN.replace("2001-05-11", "x2001-05-11"), "no date"),
        (CLEAN.replace("05-12", "05-32"), "line 3.*not a date"),
        (CLEAN.replace("05-12", "05-11"), "2001-05-11 comes twice"),
        (CLEAN.replace("12.7", "inf"), "line 2.*not a number"),
        (CLEAN.replace(",0,", ",-,"), "dry day"),
        (CLEAN.replace("12.7", '"12.7'), "quot|line 2"),
        (CLEAN + CLEAN.replace("tmax", "tmin"), "line 6 begins another table"),
        (table("%Y,%m,3%w", "year,month,day,prcp,tmax"), "line 2.*not a day"),
        (table("%F,%d.%m.%Y", "start,end,prcp,tmax"), "could each be the date"),
        (
            "date,rain\n"
            + "".join(f"{d:%F},0.{d.day:02d}\n" for d in pd.date_range("2001", "2001-03")),
            "inches",
        ),
    ],
    ids=lambda value: value[-20:],
)
def test_what_could_be_misread_is_refused_with_its_place(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"snow": "prcp"}}, "no column 'snow'"),
        ({"units": {"prcp": "K"}}, "units must be"),
        ({"units": {"tmin": "K"}}, "no column of tmin"),
        ({"station": 7}, "no column names its stations"),
        ({"century": 19}, "century must be"),
    ],
)
def test_arguments_are_checked(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_other_noaa_products_are_not_taken_for_millimetres(read):
    with pytest.raises(UnknownFormatError, match="NOAA product"):
        read("STATION,DATE,PRCP,PRCP_ATTRIBUTES\n72503014732,2001-02-01,0.12,G\n")


@pytest.mark.parametrize(
    "notes", ["", '"Station Name","MILL"\n"Latitude","44.88"\n\n"Legend"\n"T","Trace"\n\n']
)
def test_environment_canada(read, notes):
    header = (
        '"Date/Time","Year","Month","Day","Data Quality","Max Temp (°C)","Max Temp Flag",'
        '"Heat Deg Days (°C)","Total Rain (mm)","Total Snow (cm)","Total Precip (mm)",'
        '"Total Precip Flag","Spd of Max Gust (km/h)"'
    )
    rows = ['"-2.2","E","26","0.0","1.6","1.6","","<31"', '"","M","","0.0","0.0","0.0","T","70"']
    rows += ['"1.0","","17","0.0","0.0","0.0","C",""', '"2.0","","16","9.0","0.0","9.0","A",""']
    record = read(notes + table('"%F","%Y","%m","%d","†"', header, rows), "utf-8-sig")
    check(record.iloc[:, :2], "2001-05-11", prcp=[1.6, 0, nan, nan], tmax=[-2.2, nan, 1, 2])
    assert record["Total Rain (mm)"].iloc[-1] == 9


def test_open_meteo(read):
    place = "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
    place += "41.0,2.0,NaN,3600,Europe/Berlin,GMT+1\n\n"
    names = "time,precipitation_sum (inch),temperature_2m_max (°F),rain_sum (inch),"
    names += "precipitation_hours (h)"
    daily = table(header=names, rows=[f"{row},0,1" for row in STANDARD])
    check(read(place + daily).iloc[:, :2], "2001-05-11", prcp=PRCP, tmax=TMAX)
    hourly = "time,temperature_2m (°C)\n2001-05-11T00:00,3\n2001-05-11T01:00,4\n\n"
    with pytest.raises(ValueError, match="sheet=1 for 'time,precipitation_sum"):
        read(place + hourly + daily)
    check(read(place + hourly + daily, sheet=0), "2001-05-11", "h", tavg=[3, 4])
    two = "location_id," + place + "location_id,time,rain_sum (mm)\n0,2001-05-11,1\n1,2001-05-11,2"
    assert read(two, station=1)["prcp"].tolist() == [2]


def test_meteostat(read):
    export = "date,tavg,tmin,tmax,prcp,snow,wdir\n2001-05-11 00:00:00,5.0,1.0,9.0,0.3,,270\n"
    bulk = "year,month,day,temp,temp_source,tmin,tmax,prcp,prcp_source\n2001,5,11,5,a b,1,9,0.3,a\n"
    for text in (export, bulk):
        check(read(text).iloc[:, :4], "2001-05-11", prcp=[0.3], tmax=[9], tmin=[1], tavg=[5])


def test_the_record_can_be_edited(tmp_path):
    path = tmp_path / "gauge.csv"
    path.write_text("date,prcp,tmax,level\n2001-02-13,1.5,9.5,0.5\n2001-02-14,0.0,8.5,0.7\n")
    record = read_station(path)
    record.loc["2001-02-13"] = np.nan
    assert record.count().tolist() == [1, 1, 1]
