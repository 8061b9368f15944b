"""The terms of the rainfall GLMs, and their columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.arguments import check_amount, check_choice, check_count
from skcopula._interface.types import Array
from skcopula.weather.seasons import DAY_MONTHS, day_basis

YESTERDAY = ("wet_1", "log_rain_1")
SHAPE = "shape:"  # begins the names of the parameters other than the mean, and of their terms
FEEDBACK = ("log_rain_1", "area_log_rain_1")  # through these, an amount acts on the next
_COVARIATE_WAVE_RIDGE = 50.0  # effects of a standardised covariate are of the order of 0.1


class RainTerm(NamedTuple):
    """Columns that enter a model together."""

    name: str
    columns: Sequence[str]
    ridge: float = 0.1  # the precision of each coefficient's normal prior, at penalty=1
    needs: str | None = None  # a term that must stay as long as this one does
    optional: bool = True


class Settings(NamedTuple):
    """The checked parameters of a `GLMRainfall`, as they were at its fit."""

    amounts: str
    harmonics: int
    order: int
    windows: list[int]
    amount_memory: bool
    threshold: float
    criterion: str | None
    penalty: float
    covariates: list[str]
    has_area: bool  # whether the regressions see the other gauges' past

    @classmethod
    def checked(cls, params: dict[str, Any], covariates: list[str], n_sites: int) -> "Settings":
        """Return the settings of an estimator's parameters, or say which of them is wrong."""
        check_choice("amounts", params["amounts"], ("mixed_exponential", "gamma", "exponential"))
        check_choice("criterion", params["criterion"], ("aic", "bic", "lrt", None))
        check_choice("amount_memory", params["amount_memory"], (True, False))
        settings = cls(
            params["amounts"],
            check_count("harmonics", params["harmonics"], 0),
            check_count("order", params["order"], 0),
            check_windows(params["windows"]),
            params["amount_memory"],
            check_amount("threshold", params["threshold"]),
            params["criterion"],
            check_amount("penalty", params["penalty"]),
            covariates,
            n_sites > 1 and len(params["windows"]) > 0,
        )
        names = [name for term in settings.occurrence_terms() for name in term.columns]
        for name in covariates:
            if names.count(name) > 1 or name in YESTERDAY or name.startswith(SHAPE):
                raise ValueError(f"Covariate {name!r} has the name of a term. Rename it.")
        return settings

    def occurrence_terms(self) -> list[RainTerm]:
        """Return the candidates for the chance of rain."""
        return [
            *_season_terms("", self.harmonics, ridge=0.1),
            *([RainTerm("dry_month", ["dry_month"], ridge=1e-3)] if self.harmonics else []),
            *self._memory_terms(self.order, wet_harmonics=3, rain_harmonics=0),
            *(self._with_harmonics("dry_spell", 1) if self.windows else []),
            *self._area_terms(),
            *self._covariate_terms(),
        ]

    def amount_terms(self) -> list[RainTerm]:
        """Return the candidates for the mean of a wet day."""
        memory = self._memory_terms(min(self.order, 1), wet_harmonics=0, rain_harmonics=2)
        memory += self._area_terms() + self._shape_terms()
        season = _season_terms("", self.harmonics, ridge=2.0)
        return [*season, *(memory if self.amount_memory else []), *self._covariate_terms()]

    def _memory_terms(self, order: int, wet_harmonics: int, rain_harmonics: int) -> list[RainTerm]:
        """Return the terms of earlier days, each followed by the harmonics of its effect."""
        counts = {f"wet_{lag}": wet_harmonics * (lag == 1) for lag in range(1, order + 1)}
        counts |= {"log_rain_1": rain_harmonics} if self.amount_memory else {}
        # In a network, chance in each gauge's own curves would drive the gauges' seasons apart.
        counts |= {f"wet_{window}d": 1 - self.has_area for window in self.windows}
        return [term for item in counts.items() for term in self._with_harmonics(*item)]

    def _area_terms(self) -> list[RainTerm]:
        """Return the terms of the earlier days at the gauges around."""
        counts = {"area_wet_1": 1} | ({"area_log_rain_1": 0} if self.amount_memory else {})
        counts |= {f"area_wet_{window}d": 0 for window in self.windows}
        terms = [term for item in counts.items() for term in self._with_harmonics(*item)]
        return terms if self.has_area else []

    def _shape_terms(self) -> list[RainTerm]:
        """Return the terms of the amounts' shape.

        Steady winter rain, and the second day of a storm, bring fewer very light falls. If only
        the mean could follow that, their heaviest falls would come out too heavy.
        """
        if self.amounts == "exponential":
            return []
        names = ["log_rain_1", *(["area_wet_1", "area_log_rain_1"] if self.has_area else [])]
        terms = _season_terms(SHAPE, min(self.harmonics, 1), ridge=4.0)
        return terms + [
            RainTerm(SHAPE + name, [SHAPE + name], 20.0 if name in FEEDBACK else 4.0)
            for name in names
        ]

    def _with_harmonics(self, name: str, count: int) -> list[RainTerm]:
        ridge = 10.0 if name in (*FEEDBACK, "dry_spell") else 0.5  # logarithms range the widest
        waves = _season_terms(f"{name}:", min(count, self.harmonics), 2 * ridge, needs=name)
        return [RainTerm(name, [name], ridge), *waves]

    def _covariate_terms(self) -> list[RainTerm]:
        """Return the covariates, and a seasonal change in their effects if a test can drop it."""
        terms, count = [], min(self.harmonics, 1) if self.criterion else 0
        for name in self.covariates:
            waves = _season_terms(f"{name}:", count, _COVARIATE_WAVE_RIDGE)
            terms += [RainTerm(name, [name], optional=False), *waves]
        return terms


def check_windows(windows: Any) -> list[int]:
    """Return the distinct lengths of a ``windows`` parameter."""
    if np.ndim(windows) != 1:
        raise ValueError(f"windows must be a list of numbers of days; got {windows!r}.")
    return sorted({check_count("Each of windows", n, 2) for n in windows})


def _season_terms(
    prefix: str, count: int, ridge: float, needs: str | None = None
) -> list[RainTerm]:
    """Return nested harmonics. Higher ones are shrunk more, which keeps curves smooth."""
    terms = [] if prefix else [RainTerm("intercept", ["intercept"], 0.0, optional=False)]
    for k in range(1, count + 1):
        columns = [f"{prefix}cos_{k}", f"{prefix}sin_{k}"]
        terms.append(RainTerm(f"{prefix}harmonic_{k}", columns, ridge * k**2, needs))
        needs = terms[-1].name
    return terms


def season_columns(n_harmonics: int, dry_months: Array) -> dict[str, Array]:
    """Return the columns that depend only on the day of the year, on `DAY_FRACTIONS`."""
    names = [f"{wave}_{k}" for k in range(1, n_harmonics + 1) for wave in ("cos", "sin")]
    columns = dict(zip(["intercept", *names], day_basis(n_harmonics).T, strict=True))
    return columns | {"dry_month": dry_months[DAY_MONTHS]}


def memory_columns(excess: Array, usual: Array, settings: Settings) -> dict[str, Array]:
    """Return the columns that depend on earlier days.

    `excess` is the rain above the threshold, in the site's own unit, and `usual` each day's normal
    chance of being wet. Only yesterday must be known: any earlier gap counts as a normal day,
    and neither lengthens nor ends a dry spell.
    """
    wet = np.sign(excess)
    filled = np.where(np.isnan(wet), usual, wet)
    columns = {"wet_1": lagged(wet, 1, np.nan), "log_rain_1": lagged(np.log1p(excess), 1, np.nan)}
    for lag in range(2, settings.order + 1):
        columns[f"wet_{lag}"] = lagged(filled, lag, usual[0])
    dry_days = np.cumsum(wet == 0)
    spell = dry_days - np.maximum.accumulate(dry_days * (wet > 0))
    columns["dry_spell"] = lagged(np.log1p(spell), 1, 0.0)
    return columns | window_columns("wet", filled - usual, settings.windows)


def area_columns(area: Array, settings: Settings) -> dict[str, Array]:
    """Return the columns of earlier days, from the area's anomalies of wetness and of log rain."""
    wet, size = area
    yesterday = {"area_wet_1": lagged(wet, 1, 0.0), "area_log_rain_1": lagged(size, 1, 0.0)}
    return yesterday | window_columns("area_wet", wet, settings.windows)


def window_columns(name: str, anomalies: Array, windows: list[int]) -> dict[str, Array]:
    """Return the mean anomaly over each number of earlier days."""
    surplus = lagged(np.cumsum(anomalies), 1, 0.0)
    return {f"{name}_{n}d": (surplus - lagged(surplus, n, 0.0)) / n for n in windows}


def lagged(values: Array, lag: int, fill: float) -> Array:
    """Return each row's value `lag` rows earlier, or later if `lag` is negative."""
    result = np.roll(values, lag, axis=0)
    result[slice(lag) if lag >= 0 else slice(lag, None)] = fill
    return result
