"""Numbers that describe weather: a value for each year, tables of events, and drought indices."""

from skcopula.indices.base import WeatherIndex
from skcopula.indices.evapotranspiration import hargreaves
from skcopula.indices.events import peaks, runs
from skcopula.indices.network import area_rain, site_correlations, storm_holes
from skcopula.indices.onset import Onset
from skcopula.indices.spells import CountDays, LongestSpell
from skcopula.indices.standardised import StandardisedIndex
from skcopula.indices.totals import DegreeDays, MaxTotal, Mean, Total
from skcopula.indices.water_balance import WRSI

__all__ = [
    "WRSI",
    "CountDays",
    "DegreeDays",
    "LongestSpell",
    "MaxTotal",
    "Mean",
    "Onset",
    "StandardisedIndex",
    "Total",
    "WeatherIndex",
    "area_rain",
    "hargreaves",
    "peaks",
    "runs",
    "site_correlations",
    "storm_holes",
]
