"""Weather files for DSSAT and APSIM, read back by the columns that their formats give."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from skcopula.datasets import load_fort_collins, write_apsim, write_dssat

WEATHER = load_fort_collins().loc["1996":"1997"]
MONTHS = WEATHER[["tmax", "tmin"]].mean(axis=1).groupby(WEATHER.index.month).mean()


def read_apsim(path):
    lines = path.read_text().splitlines()
    start = next(k for k, line in enumerate(lines) if line.startswith("year"))
    assert lines[start + 1].split() == ["()", "()", "(MJ/m^2)", "(oC)", "(oC)", "(mm)"]
    return pd.read_csv(path, sep=r"\s+", skiprows=[*range(start), start + 1]), lines[:start]


def test_dssat(tmp_path):
    write_dssat(WEATHER.assign(SRAD=12.34), path := tmp_path / "FTCO9602.WTH", 40.58, 254.9, 1525)
    lines = path.read_text().splitlines()
    assert lines[0].startswith("$WEATHER")  # which announces years of four digits
    assert lines[2:5] == [
        "@ INSI      LAT     LONG  ELEV   TAV   AMP REFHT WNDHT",
        f"  FTCO   40.580 -105.100  1525{MONTHS.mean():6.1f}{np.ptp(MONTHS):6.1f} -99.0 -99.0",
        "@  DATE  SRAD  TMAX  TMIN  RAIN",
    ]
    rows = pd.read_fwf(path, widths=[7, 6, 6, 6, 6], skiprows=5, header=None)
    assert rows[0].tolist() == WEATHER.index.strftime("%Y%j").astype(int).tolist()
    assert_allclose(rows[[2, 3, 4]], WEATHER[["tmax", "tmin", "prcp"]], atol=0.0501)
    assert set(rows[1]) == {12.3}


def test_apsim(tmp_path):
    write_apsim(WEATHER[::-1], path := tmp_path / "a.met", 40.58)
    rows, top = read_apsim(path)
    assert top[0] == "[weather.met.weather]"
    constants = {line.split()[0]: float(line.split()[2]) for line in top if "=" in line}
    expected = {"latitude": 40.58, "tav": MONTHS.mean(), "amp": np.ptp(MONTHS)}
    assert constants == pytest.approx(expected, abs=0.005)
    assert rows["day"].tolist() == WEATHER.index.day_of_year.tolist()
    assert_allclose(rows[["rain", "maxt", "mint"]], WEATHER, atol=0.00501)


def test_estimated_radiation_is_that_of_fao_56(tmp_path):
    # Its example 15: Lyon, at 45° 43' N in mid July, has 22.3 MJ/m² a day.
    lyon = pd.DataFrame(
        {"prcp": 0, "tmax": 26.6, "tmin": 14.8}, pd.date_range("2001-07-15", periods=2)
    )
    write_apsim(lyon, path := tmp_path / "a.met", 45.72)
    rows, top = read_apsim(path)
    assert rows["radn"][0] == pytest.approx(22.3, abs=0.1)
    assert "estimated" in top[1]


def test_a_360_day_calendar_is_stretched_on_request(tmp_path):
    weather = WEATHER[:720].set_axis(xr.date_range("2003", periods=720, calendar="360_day"))
    with pytest.raises(ValueError, match="stretch=True"):
        write_apsim(weather, tmp_path / "a.met", 40)
    write_apsim(weather.assign(srad=np.arange(720) / 100), tmp_path / "a.met", 40, stretch=True)
    rows = read_apsim(tmp_path / "a.met")[0]
    assert rows["day"].tolist() == [*range(1, 366), *range(1, 367)]
    assert rows["radn"].nunique() == 720
    assert rows["radn"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("weather", "message"),
    [
        (WEATHER.drop(WEATHER.index[40]), "gap.*1996-02-11"),
        (WEATHER.mask(WEATHER > 100), "gap.*1997-07-29"),
        (WEATHER.drop(columns="tmin"), "no tmin"),
        (WEATHER.assign(rsds=200.0), "0.0864"),
        (WEATHER + np.array([0, 273.15, 273.15]), "°C"),
        (WEATHER.rename(columns={"tmax": "tmin", "tmin": "tmax"}), "above tmax"),
        (WEATHER.resample("MS").mean(), "month"),
        (pd.concat({"a": WEATHER}, axis=1).swaplevel(axis=1), "one site"),
    ],
)
def test_weather_that_a_crop_model_would_misread_is_refused(tmp_path, weather, message):
    with pytest.raises(ValueError, match=message):
        write_dssat(weather, tmp_path / "a.WTH", 40)
    assert not (tmp_path / "a.WTH").exists()
