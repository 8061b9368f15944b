"""The sun's radiation above the atmosphere, by equations 21 to 25 of FAO paper 56."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times

_SOLAR_CONSTANT = 0.0820 * 24 * 60  # MJ per m² and day


def top_of_atmosphere(times: Times, latitude: Array) -> Array:
    """Return the radiation in MJ per m² and day, as (..., time)."""
    turn = 2 * np.pi * (times.calendar.phases + 0.5 / 365)
    latitude, declination = np.radians(latitude)[..., None], 0.409 * np.sin(turn - 1.39)
    sines, cosines = np.sin(latitude) * np.sin(declination), np.cos(latitude) * np.cos(declination)
    sunset = np.arccos(np.clip(-sines / cosines, -1, 1))
    energy = _SOLAR_CONSTANT / np.pi * (1 + 0.033 * np.cos(turn))
    return (energy * (sunset * sines + cosines * np.sin(sunset)))[..., times.season]
