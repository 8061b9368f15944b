"""What the columns of a table are, by their headings and by what the user says of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skcopula._record.units import VARIABLES, read_unit, read_variable, words
from skcopula.datasets.options import Options

_DATE_ROLES = {
    "date": r"((local|obs|observation|valid) )?(dates?|datum|fecha|data|datetime|timestamp)"
    r"( (time|heure|utc|gmt|lst|local|hnl))*|yyyymmdd|aaaammjj",
    "time": r"(valid )?(time|zeit|uhrzeit)( (utc|gmt|lst|local))?",
    "year": "year|yr|yyyy|yy|y|jahr|annee|ano|anno|jaar",
    "month": "month|mon|mo|mm|m|monat|mois|mes|mese|maand",
    "day": "day|dy|dd|d|day of month|tag|jour|dia|giorno|dag",
    "doy": "doy|yday|jday|day of year|julian day",
    "hour": "hour|hr|hh|stunde|heure|hora|ora",
    "minute": "minute|minutes",
}
# The first that a table has tells its stations apart.
_STATIONS = [
    "climate (id|identifier)|id climatologique|(station|site|location) (id|code|number|no)",
    "station|stn|num poste|estacion",
    "station name",
]
_PERHAPS_STATIONS = "site|location|city|name|id"
_BRACKETS = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\s*(.*)")


@dataclass
class Heading:
    """A column of the file."""

    position: int
    label: str  # as the file has it
    name: str  # in the result, or the column's part in the date
    unit: str = ""
    site: str | None = None  # in a header of two levels, (variable, site)
    is_variable: bool = False  # one of VARIABLES

    @property
    def key(self) -> Any:
        """The column's label in the result."""
        return self.name if self.site is None else (self.name, self.site)


def date_role(label: str) -> str | None:
    """Return the part of the date that a heading names, if it names one."""
    name = words(label.partition("(")[0].partition("[")[0])
    return next((role for role, names in _DATE_ROLES.items() if re.fullmatch(names, name)), None)


def given_name(label: str, options: Options) -> str | None:
    """Return the name that `columns` gives to a heading; a pair may be written either way round."""
    if not isinstance(options.columns, Mapping):
        return None
    ours = {*VARIABLES, *_DATE_ROLES, "station"}
    for old, new in options.columns.items():
        if str(old).strip().casefold() == label.casefold():
            return new
    for new, old in options.columns.items():
        if new in ours and old not in ours and str(old).strip().casefold() == label.casefold():
            return new
    return None


def read_headings(
    labels: Sequence[str], units: Sequence[str], sites: Sequence[str], options: Options
) -> list[Heading]:
    """Name the columns. `units` and `sites` are the rows below the names, or are empty."""
    headings = []
    claims: dict[tuple[str, str | None], list[tuple[int, Heading]]] = {}
    for j, label in enumerate(labels):
        name, unit = _split_unit(label)
        below = units[j].strip("()[] ") if j < len(units) else ""
        unit = unit or (
            below if re.search(r"\w", below) and not label.endswith(f" {below}") else ""
        )
        given = given_name(label, options)
        heading = Heading(j, label, given or label, unit, sites[j] if j < len(sites) else None)
        headings.append(heading)
        if given is None:
            found = read_variable(name) or _read_by_unit(name, unit)
        else:
            found = (given, 3) if given in VARIABLES else None
        if found:
            claims.setdefault((found[0], heading.site), []).append((found[1], heading))
    _require_given_columns(labels, options)
    for (variable, _), rivals in claims.items():
        best = [heading for claim, heading in rivals if claim == max(c for c, _ in rivals)]
        if len(best) > 1:
            remedy = f"Choose one, as in columns={{{best[0].label!r}: {variable!r}}}."
            if len({heading.label.casefold() for heading in best}) == 1:
                remedy = "Name all the columns in their order, with a list in columns=."
            listed = " and ".join(repr(heading.label) for heading in best)
            raise ValueError(f"{listed} could each be {variable}. {remedy}")
        for _, heading in rivals:
            if heading.name == variable:  # a loser must not keep the winner's name
                heading.name = f"{variable} (file)"
        best[0].name, best[0].is_variable = variable, True
    return headings


def with_groups(labels: list[str], other: list[str], is_above: bool) -> list[str]:
    """Join two rows of a header, such as "Temperature" over "Max", where only both name a variable.

    A heading of the upper row also stands for the empty cells to its right.
    """
    other = [*other, *[""] * len(labels)][: len(labels)]
    upper, lower = (other, labels) if is_above else (labels, other)
    joined, group = [], ""
    for label, top, bottom in zip(labels, upper, lower, strict=True):
        group = top or group
        own, both = _split_unit(label), f"{group} {bottom}".strip()
        if is_above and not own[1] and read_unit(top):
            label = f"{label} ({top.strip('()[]')})"
        elif bottom and read_variable(_split_unit(both)[0]) not in (None, read_variable(own[0])):
            is_vague = not is_above or read_variable(own[0]) is None
            label = both if is_vague and not date_role(label) else label
        joined.append(label)
    return joined


def _split_unit(label: str) -> tuple[str, str]:
    """Cut a heading such as "Rainfall (mm)", "rain_in" or "Tmax, °F" into name and unit."""
    if match := _BRACKETS.fullmatch(label):
        name, inside = f"{match[1]} {match[3]}".strip(), match[2]
        if read_unit(inside) or not read_variable(f"{name} {inside}"):  # as "Temp (max)" is
            return name or label, inside
        label = f"{match[1]} {inside} {match[3]}".strip()
    for cut in re.finditer(r"[\s_,./-]+|(?=[°º℃℉])|(?<=[a-z])(?=[A-Z])", label):
        name, unit = label[: cut.start()], label[cut.end() :]
        if (read_variable(name) or _read_by_unit(name, unit)) and read_unit(unit):
            return name, unit
    return label, ""


def _read_by_unit(name: str, text: str) -> tuple[str, int] | None:
    """Read a name that says too little without its unit, such as "Max (°C)" or "P (mm)"."""
    if (unit := read_unit(text) if text else None) is None:
        return None
    if unit.is_rain:
        return ("prcp", 0) if words(name) == "p" else None
    found = read_variable(f"temp {name}")
    return found and (found[0], 0)


def _require_given_columns(labels: Sequence[str], options: Options) -> None:
    if isinstance(options.columns, Mapping):
        for pair in options.columns.items():
            one = Options(columns=dict([pair]))
            if not any(given_name(label, one) for label in labels):
                raise ValueError(
                    f"it has no column {pair[0]!r}, which columns= names. Its columns are "
                    f"{', '.join(map(repr, labels))}."
                )


def station_columns(headings: list[Heading], perhaps: bool = False) -> list[Heading]:
    """Return the columns that name a row's station, the identifier first."""
    patterns = [*_STATIONS, _PERHAPS_STATIONS] if perhaps else _STATIONS
    return [h for names in patterns for h in headings if re.fullmatch(names, words(h.name))]
