"""Tables of a fitted rainfall GLM."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from skcopula._interface.summary import Summary
from skcopula.weather.glm.site import PARTS, Site

_SEASONS = ["Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov"]


def coefficient_table(sites: dict[Any, Site], scales: dict[str, float]) -> pd.DataFrame:
    """Return every estimate with its standard error; `scales` undo the covariates' scaling."""
    rows = {}
    for label, site in sites.items():
        for part in PARTS:
            fit = site.fitted[part]
            shapes = {f"shape:{p.name}": p for p in site.distribution(part).parameters[1:]}
            for (name, value), error in zip(fit["coef"].items(), fit["std_errors"], strict=True):
                if name in shapes:
                    value = shapes[name].link.to_value(value)
                    error *= shapes[name].link.derivatives(value)[0]
                scale = scales.get(re.sub(r":(cos|sin)_1$", "", name), 1.0)
                rows[label, part, name] = np.array([value, error]) / scale
    return _table(rows, ["estimate", "std_error"], len(sites))


def test_table(sites: dict[Any, Site]) -> pd.DataFrame:
    """Return the likelihood-ratio test that decided on each term."""
    rows = {
        (label, part, test["term"]): (
            test["statistic"],
            test["df"],
            special.chdtrc(test["df"], test["statistic"]),
            test["kept"],
        )
        for label, site in sites.items()
        for part in PARTS
        for test in site.fitted[part]["tests"]
    }
    return _table(rows, ["statistic", "df", "pvalue", "kept"], len(sites))


def summarise(model: Any) -> Summary:
    """Return the report of a fitted `GLMRainfall`; with several sites, a row for each."""
    if model.gauged_ is not None:
        note = f"{len(model.sites_):,} points, carried from the model of the gauges below."
        return Summary("Rainfall GLM at other points", note, summarise(model.gauged_))
    settings, sites = model.settings_, model._labelled_sites()
    overview = (
        f"{model._reading()}\n{model.n_obs_:,.0f} days used. "
        f"Wet days: over {settings['threshold']:g}, with {settings['amounts']} amounts\n"
        f"Log-likelihood {model.loglik_:.1f}, AIC {model.aic_:.1f}, BIC {model.bic_:.1f}"
    )
    warning = "" if model.converged_ else "The fit did not converge."
    title = "Rainfall GLM"
    if len(sites) > 1:
        rows = {part: [_list_terms(site, part) for site in sites.values()] for part in PARTS}
        table = pd.DataFrame(rows | {"yearly_sd": model.yearly_sd_}, list(sites))
        means = model.field_correlations_[..., *np.triu_indices(len(sites), 1)].mean(axis=-1)
        fields = pd.DataFrame(means, _SEASONS, PARTS).assign(tie=model.amount_ties_).round(2)
        tables = ("Terms", table), ("Mean correlations of the fields, and their tie", fields)
        return Summary(title, overview, warning, *tables)
    low, high, sd = model.monthly_factors_.min(), model.monthly_factors_.max(), model.yearly_sd_[0]
    factors = f"Factors on amounts: monthly {low:.2f} to {high:.2f}; yearly with log sd {sd:.2f}"
    return Summary(
        title,
        overview,
        warning,
        ("Coefficients", model.coefficients_),
        ("Likelihood-ratio tests", model.tests_) if settings["criterion"] else "",
        factors if model.calibrate else "",
    )


def _list_terms(site: Site, part: str) -> str:
    """Name a part's terms; of nested harmonics, only the highest."""
    _, *terms = site.fitted[part]["terms"]
    last = {re.sub(r"(?<=harmonic_)\d+$", "", term): term for term in terms}
    return ", ".join(last.values())


def _table(rows: dict[tuple, Any], columns: list[str], n_sites: int) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(rows, names=["site", "part", "term"])
    table = pd.DataFrame(list(rows.values()), index, columns)
    return table if n_sites > 1 else table.droplevel("site")
