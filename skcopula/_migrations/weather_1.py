"""From format 1 to format 2: generators and contracts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skcopula._record.calendar import Calendar
from skcopula._record.support import Support, read_support
from skcopula.weather.glm.latent import RARITIES
from skcopula.weather.glm.network import N_SEASONS
from skcopula.weather.glm.site import Site
from skcopula.weather.glm.terms import Settings
from skcopula.weather.seasons import season_days
from skcopula.weather.variables.layout import stacked


def _generator(state: dict[str, Any]) -> None:
    """Replace the step and the dates by a calendar, and give each column a support."""
    if "step_" not in state:
        return
    unit, count = state.pop("step_")
    dates = state.pop("first_date_"), state.pop("last_date_")
    first, last = np.array(dates, "M8[s]").astype(np.int64).tolist()
    half = count // 2  # a step shorter than a day is dated at its middle
    grid = Calendar(unit, count, first % count - half, first=first, last=last, offset=half)
    state["calendar_"] = grid
    if "sites_" in state:  # GLMRainfall's fits, whose name now belongs to the sites' places
        state["site_fits_"] = state["sites_"]
    state.update(sites_=None, gauged_=None, column_levels_=None)
    rain = Support(0.0, mass_at_lower=True)
    state["supports_"] = [rain if is_rain else Support() for is_rain in state["is_rain_"]]
    state["drizzle_"] = np.zeros(len(state["is_rain_"]))


def _weather(state: dict[str, Any]) -> None:
    """Make each temperature a variable at one site."""
    state.update(support=None, n_jobs=None, verbose=False)
    if "memory_" not in state:
        return
    fits, first_is_higher = state.pop("temperatures_"), state.pop("first_is_higher_")
    state["variables_"] = [stacked([fit]) | {"bounds": None} for fit in fits]
    state["ordered_"] = [(1, 0) if first_is_higher else (0, 1)] * (len(fits) == 2)
    state["memory_"].update(season=season_days(state["calendar_"]), sequence=np.arange(len(fits)))
    rain = state["rain_margin_"]  # under which a gap counted as dry
    rain.update(knots=rain["knots"][0], usual_wet=0 * rain["usual_root"])
    state.update(rain_margin_=stacked([rain]), points_=None)


def _glm(state: dict[str, Any]) -> None:
    """Keep the old model: no area, fields that are not tied, and days that are imputed alone."""
    state.update(n_jobs=None, verbose=False)
    if "site_fits_" not in state:
        return
    state["settings_"]["has_area"] = False
    settings, n_sites = Settings(**state["settings_"]), len(state["site_fits_"])
    lengths = {"log_rain_1": 1} | {f"wet_{window}d": window for window in settings.windows}
    for fitted in state["site_fits_"]:
        site, limits = Site(settings, fitted), zip(lengths.items(), fitted["limits"], strict=True)
        fitted.update(
            unit=1.0,
            usual_size=np.zeros_like(fitted["usual"]),
            limits={name: tuple(ends / n) for (name, n), ends in limits},
            quantiles=site.distribution("amount").ppf(-np.expm1(-RARITIES), 1.0, *site.shape(0.0)),
        )
    state["field_correlations_"] = np.array([state["field_correlations_"]] * N_SEASONS)
    state.setdefault("latent_correlation_", np.eye(n_sites))
    state.update(areas_=None, amount_ties_=np.zeros(N_SEASONS))
    state["lagged_correlation_"] = np.zeros((n_sites, n_sites))


def _hmm(state: dict[str, Any]) -> None:
    state.update(order=1, dependent_sites=False)
    if "coef_" in state:
        state["coef_"]["earlier"] = state["coef_"]["transition"][..., :0].copy()
        state["field_correlations_"] = None


def _knn(state: dict[str, Any]) -> None:
    state["calibrate"] = False
    if "values_" in state:
        state["swings_"] = None
        names = map(str, state["columns_"])
        state["supports_"] = list(map(read_support, state["values_"].T, names))


def _contract(state: dict[str, Any]) -> None:
    """Keep what a season without sowing paid, which was the maximum even for excess phases."""
    phases = state["phases"]
    if state["no_sowing_payout"] is None and any(phase.kind == "excess" for phase in phases):
        limit = state["max_payout"]
        state["no_sowing_payout"] = sum(p.max_payout for p in phases) if limit is None else limit


def _quote(state: dict[str, Any]) -> None:
    state.update(_random_state=None, _version="0.1.0", _columns=[], _layer=())
    state.update(_steady={}, _trend={})


def _storms(state: dict[str, Any]) -> None:
    """Keep exponential intensities that ignore a cell's duration, and count any rain as wet."""
    state["resolution"] = 0.0
    if "coef_" in state:
        state["coef_"] = np.column_stack([state["coef_"], np.ones(12), np.zeros((12, 2))])
        moments = state["recorded_moments_"]
        state["recorded_moments_"] = np.insert(moments, 4, np.nan, axis=-1)  # the skewness
        state["resolution_"] = 0.0


BY_CLASS: dict[str, Callable[[dict[str, Any]], None]] = {
    "BartlettLewis": _storms,
    "BaseGenerator": _generator,
    "GLMRainfall": _glm,
    "HMMRainfall": _hmm,
    "IndexContract": _contract,
    "KNNWeather": _knn,
    "Quote": _quote,
    "WeatherGenerator": _weather,
}
