"""Weather generators, and checks of simulated weather against a record."""

from skcopula.weather.bartlett_lewis import BartlettLewis
from skcopula.weather.check import check_simulation
from skcopula.weather.check_result import SimulationCheck
from skcopula.weather.ensemble import BootstrapEnsemble
from skcopula.weather.glm import GLMRainfall
from skcopula.weather.hmm import HMMRainfall
from skcopula.weather.joint import WeatherGenerator
from skcopula.weather.knn import KNNWeather

__all__ = [
    "BartlettLewis",
    "BootstrapEnsemble",
    "GLMRainfall",
    "HMMRainfall",
    "KNNWeather",
    "SimulationCheck",
    "WeatherGenerator",
    "check_simulation",
]
