"""From format 1 to format 2: margins, terms and GAMs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from skcopula._record.calendar import UNDATED, Calendar
from skcopula._record.support import Support
from skcopula._record.years import DAY
from skcopula.distributions import ZeroInflated
from skcopula.margins.parametric_column import resolve
from skcopula.margins.parametric_errors import standard_errors


def _calendar(step: tuple[str, int], last: np.datetime64, n_rows: int) -> Calendar:
    """Return a calendar that ends at `last`, and gives each date the time of year that it had."""
    unit, count = step
    end = last.astype(f"M8[{unit}]").astype(np.int64)
    first, final = np.array([end - count * (n_rows - 1), end]).astype(f"M8[{unit}]").astype("M8[s]")
    # A step of several months had the season of its date's month, which becomes its middle one.
    lead = count // 2 if unit == "M" else 0
    return Calendar(
        unit,
        count,
        origin=int(end - lead) % count,
        offset=31 * DAY * lead,
        first=int(first.astype(np.int64)),
        last=int(final.astype(np.int64)),
    )


def _margin(state: dict[str, Any]) -> None:
    if "zero_mass_" in state:
        rain = Support(0.0, mass_at_lower=True)
        state["supports_"] = [rain if mass else Support() for mass in state["zero_mass_"]]


def _empirical(state: dict[str, Any]) -> None:
    if "values_" in state:
        state["_tied"] = [None] * len(state["values_"])


def _expected_errors(distribution: Any, params: dict[str, float], n_obs: int) -> dict[str, float]:
    """Return standard errors from the fit's own quantiles, since the record was not saved."""
    z, values = np.linspace(-6, 6, 2001), list(params.values())
    shares = special.softmax(-z * z / 2)
    if isinstance(distribution, ZeroInflated):
        y = np.append(distribution.base.ppf(special.ndtr(z), *values[:-1]), 0.0)
        shares = np.append(shares * (1 - values[-1]), values[-1])
    else:
        y = distribution.ppf(special.ndtr(z), *values)
    return dict(zip(params, standard_errors(distribution, values, y, n_obs * shares), strict=True))


def _parametric(state: dict[str, Any]) -> None:
    if "step_" in state:
        regular = state["step_"] is None and state["method"] == "mle"
        choices = zip(state["distributions_"], state["zero_mass_"].tolist(), strict=True)
        found = [resolve(given, mass, Support(), ()) for given, mass in choices]
        fits = zip(found, state["params_"], state["n_obs_"], strict=True)
        state["_errors"] = [
            (_expected_errors(*fit) if regular else dict.fromkeys(fit[1], np.nan), 1.0)
            for fit in fits
        ]
        state["_origins"] = [0.0] * len(state["n_obs_"])
        state["_extras"] = [{} for _ in state["n_obs_"]]
        state["_masses_at_origin"] = state["zero_mass_"].tolist()
        step, last = state.pop("step_"), state.pop("last_date_")
        state["calendar_"] = (
            UNDATED if step is None else _calendar(step, last, max(state["n_obs_"]))
        )


def _numeric_term(state: dict[str, Any]) -> None:
    if "grid_" in state:
        state["calendar_"] = Calendar("s", 1)  # dates counted in years to the second


def _seasonal(state: dict[str, Any]) -> None:
    if "step_" in state:
        state["calendar_"] = Calendar("M" if state.pop("step_")[0] == "M" else "D")


def _gam(state: dict[str, Any]) -> None:
    if "coef_" in state:
        state["calendar_"], state["supports_"] = UNDATED, []
        state["term_tests_"], state["inflation_"] = [], 1.0


def _distributional_gam(state: dict[str, Any]) -> None:
    state.update(offset=None, exposure=None, trials=None)


BY_CLASS: dict[str, Callable[[dict[str, Any]], None]] = {
    "Margin": _margin,
    "EmpiricalCDF": _empirical,
    "ParametricCDF": _parametric,
    "NumericTerm": _numeric_term,
    "Seasonal": _seasonal,
    "BaseGAM": _gam,
    "DistributionalGAM": _distributional_gam,
}
