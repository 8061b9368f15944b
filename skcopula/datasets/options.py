"""What a user says about a file that the file does not say itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skcopula._record.units import VARIABLES, read_unit

# The units of rain and of temperature.
SYSTEMS = {"metric": ("mm", "°C"), "standard": ("in", "°F"), "tenths": ("0.1 mm", "0.1 °C")}


class UnknownFormatError(ValueError):
    """The file is in none of the formats that :func:`read_station` reads."""


@dataclass(frozen=True)
class Options:
    """The checked arguments of `read_station`."""

    units: Any = None
    station: str | None = None
    columns: Mapping[str, str] | Sequence[str] | None = None
    sep: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    century: int | None = None
    missing: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.units, Mapping):
            for name, text in self.units.items():
                unit = read_unit(str(text))
                if name not in VARIABLES or unit is None or unit.is_rain != (name == "prcp"):
                    raise ValueError(
                        f"units must be like {{'prcp': 'in', 'tmax': '°F'}}, with keys among "
                        f"{', '.join(VARIABLES)}; got {name!r}: {text!r}."
                    )
        elif self.units not in (None, *SYSTEMS):
            raise ValueError(
                "units must be 'metric', 'standard', 'tenths', a dict such as {'prcp': 'cm'}, or "
                f"None; got {self.units!r}."
            )
        if isinstance(self.columns, str):
            raise ValueError(f"columns must be a dict, such as {{{self.columns!r}: 'prcp'}}.")
        if self.sep is not None and len(self.sep) != 1:
            raise ValueError(f"sep must be one character, ' ' for any spaces; got {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.', ',' or None; got {self.decimal!r}.")
        if self.century is not None and self.century not in range(1000, 10_000, 100):
            raise ValueError(f"century must be such as 1900 or 2000; got {self.century!r}.")
