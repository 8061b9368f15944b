"""Weather generators, and checks of simulated weather against a record."""

from skcopula.weather.checks.result import SimulationCheck
from skcopula.weather.checks.simulation import check_simulation
from skcopula.weather.disaggregator import Disaggregator
from skcopula.weather.ensemble import BootstrapEnsemble
from skcopula.weather.forecast.terciles import Terciles
from skcopula.weather.glm.estimator import GLMRainfall
from skcopula.weather.glm.posterior import PosteriorEnsemble
from skcopula.weather.hmm.estimator import HMMRainfall
from skcopula.weather.idf import idf_table
from skcopula.weather.knn.estimator import KNNWeather
from skcopula.weather.scenario.estimator import Scenario
from skcopula.weather.scenario.stress import stress_test
from skcopula.weather.sites import Sites, site_grid
from skcopula.weather.storms.point import BartlettLewis
from skcopula.weather.storms.region import SpaceTimeStorms
from skcopula.weather.variables.estimator import WeatherGenerator

__all__ = [
    "BartlettLewis",
    "BootstrapEnsemble",
    "Disaggregator",
    "GLMRainfall",
    "HMMRainfall",
    "KNNWeather",
    "PosteriorEnsemble",
    "Scenario",
    "SimulationCheck",
    "Sites",
    "SpaceTimeStorms",
    "Terciles",
    "WeatherGenerator",
    "check_simulation",
    "idf_table",
    "site_grid",
    "stress_test",
]
