"""Work that is done for many paths at once gives what each path would give alone."""

import numpy as np
from numpy.testing import assert_allclose

from skcopula.weather import WeatherGenerator
from skcopula.weather.forecast.mixin import ForecastMixin
from skcopula.weather.storms.simulation import CLEAR, Sky
from tests.weather.regions import made_up_region


def test_a_forecast_of_variables_is_the_same_path_by_path(short_pilots, monkeypatch):
    record, sites = made_up_region(2, 5)
    record = record[["prcp", "tmax"]]
    index = (record.index.year % 3.0).to_series(record.index, "index")
    model = WeatherGenerator(harmonics=2).fit(record, covariates=index, sites=sites)
    options = {"given": {"index": {0.0: 0.5, 2.0: 0.5}}, "random_state": 0}
    together = model.forecast(record, 9, 6, **options)
    monkeypatch.setattr(WeatherGenerator, "_simulate_paths", ForecastMixin._simulate_paths)
    assert_allclose(together, model.forecast(record, 9, 6, **options), atol=1e-10)


def test_the_pulses_under_way_after_a_part_bring_the_rain_that_follows():
    """With storms of one cell each, and none that begins, the next hour has no other rain."""
    sky = Sky.at_a_point(np.array([[0.2, 6, 20, 1e-9, 0.5, 2.0, 1, 0.5, 1]]))
    rain, stretch = sky.steady_rain(0, CLEAR, 300, 1.0, np.random.default_rng(0), n_parts=300)
    quiet = np.setdiff1d(np.arange(1, 300), stretch.storms[:, 0].astype(int))
    pulses = [stretch.after(hour).pulses for hour in quiet]
    expected = [
        (np.minimum(end, 1) - start) @ rate for start, end, rate, _ in map(np.transpose, pulses)
    ]
    assert np.count_nonzero(expected) > 50
    assert_allclose(rain[quiet, 0], expected, atol=1e-9)
