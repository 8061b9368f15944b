"""The usual names and units of rain and temperature, as headers and CF attributes spell them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._record.reading import read_calendar
from skcopula._record.years import DAY

VARIABLES = ("prcp", "tmax", "tmin", "tavg")
COLDEST, HOTTEST = -95, 65  # °C; no air at the ground has come near either

_RAIN = "rain|rainfall|regen|pluie|lluvia|chuva|pioggia"
_PRECIPITATION = (
    "prcp|prec|precip|precipitations?|pcp|ppt|pr|rr|tp|prectot(corr)?|precipitacion|precipitacao"
    "|precipitazion[ei]|niederschlag(shohe|smenge)?|neerslag|nederbord|nedbor"
)
_TEMPERATURE = "t|temp|temperature?|temperatura|lufttemperatur|t2m|tas"
_KINDS = {
    "tmax": ("max|maximum|maxima|maximale|massima|high", "tx|mx2t|tmmx"),
    "tmin": ("min|minimum|minima|minimale|low", "tn|mn2t|tmmn"),
    "tavg": ("avg|ave|average|mean|med|media|moy|moyenne|mittel", "tg|temp|temperature?|t2m|tas"),
}
_FILLER = re.compile(
    r"\b(daily|monthly|hourly|total|tot|sum|amount|depth|height|observed|air|2 ?m|of|de)\b"
)

_DEGREES = {"c|celsius|centigrade": (1, 0), "f|fahrenheit": (1 / 1.8, 32), "k|kelvin": (1, 273.15)}
_DEPTHS = {
    "mm|millimet(er|re)s?|(kg|l)(/m2|m-2)": 1,
    "cm|centimet(er|re)s?": 10,
    "m|met(er|re)s?|mofwaterequivalent": 1000,
    'in|inch|inches|"': 25.4,
}
_SPANS = {"s|sec|second": 1, "min|minute": 60, "h|hr|hour": 3600, "d|day": DAY, "month|mon": 0}
_FRACTIONS = {"": 1, r"(0[.,]1|1/10|tenths?(of)?a?)": 0.1, r"(0[.,]01|hundredths?(of)?(an)?)": 0.01}


class Unit(NamedTuple):
    """A unit: ``(value - zero) * scale`` is in °C, or in mm."""

    is_rain: bool
    scale: float = 1.0
    zero: float = 0.0
    per: int = 0  # the seconds in which a rate of rain gives that amount; 0 for an amount

    def factor(self, dates: pd.Index | None) -> float | Array:
        """Return `scale`; for a rate, times the length of each row's step."""
        return self.scale * _step_lengths(dates) / self.per if self.per else self.scale


def words(label: str) -> str:
    """Return the words of a label in lower case, without accents or punctuation."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKD", label))
    bare = "".join(mark for mark in spaced if not unicodedata.combining(mark))
    return " ".join(re.findall(r"[^\W_]+", bare.lower()))


def read_variable(label: str) -> tuple[str, int] | None:
    """Return our name for what a label means, and how strong its claim to that name is.

    Precipitation includes snow, so its claim is stronger than that of rain.
    """
    name = words(label)
    if name in VARIABLES:
        return name, 2
    name = " ".join(_FILLER.sub("", name).split())
    if re.fullmatch(f"{_PRECIPITATION}|{_RAIN}|rain fall", name):
        return "prcp", int(re.fullmatch(_PRECIPITATION, name) is not None)
    for ours, (kind, alone) in _KINDS.items():
        either_order = f"({kind}) ?({_TEMPERATURE})|({_TEMPERATURE}) ?({kind})"
        if re.fullmatch(f"((mean|average|avg) )?({either_order})", name):
            return ours, 1
        if re.fullmatch(alone, name):
            return ours, 0
    return None


@lru_cache(maxsize=256)
def read_unit(text: str) -> Unit | None:
    """Read a unit of temperature or of rain, such as "deg F", "0.1 mm" or "kg m-2 s-1"."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°")).lower()
    text = re.sub(r"[\s_^*·()\[\]{}]|(?<!\d)\.|\.(?!\d)|^in (?=\S)", "", text.replace("−", "-"))
    for prefix, fraction in _FRACTIONS.items():
        for names, (scale, zero) in _DEGREES.items():
            if re.fullmatch(f"{prefix}(°|o|deg|degrees?)?({names})", text):
                return Unit(False, fraction * scale, zero / fraction)
        for names, scale in _DEPTHS.items():
            if re.fullmatch(f"{prefix}({names})", text):
                return Unit(True, fraction * scale)
            for span, seconds in _SPANS.items():
                if re.fullmatch(f"{prefix}({names})((/|per)({span})|/?({span})-1)", text):
                    return Unit(True, fraction * scale, per=seconds)
    return None


def _step_lengths(dates: pd.Index | None) -> Array:
    """Return the seconds for which each row's rate of rain holds."""
    calendar = read_calendar(dates)
    if dates is None or calendar.kind != "steps" or calendar.steps_per_year < 11.9:
        raise ValueError(
            "a rate of rain gives amounts only at even steps of a month or less. Convert it to mm "
            "yourself, and give that as its unit."
        )
    few_days = calendar.unit == "D" and len(dates) < 4  # so few may be evenly spaced by chance
    if few_days or calendar.step_name == "1 business day":
        return np.full(len(dates), DAY)
    steps = calendar.times(dates).steps
    return np.asarray(calendar.start_of(steps + 1) - calendar.start_of(steps))
