"""NetCDF and xarray, in and out."""

import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from sklearn.exceptions import FitFailedWarning

from skcopula import EmpiricalCDF, RotatedCopula, SeasonalScaler, fit_stations, make_copula_pipeline
from skcopula._record import cubes
from skcopula.datasets import load_fort_collins, read_netcdf, read_station, to_xarray
from skcopula.weather import KNNWeather, WeatherGenerator, site_grid

FLUX = {"units": "kg m-2 s-1", "standard_name": "precipitation_flux"}


def model_output(n_years=2, calendar="360_day"):
    """Fort Collins as a climate model would issue it, and the same as we read it."""
    record = load_fort_collins().loc["1970":]
    if calendar == "360_day":
        record = record[record.index.day_of_year <= 360]
    record = record.iloc[: 360 * n_years]
    time = xr.date_range("2001-01-01 12:00", periods=len(record), calendar=calendar)
    variables = {
        "pr": ("time", record["prcp"].to_numpy() / 86400, FLUX),
        "tasmax": ("time", record["tmax"].to_numpy() + 273.15, {"units": "K"}),
        "tasmin": ("time", record["tmin"].to_numpy() + 273.15, {"units": "K"}),
        "time_bnds": (("time", "bnds"), np.zeros((len(time), 2))),
    }
    return xr.Dataset(variables, {"time": time, "lat": 40.6, "lon": 254.9}), record.set_axis(time)


def on_grid():
    """Each of 2 × 3 cells has its number plus one as a factor; the last is sea."""
    point, record = model_output(calendar="standard")
    factors = xr.DataArray(
        [[1, 2, 3], [4, 5, np.nan]], {"lat": [40.0, 41], "lon": [254.0, 255, 256]}
    )
    grid = point[["pr", "tasmax"]].drop_vars(["lat", "lon"])
    grid["pr"] = (grid["pr"] * factors).transpose("lon", "time", "lat").assign_attrs(FLUX)
    grid["tasmax"] = (grid["tasmax"] + factors).assign_attrs(units="K")
    return grid, record


@pytest.mark.parametrize(
    "model",
    [
        make_copula_pipeline(SeasonalScaler(), EmpiricalCDF(), RotatedCopula("gaussian")),
        WeatherGenerator(),
    ],
    ids=["pipeline", "generator"],
)
def test_a_360_day_file_goes_through_a_model_and_back(tmp_path, model):
    dataset, record = model_output(20)
    dataset.to_netcdf(tmp_path / "in.nc")
    with xr.open_dataset(tmp_path / "in.nc") as given:
        is_generator = isinstance(model, WeatherGenerator)
        model.fit(given if is_generator else given[["pr", "tasmax"]])
        simulated = model.sample(100 if is_generator else 36000, random_state=0)
        to_xarray(simulated, like=given).to_netcdf(tmp_path / "out.nc")
    with xr.open_dataset(tmp_path / "out.nc") as out:
        assert out.time.dt.calendar == "360_day"
        assert out.sizes == {"time": 36000}
        assert out["pr"].attrs == FLUX
        assert out["lat"] == 40.6
        assert out["pr"].mean().item() == pytest.approx(dataset["pr"].mean().item(), rel=0.08)
        assert out["tasmax"].mean().item() == pytest.approx(record["tmax"].mean() + 273.15, abs=0.3)
    assert_allclose(read_station(tmp_path / "out.nc"), simulated, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "attrs", "step", "ours", "expected"),
    [
        ("pr", {"units": "kg m⁻² s⁻¹"}, "3h", "prcp", 0.001 * 10800),
        ("pr", {"units": "kg/m2/s"}, "MS", "prcp", 0.001 * 86400 * np.array([31, 28, 31, 30])),
        ("precip", {"units": "mm/day"}, "D", "prcp", 0.001),
        ("precipitation", {"units": "mm/hr"}, "30min", "prcp", 0.0005),
        ("tp", {"units": "m"}, "h", "prcp", 1),
        ("tp", {"units": "m/day"}, "MS", "prcp", [31, 28, 31, 30]),
        ("v", {"units": "kg m**-2", "standard_name": "precipitation_amount"}, "D", "prcp", 0.001),
        ("tx", {"units": "Celsius"}, "D", "tmax", 0.001),
        (
            "v",
            {"units": "degF", "standard_name": "air_temperature", "cell_methods": "time: minimum"},
            "D",
            "tmin",
            -31.999 / 1.8,
        ),
        ("sfcWind", {"units": "m s-1"}, "D", "sfcWind", 0.001),
        ("pr", {}, "D", "pr", 0.001),
    ],
)
def test_names_and_units_there_and_back(name, attrs, step, ours, expected):
    time = {"valid_time": pd.date_range("2001", periods=4, freq=step)}
    given = xr.DataArray(np.full(4, 0.001), time, name=name, attrs=attrs)
    series = read_netcdf(given)
    assert series.name == ours
    assert_allclose(series, expected)
    xr.testing.assert_allclose(to_xarray(series, like=given)[name], given)


@pytest.mark.parametrize("change", [lambda d: d["pr"] * 86400, lambda d: d["tasmax"] - 273.15])
def test_units_that_arithmetic_left_behind_are_refused(change):
    with xr.set_options(keep_attrs=True), pytest.raises(ValueError, match=r"attrs\['units'\]"):
        read_netcdf(change(model_output()[0]))


def test_sums_of_rates_and_running_totals_are_refused():
    rain = (model_output(5)[0]["pr"] * 86400).assign_attrs(units="mm/day")
    with pytest.raises(ValueError, match="summed"):
        read_netcdf(rain.resample(time="MS").sum(keep_attrs=True))
    assert read_netcdf(rain.resample(time="MS").mean(keep_attrs=True)).sum() == pytest.approx(
        rain.sum()
    )
    hours = rain.assign_coords(time=pd.date_range("2001", periods=1800, freq="h"))
    assert_allclose(read_netcdf(hours.assign_attrs(units="mm")), rain)
    running = hours.copy(data=hours.values.reshape(-1, 24).cumsum(axis=1).ravel())
    with pytest.raises(ValueError, match="running totals"):
        read_netcdf(running.assign_attrs(units="mm"))


def test_metres_in_a_month_need_their_meaning(tmp_path):
    time = {"time": pd.date_range("2001", periods=2, freq="MS")}
    xr.DataArray([0.001, 0.002], time, name="tp", attrs={"units": "m"}).to_netcdf(tmp_path / "a.nc")
    with pytest.raises(ValueError, match="m/day"):
        read_station(tmp_path / "a.nc")
    assert_allclose(read_station(tmp_path / "a.nc", {"prcp": "m/day"})["prcp"], [31, 56])


def test_yearly_rates_are_not_taken_for_totals():
    with pytest.raises(ValueError, match="Convert it to mm"):
        read_netcdf(model_output(5)[0]["pr"].resample(time="YS").max(keep_attrs=True))


def test_one_day_of_a_projected_grid():
    grid = on_grid()[0].isel(time=0).assign(crs=((), 0, {"grid_mapping_name": "mercator"}))
    assert list(read_netcdf(grid).columns.unique(level=0)) == ["prcp", "tmax"]


def test_a_grid_there_and_back(tmp_path):
    grid, record = on_grid()
    frame = read_netcdf(grid)
    assert list(frame["prcp"]) == [0, 1, 2, 3, 4]
    assert_allclose(frame["prcp"], np.outer(record["prcp"], [1, 2, 3, 4, 5]))
    expected = grid.transpose("time", "lat", "lon")
    xr.testing.assert_allclose(to_xarray(frame, like=grid), expected)
    xr.testing.assert_allclose(to_xarray(frame["prcp"], like=grid["pr"])["pr"], expected["pr"])
    cells = site_grid(grid["lon"], grid["lat"])
    plain = to_xarray(frame, sites=cells, grid=True)
    assert_allclose(plain["prcp"], expected["pr"] * 86400)
    assert (plain["prcp"].units, plain["lat"].units) == ("mm", "degrees_north")

    grid.to_netcdf(path := tmp_path / "grid.nc")
    assert_allclose(read_station(path, station="40.9,-105.2")["prcp"], 5 * record["prcp"])
    for station, message in ((None, "6 cells"), ("-105,41", "no cell")):
        with pytest.raises(ValueError, match=message):
            read_station(path, station=station)


def test_a_generator_takes_its_sites_from_the_dataset(tmp_path):
    rain = load_fort_collins()["prcp"]
    frame = pd.DataFrame(
        {n: rain.loc[y:].to_numpy()[:3650] for n, y in (("a", "1970"), ("b", "1980"))}
    )
    frame = frame.set_axis(pd.date_range("2001", periods=3650))
    sites = pd.DataFrame({"lon": [11.0, 11.5], "lat": [46.0, 46.1]}, ["a", "b"])
    to_xarray(frame, sites=sites, variable="prcp").to_netcdf(path := tmp_path / "sites.nc")
    assert_allclose(read_station(path, station="b")["prcp"], frame["b"])
    with xr.open_dataset(path) as dataset:
        generator = KNNWeather().fit(dataset["prcp"])
        assert generator.sites_.lon.tolist() == [11, 11.5]
        paths = generator.forecast(dataset["prcp"], 5, 3, random_state=0)
        back = to_xarray(paths, like=dataset)
    assert back["prcp"].shape == (3, 5, 2)
    assert_allclose(back["prcp"].values.reshape(15, 2), paths)


@pytest.mark.parametrize("block", [1440, 2 * 1440, 4 * 1440, 10**6])
def test_fit_stations_loads_a_block_at_a_time(tmp_path, monkeypatch, block):
    grid, record = on_grid()
    grid.to_netcdf(tmp_path / "grid.nc")
    sizes, load = [], cubes.Cube.load
    monkeypatch.setattr(cubes, "_BLOCK", block)
    monkeypatch.setattr(cubes.Cube, "load", lambda *a: sizes.append((x := load(*a)).size) or x)
    with pytest.warns(FitFailedWarning, match="1 of 6"):
        results = fit_stations(
            EmpiricalCDF(),
            tmp_path / "grid.nc",
            columns=["pr", "tmax"],
            verbose=False,
            describe=lambda model, X: {"total": X["prcp"].sum()},
        ).results
    assert 2 * max(sizes) <= block
    assert_allclose(
        results["total"].unstack("lon") / record["prcp"].sum(), [[1, 2, 3], [4, 5, np.nan]]
    )


def test_fit_stations_passes_reading_options_on(tmp_path):
    (path := tmp_path / "a.csv").write_text("date,rain\n01/02/2001,1\n02/02/2001,2\n03/02/2001,0\n")
    options = {"units": "standard", "dayfirst": True}
    describe = lambda model, X: {"total": X["prcp"].sum(), "n": len(X)}  # noqa: E731
    fits = fit_stations(EmpiricalCDF(), {"a": path}, read_options=options, describe=describe)
    assert fits.results.loc["a", ["total", "n"]].tolist() == pytest.approx([76.2, 3])
    with pytest.raises(ValueError, match="read_options has 'unit'"):
        fit_stations(EmpiricalCDF(), {"a": path}, read_options={"unit": "standard"})


def test_the_extra_is_named_when_it_is_missing(tmp_path, monkeypatch):
    model_output()[0].to_netcdf(tmp_path / "in.nc")
    monkeypatch.setitem(sys.modules, "netCDF4", None)
    with pytest.raises(ImportError, match=r"skcopula\[xarray\]"):
        read_station(tmp_path / "in.nc")
