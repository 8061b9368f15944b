import pytest

from skcopula.weather.calibration.pilot import LENGTHS


@pytest.fixture
def shorten_pilot(monkeypatch):
    def shorten(purpose, n_years):
        shorter = LENGTHS[purpose]._replace(fit=n_years, refit=n_years // 8)
        monkeypatch.setitem(LENGTHS, purpose, shorter)

    return shorten


@pytest.fixture
def short_pilots(shorten_pilot):
    """Calibrate from few simulated years, which is quick and less exact."""
    years = {"resampling": 300, "amounts": 400, "temperatures": 100}
    years |= {"tilts": 100, "swings": 100}
    for purpose, n_years in years.items():
        shorten_pilot(purpose, n_years)
