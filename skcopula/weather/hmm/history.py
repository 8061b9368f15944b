"""What a history says about the hidden parts of the model on its last day."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.hmm.simulation import Yesterday
from skcopula.weather.span import Record

if TYPE_CHECKING:
    from skcopula.weather.hmm.estimator import HMMRainfall

_N_RUNS = 200  # of the year to date, which show how its totals vary


def states_after(model: "HMMRainfall", record: Record) -> Callable[[np.random.Generator], Any]:
    """Return a function that draws the last day's state and wet sites, and the year's factors."""
    positions, last = model._infer(record).positions[-1].cumsum(), model._excess(record)[-1]
    factors = _last_year(model, record) if model.yearly_sd_.any() else None

    def draw(rng: np.random.Generator) -> Any:
        position = int(positions.searchsorted(rng.random() * positions[-1]))
        guess = rng.random(len(last)) < model.wet_probability_[position % model.n_states_]
        yesterday = Yesterday(position, np.where(np.isnan(last), guess, last > 0))
        return yesterday, None if factors is None else (record.year[-1], factors(rng))

    return draw


def _last_year(model: "HMMRainfall", record: Record) -> Callable[[np.random.Generator], Array]:
    """Return a function that draws the sites' factors of the last year, given its rain to date.

    Their normal scores are regressed on the square roots of the totals. Simulations of the same
    days give the roots' moments, and Stein's lemma their covariance with the scores.
    """
    year, rng = record[-int(record.years[1][-1]) :], np.random.default_rng(0)
    excess = model._excess(year)
    rain = model._simulator.draw(year.repeated(_N_RUNS), None, rng)[0].reshape(-1, *excess.shape)
    totals = np.einsum("rds,ds->rs", rain, model.monthly_factors_.T[year.month] * (excess >= 0))
    mixing = model._yearly_root()
    roots = np.sqrt(totals * model._yearly_factors(rng.standard_normal(totals.shape) @ mixing.T))
    usual, spread = roots.mean(axis=0), np.atleast_2d(np.cov(roots.T))
    shrinkage = len(usual) / (len(usual) + _N_RUNS)  # few runs cannot fix many covariances
    spread += shrinkage * (np.diag(spread.diagonal()) - spread)
    across = mixing.T * model.yearly_sd_ * usual / 2
    gain = across @ np.linalg.pinv(spread, hermitian=True)
    middle = gain @ (np.sqrt(np.nansum(excess, axis=0)) - usual)
    values, vectors = np.linalg.eigh(np.eye(len(gain)) - gain @ across.T)
    left = vectors * np.sqrt(np.maximum(values, 0))
    return lambda rng: model._yearly_factors(mixing @ (middle + left @ rng.normal(size=len(left))))
