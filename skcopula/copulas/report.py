"""A fitted copula in words."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.summary import Summary
from skcopula._record.memory import in_words
from skcopula.copulas.observed import Sample
from skcopula.families import Copula, PairCopula
from skcopula.families.grid import STRONGEST_TAU, TAIL_LEVEL, GridCopula

_GIVEN = "The parameters were given, not fitted."
_LEAST_TAIL = 0.0005  # smaller coefficients would print as zero
_LEVEL = 0.05


def title(copula: PairCopula) -> str:
    """Name a copula, as in "clayton copula rotated 270°"."""
    return f"{copula.name} copula" + (f" rotated {copula.rotation}°" if copula.rotation else "")


def describe(model: Any) -> Summary:
    """Return the summary of a fitted bivariate estimator."""
    copula, (first, second) = model.copula_, model._column_labels
    estimates = pd.DataFrame(
        {
            "estimate": {**model.params_, "Kendall's tau": model.tau_},
            "std error": {**model.std_errors_, "Kendall's tau": model.tau_std_error_},
            "p-value": {**model.pvalues_, "Kendall's tau": model.tau_pvalue_},
        }
    )
    tails = pd.DataFrame(
        model.tail_dependence_,
        [f"low {first}", f"high {first}"],
        [f"low {second}", f"high {second}"],
    )
    how, heading, words = _how_fitted(model), "Tail dependence", _in_words(copula, tails)
    if model.tau_pvalue_ > _LEVEL:
        words += "\nKendall's tau cannot be told from 0, so this may be chance."
    if isinstance(copula, GridCopula):
        how, heading = fit_in_a_line(model), f"{heading} at {TAIL_LEVEL:.0%}"
        tails = tails.round(3)
        words = (
            f"That is the chance that one column is in its outer {TAIL_LEVEL:.0%}, given that the "
            f"other is. Independence gives {TAIL_LEVEL}."
        )
    return Summary(
        f"The {title(copula)}",
        how,
        ("Parameters", estimates.round({"p-value": 4}).dropna(axis="columns", how="all")),
        (heading, tails),
        words,
        "" if model.converged_ else why_not_converged(copula, [first, second]),
    )


def fit_in_a_line(model: Any) -> str:
    """Give a model's rows, log-likelihood, parameters and AIC."""
    if not model.n_obs_:
        return _GIVEN
    count = model.n_params_
    size = f"{count:.1f} effective" if isinstance(count, float) else count
    return (
        f"Fitted to {model.n_obs_:,} rows: log-likelihood {model.loglik_:.2f}, "
        f"{size} parameters, AIC {2 * count - 2 * model.loglik_:.2f}."
    )


def params_in_words(params: dict[str, float]) -> str:
    """Write parameters for a table, as in "theta=1.2, delta=3"."""
    return ", ".join(f"{name}={value:.4g}" for name, value in params.items())


def _how_fitted(model: Any) -> str:
    if not model.n_obs_:
        return _GIVEN
    method = "maximum likelihood" if model.method == "mle" else "inverting Kendall's tau"
    margins = (
        "allow for estimated (ranked) margins"
        if model.std_error == "ranks" or model.method == "itau"
        else "take the margins as known"
    )
    return (
        f"Fitted to {model.n_obs_:,} rows by {method}: log-likelihood {model.loglik_:.2f}, "
        f"AIC {2 * len(model.params_) - 2 * model.loglik_:.2f}.\nStandard errors {margins}."
        + in_words(model._errors()[2])
    )


def _in_words(copula: PairCopula, tails: pd.DataFrame) -> str:
    if abs(tau := copula.tau()) < _LEAST_TAIL:
        trend = "Neither column tends to rise with the other."
    else:
        trend = f"Dependence is {'positive' if tau > 0 else 'negative'}."
    corners = [f"{first} with {second}" for first in tails.index for second in tails.columns]
    ranked = sorted(zip(tails.to_numpy().ravel(), corners, strict=True), key=lambda pair: -pair[0])
    dependent = [f"{corner} ({value:.3f})" for value, corner in ranked if value >= _LEAST_TAIL]
    if dependent:
        return f"{trend} Extremes come together in: {'; '.join(dependent)}."
    words = f"{trend} The far extremes are independent in every corner."
    heights = copula.logpdf(*np.transpose(list(product([0.05, 0.95], repeat=2))))
    if np.sum(heights > heights.max() - 1e-3) == 1:
        words += f" Short of those, dependence is strongest for {corners[heights.argmax()]}."
    return words


def why_not_converged(copula: PairCopula, labels: list) -> str:
    """Say why a fit stopped short, and what to do."""
    if isinstance(copula, GridCopula) and copula.is_on_limit:
        return (
            f"The fit of the {title(copula)} is on its limit: it cannot follow a Kendall's tau "
            f"beyond {STRONGEST_TAU}. Check that neither of the columns {labels} is a copy, and "
            "use a parametric family, as CopulaSelector does."
        )
    cut_off = copula.family.cut_off(copula.params) if isinstance(copula, Copula) else {}
    limits = [f"{name} = {value:g}" for name, value in cut_off.items()]
    where = f"stopped on its numerical limit {', '.join(limits)}" if limits else "did not converge"
    if np.abs(copula.tau()).max() > 0.95:
        remedy = (
            f"The columns {labels} are almost functions of each other: check that one is not a "
            "copy, or model one alone."
        )
    else:
        remedy = "Try a simpler family, or let CopulaSelector choose one."
    return f"The fit of the {title(copula)} {where}. {remedy}"


def shortfall(copula: Copula, sample: Sample) -> str:
    """Say so if the family or its rotation cannot give the dependence in the data."""
    family = copula.family
    if not family.parameters:
        return ""
    if family.signed:
        first = family.parameters[0]
        # A family whose bound is a valid value, such as FGM, cannot reach perfect dependence.
        near_end = first.upper in first.limits and abs(copula.params[0]) > 0.95 * first.upper
        if near_end and sample.sign and abs(sample.rough_tau) > abs(copula.tau()):
            return (
                f"The {title(copula)} is on or near its limit, at tau = {copula.tau():.3f}, and "
                'the dependence in the data is stronger. Use another family, such as "frank".'
            )
    elif copula.sign * sample.correlation < 0 and (sample.sign or abs(copula.tau()) < 1e-6):
        kind, (one, other) = (
            "negative" if copula.sign > 0 else "positive",
            family.rotations(-copula.sign),
        )
        return (
            f"The data's dependence is {kind}, which the {title(copula)} cannot give: the fit is "
            f'at or near independence. Use rotation={one}, rotation={other} or rotation="auto".'
        )
    return ""
