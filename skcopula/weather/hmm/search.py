"""Restarts of EM, and the choice of the number of states."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.weather.hmm.days import Days
from skcopula.weather.hmm.em import EMProgress, Inference, Parameters, climb, random_start

_TRIAL_TOLERANCE = 30  # times the final one
_FEWEST_DAYS_A_STATE = 5


@dataclass(frozen=True)
class Search:
    """How to look for the best parameters."""

    n_components: int
    free_shape: bool
    n_init: int
    max_iter: int
    tol: float
    seed: int
    order: int

    def best_run(self, days: Days, n_states: int) -> EMProgress:
        """Run EM from every start to a loose tolerance, and from the best one to convergence.

        A chain of second order starts from the best one of first order.
        """
        starts = (
            random_start(days, n_states, self.n_components, as_generator(seed))
            for seed in spawn_seeds(self.seed, self.n_init)
        )
        trials = (self.run_from(start, days, _TRIAL_TOLERANCE) for start in starts)
        best = max(trials, key=lambda run: run.history[-1])
        if self.order == 2:
            return self.run_from(best.inference.model.of_second_order(), days)
        return climb(best, self.free_shape, self.tol * days.weights.sum(), self.max_iter)

    def run_from(self, start: Parameters, days: Days, slack: float = 1) -> EMProgress:
        """Run EM from given parameters, to `slack` times the tolerance."""
        inference = Inference(start, days)
        tolerance = slack * self.tol * days.weights.sum()
        return climb(
            EMProgress(inference, [inference.objective]), self.free_shape, tolerance, self.max_iter
        )

    def try_size(
        self, days: Days, folds: list[tuple[Days, Array]], n_obs: float, n_states: int
    ) -> tuple[EMProgress, dict[str, Any]]:
        """Return the best run with a number of states, and its row in the table of candidates."""
        run = self.best_run(days, n_states)
        loglik, n_parameters = run.inference.loglik, self.n_parameters(run.inference.model)
        aic, bic = criteria(loglik, n_parameters, n_obs)
        row = {"n_states": n_states, "loglik": loglik, "n_parameters": n_parameters}
        row |= {"aic": aic, "bic": bic, "converged": run.converged}
        if folds:
            row["cv_loglik"] = self.held_out_loglik(days, folds, n_states)
        return run, row

    def held_out_loglik(self, days: Days, folds: list[tuple[Days, Array]], n_states: int) -> float:
        """Sum the log-density of each fold's held-out days under a fit to its other days."""
        total = 0.0
        for training, held_out in folds:
            model = self.best_run(training, n_states).inference.model
            # The first day's state is fitted to that day, so it says nothing when held out.
            model = model._replace(initial=np.full(n_states, 1 / n_states))
            total += days.weights[held_out] @ Inference(model, days).log_density[held_out]
        return float(total)

    def n_parameters(self, model: Parameters) -> int:
        """Count the free parameters."""
        n_states, _, n_terms = model.transition.shape
        chain = (n_states - 1) * (1 + n_states * (n_terms + model.n_pasts - 1))
        shapes = model.mixing.size * (self.free_shape or self.n_components == 2)
        return chain + model.wet.size + model.amount.size + shapes


def criteria(loglik: float, n_parameters: int, n_obs: float) -> tuple[float, float]:
    """Return the AIC and the BIC."""
    return 2 * n_parameters - 2 * loglik, float(n_parameters * np.log(n_obs) - 2 * loglik)


def empty_states(found: Inference, observed: Array) -> list[int]:
    """Return the states that are the likeliest on no day.

    If nearly all days have the same rain, needless states divide those days among them by season.
    Such days are therefore credited to the commonest state alone.
    """
    n_states = found.probabilities.shape[1]
    likeliest, days = found.probabilities[observed].argmax(axis=1), found.days
    rain = (days.incidence @ days.readings.amount)[days.pattern[observed]]
    unusual = rain != np.median(rain)
    if unusual.sum() < _FEWEST_DAYS_A_STATE * n_states:
        likeliest = np.r_[likeliest[unusual], np.bincount(likeliest).argmax()]
    return np.setdiff1d(np.arange(n_states), likeliest).tolist()


def year_folds(year: Array, observed: Array, n_folds: int = 5) -> list[Array]:
    """Return masks that deal the observed years out to the folds in turn."""
    years = np.unique(year[observed])
    if len(years) < 3:
        raise ValueError(
            f"n_states='cv' needs a record that spans at least 3 years; this one has {len(years)}. "
            "Use n_states='bic'."
        )
    return [np.isin(year, years[first::n_folds]) for first in range(min(n_folds, len(years)))]
