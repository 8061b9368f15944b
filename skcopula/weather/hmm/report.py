"""The fitted states in numbers and in words."""

import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array
from skcopula.weather.hmm.em import Inference
from skcopula.weather.hmm.search import empty_states
from skcopula.weather.requirements import absent_months
from skcopula.weather.span import Record

if TYPE_CHECKING:
    from skcopula.weather.hmm.estimator import HMMRainfall


class StateTables(NamedTuple):
    """What the states are like over a record, ordered from dry to wet."""

    order: Array  # of the states as they were found
    wet_probability: Array
    mean_amount: Array
    transitions: Array
    frequency: Array  # by month


def tabulate(found: Inference, record: Record, excess: Array, rain: Array | int) -> StateTables:
    """Average a record's rain, moves and months over the days of each state."""
    observed = ~np.isnan(excess).all(axis=1)
    share = found.probabilities * (record.weights * observed)[:, None] + 1e-12
    n_days, n_wet = (np.maximum(share.T @ days, 1e-300) for days in (excess >= 0, excess > 0))
    total = share.T @ np.where(excess > 0, rain, 0)
    order = np.argsort((total / n_days).mean(axis=1), kind="stable")
    transitions = _rows_to_one(found.moves.sum(axis=0)[np.ix_(order, order)])
    frequency = _rows_to_one(np.eye(12)[:, record.month] @ share[:, order])
    frequency[np.bincount(record.month, observed, 12) == 0] = np.nan
    return StateTables(
        order, (n_wet / n_days)[order], (total / n_wet)[order], transitions, frequency
    )


def _rows_to_one(counts: Array) -> Array:
    counts = counts + 1e-300
    return counts / counts.sum(axis=1, keepdims=True)


def warn_of_weaknesses(found: Inference, record: Record, observed: Array, seasonal: bool) -> None:
    """Warn of needless states, and of seasons that the record lacks."""
    n_states = len(found.model.initial)
    if empty := empty_states(found, observed):
        warnings.warn(
            f"The states {empty} are empty: they explain no day that the others do not. The "
            f"record supports fewer than {n_states}; lower n_states, or set it to 'bic'.",
            ConvergenceWarning,
            stacklevel=4,
        )
    if seasonal and (unseen := absent_months(observed, record)):
        warnings.warn(
            f"The record has no day in {', '.join(month[:3] for month in unseen)}, so "
            "simulations of that time are guesses. For one season, set harmonics=0.",
            stacklevel=4,
        )


def summarise(model: "HMMRainfall") -> Summary:
    """Return the report of a fitted model."""
    states = pd.DataFrame(
        {
            "share of days": np.nanmean(model.state_frequency_, axis=0),
            "mean stay (days)": 1 / np.maximum(1 - np.diag(model.transition_matrix_), 1e-9),
            "wet probability": model.wet_probability_.mean(axis=1),
        }
    ).rename_axis("state")
    if model.amounts:
        states["rain on a wet day"] = model.mean_amount_.mean(axis=1)
    return Summary(
        f"Hidden Markov model with {model.n_states_} states"
        + ", of second order" * (model.order > 1),
        model._reading(),
        f"{model.n_obs_:,} days at {model.n_features_in_} site(s). Log-likelihood "
        f"{model.loglik_:.2f}, {model.n_parameters_} parameters, BIC {model.bic_:.2f}.",
        "" if model.field_correlations_ is None else _fields_in_words(model.field_correlations_),
        "" if model.converged_ else "EM did not converge.",
        ("States, averaged over sites", states.round(4)),
        ("Transitions", pd.DataFrame(model.transition_matrix_.round(3)).rename_axis("from")),
        ("Candidates", model.results_) if len(model.candidates_) > 1 else "",
    )


def _fields_in_words(fields: Array) -> str:
    first, second = np.triu_indices(fields.shape[1], 1)
    means = zip(("wet days", "amounts"), fields[:, first, second].mean(axis=1), strict=False)
    return (
        "Within a state, the sites' fields correlate on average by "
        f"{' and '.join(f'{mean:.2f} for {name}' for name, mean in means)}. "
        "The likelihood leaves them out."
    )
