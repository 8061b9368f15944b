"""The likelihood of the hidden-state model, and its maximisation by EM."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, log_expit, logit

from skcopula._interface.types import Array
from skcopula.distributions.gamma import best_shape
from skcopula.weather.hmm import regression
from skcopula.weather.hmm.days import Days
from skcopula.weather.hmm.regression import SharedDesign

_LOG_FLOOR = -230.0  # no day is impossible, so the recursions never divide by zero
_LEAST_COUNT = 1e-10
# The likelihood is unbounded for a state that holds a single value, such as a gauge's smallest.
_SHAPE_LIMITS = (0.05, 10.0)


class Parameters(NamedTuple):
    """All but `initial` are free of constraints. An amount is a mixture of up to two gammas."""

    initial: Array  # (states,) probabilities on the first day
    transition: Array  # (from, to, terms) log-odds against staying
    earlier: Array  # (from, to, the state before or none) added to them, in a second-order chain
    wet: Array  # (states, sites, terms) log-odds
    amount: Array  # (states, sites, components, terms) log of the mean
    log_shape: Array  # (states, sites, components)
    mixing: Array  # (states, sites) log-odds of the first component

    def reordered(self, order: Array) -> "Parameters":
        """Return the same model with its states in another order."""
        moved = Parameters(*(part[order] for part in self))
        earlier = moved.earlier[:, order][..., order] if self.n_pasts > 1 else moved.earlier
        transition, earlier = map(np.ascontiguousarray, (moved.transition[:, order], earlier))
        return moved._replace(transition=transition, earlier=earlier)

    @property
    def n_pasts(self) -> int:
        """How many of yesterday's states the chain tells apart."""
        return max(self.earlier.shape[2], 1)

    @property
    def chain(self) -> Array:
        """The coefficients of `Days.chain_design`."""
        return np.concatenate([self.transition, self.earlier], axis=2)

    @property
    def first_position(self) -> Array:
        """The probabilities of the first day's positions. Its state is also that before it."""
        return np.diag(self.initial).ravel() if self.n_pasts > 1 else self.initial

    def of_second_order(self) -> "Parameters":
        """Return the same model as a chain of second order."""
        n = len(self.initial)
        return self._replace(earlier=np.zeros((n, n, n))) if n > 1 else self


def transition_matrices(model: Parameters, design: SharedDesign) -> Array:
    """Return the probabilities (distinct day, position, next state), from a chain's design."""
    log_odds = design.predict(model.chain)
    odds = np.exp(np.maximum(log_odds - log_odds.max(axis=1, keepdims=True), _LOG_FLOOR))
    chances = np.ascontiguousarray((odds / odds.sum(axis=1, keepdims=True)).transpose(2, 0, 1))
    return chances.reshape(-1, model.n_pasts * len(odds), len(odds))


class Inference:
    """What a model says about the hidden states of some days: the E-step."""

    def __init__(self, model: Parameters, days: Days) -> None:
        from skcopula.weather.hmm import kernels

        self.model, self.days = model, days
        by_reading = self._log_emissions()
        by_pattern = days.incidence @ by_reading.T
        largest = np.ascontiguousarray(by_pattern.T).max(axis=0)
        emissions = np.exp(np.maximum(by_pattern - largest[:, None], _LOG_FLOOR))
        self._chain_design = days.chain_design(model.n_pasts)
        transitions = transition_matrices(model, self._chain_design)
        self._tables = transitions, days.move, emissions, days.pattern
        self.positions, likelihood = kernels.forward(model.first_position, *self._tables)
        moves, visits = kernels.backward(self.positions, likelihood, *self._tables, days.weights)
        self.moves = moves.reshape(-1, *model.transition.shape[:2])  # (design's rows, from, to)
        self.counts = np.ascontiguousarray((days.incidence.T @ visits).T)  # (states, readings)
        self.log_density = np.log(likelihood) + largest.take(days.pattern)
        self.loglik = float(days.weights @ self.log_density)

    @cached_property
    def probabilities(self) -> Array:
        """Each day's probability of each state."""
        return self.positions.reshape(len(self.positions), self.model.n_pasts, -1).sum(axis=1)

    def _log_emissions(self) -> Array:
        """Return the log-density (states, readings), and keep the components' shares of it."""
        model, design = self.model, self.days.emission_design
        site, row, amount = self.days.readings
        wet = amount > 0
        logs = log_expit(design.predict(model.wet)[:, site, row] * np.where(wet, 1, -1))
        if model.amount.size:
            site, row, amount = site[wet], row[wet], amount[wet]
            log_shape = model.log_shape.swapaxes(1, 2)
            shape = np.exp(log_shape)
            log_ratio = np.log(amount) - design.predict(model.amount.swapaxes(1, 2))[..., site, row]
            constant = shape * log_shape - gammaln(shape)
            if shape.shape[1] == 2:
                constant += log_expit(model.mixing[:, None] * [[1], [-1]])
            parts = constant[..., site] + shape[..., site] * (log_ratio - np.exp(log_ratio))
            total = np.logaddexp.reduce(parts, axis=1)
            self._shares = np.exp(parts - total[:, None])
            logs[:, wet] += total - np.log(amount)
        return logs

    @cached_property
    def objective(self) -> float:
        """The log-likelihood less the penalty."""
        model, days = self.model, self.days
        cost = self._chain_design.cost(model.chain).sum()
        cost += sum(days.emission_design.cost(coef).sum() for coef in (model.wet, model.amount))
        return float(self.loglik - cost)

    def path(self) -> Array:
        """Return the most likely sequence of states."""
        from skcopula.weather.hmm import kernels

        return kernels.viterbi(self.model.first_position, *self._tables)

    def tally(self, counts: Array, chosen: Array) -> Array:
        """Sum (states, ..., chosen readings) into (states, sites, ..., rows of the design)."""
        site, row, _ = self.days.readings
        grid = self.days.n_sites, len(self.days.emission_design.terms)
        cell = (site * grid[1] + row)[chosen]
        flat = counts.reshape(np.prod(counts.shape[:-1]), -1)
        sums = np.array([np.bincount(cell, line, grid[0] * grid[1]) for line in flat], float)
        return np.moveaxis(sums.reshape(*counts.shape[:-1], *grid), -2, 1)

    def improved(self, free_shape: bool) -> Parameters:
        """Return parameters whose objective is at least as high: the M-step."""
        initial = self.positions[0].reshape(self.model.n_pasts, -1).sum(axis=0) + _LEAST_COUNT
        model = self.model._replace(
            initial=initial / initial.sum(), **self._chain(), wet=self._wet()
        )
        return model._replace(**self._amounts(free_shape)) if model.amount.size else model

    def _chain(self) -> dict[str, Array]:
        coef, n_terms = self.model.chain, self.model.transition.shape[2]
        state = np.arange(len(coef))[:, None]
        target = (state + state.T + 1) % len(coef)  # staying comes last, as the reference
        counts = self.moves.transpose(1, 2, 0)[state, target]
        leaving = state, target[:, :-1]
        coef[leaving] = regression.improve_logit(coef[leaving], counts, self._chain_design)
        return {"transition": coef[..., :n_terms].copy(), "earlier": coef[..., n_terms:].copy()}

    def _wet(self) -> Array:
        coef, wet = self.model.wet, self.days.readings.amount > 0
        counts = np.stack([self.tally(self.counts[:, which], which) for which in (wet, ~wet)], 2)
        return regression.improve_logit(
            coef.reshape(-1, 1, coef.shape[-1]),
            counts.reshape(-1, *counts.shape[2:]),
            self.days.emission_design,
        ).reshape(coef.shape)

    def _amounts(self, free_shape: bool) -> dict[str, Array]:
        model, design = self.model, self.days.emission_design
        wet = self.days.readings.amount > 0
        amount, shares = self.days.readings.amount[wet], self.counts[:, None, wet] * self._shares
        counts, totals = self.tally(shares, wet), self.tally(shares * amount, wet)
        shape = np.exp(model.log_shape)[..., None]
        start, scaled_counts, scaled_totals = (
            a.reshape(-1, a.shape[-1]) for a in (model.amount, counts * shape, totals * shape)
        )
        coef = regression.improve_gamma_mean(start, scaled_counts, scaled_totals, design)
        coef = coef.reshape(model.amount.shape)
        found, n_wet = {"amount": coef}, counts.sum(axis=-1) + _LEAST_COUNT
        if model.amount.shape[2] == 2:
            found["mixing"] = np.log(n_wet[..., 0] / n_wet[..., 1])
        if free_shape:
            log_mean = design.predict(coef)
            deviance = totals * np.exp(-log_mean) + counts * (log_mean - 1)
            deviance -= self.tally(shares * np.log(amount), wet)
            shape = best_shape(np.clip(deviance.sum(axis=-1) / n_wet, 1e-3, 1e3))
            found["log_shape"] = np.log(shape.clip(*_SHAPE_LIMITS))
        return found


def random_start(
    days: Days, n_states: int, n_components: int, rng: np.random.Generator
) -> Parameters:
    """Return persistent states that range from dry to wet around each site's climate."""
    site, _, amount = days.readings
    seen = days.incidence.T @ np.bincount(days.pattern, days.weights)
    n_days, n_wet, total = (
        np.bincount(site, seen * value, days.n_sites) for value in (1, amount > 0, amount)
    )
    grid, n_terms = (n_states, days.n_sites), days.emission_design.terms.shape[1]
    level = 2 * (np.arange(n_states) + rng.random(n_states))[:, None] / n_states - 1

    transition = np.zeros((n_states, n_states, days.transition_design.terms.shape[1]))
    transition[..., 0] = rng.normal(-2, 0.5, (n_states, n_states)) * (1 - np.eye(n_states))
    wet = np.zeros((*grid, n_terms))
    wet[..., 0] = logit((n_wet + 1) / (n_days + 2)) + 4 * level + rng.normal(0, 0.5, grid)
    usual = np.where(n_wet > 0, total, total.sum() or 1) / np.where(
        n_wet > 0, n_wet, n_wet.sum() or 1
    )
    log_mean = np.log(usual) + level + rng.normal(-0.3, 0.5, (n_states, 1))
    mean = np.zeros((*grid, n_components, n_terms))
    mean[..., 0] = log_mean[..., None] + ([-1.5, 0.5] if n_components == 2 else 0)
    initial = np.full(n_states, 1 / n_states)
    chain = initial, transition, np.zeros((n_states, n_states, 0))
    return Parameters(*chain, wet, mean, np.zeros(mean.shape[:3]), np.zeros(grid))


@dataclass(frozen=True)
class EMProgress:
    """The current model of an EM run, and the objective at each iteration so far."""

    inference: Inference
    history: list[float]
    converged: bool = False


def climb(run: EMProgress, free_shape: bool, tolerance: float, max_iter: int) -> EMProgress:
    """Iterate until the objective rises by less than `tolerance`.

    An iteration is two steps of EM and a leap along their curve (SQUAREM), which is kept only if
    it gains.
    """
    current, history, longest = run.inference, list(run.history), 4.0
    while len(history) <= max_iter:
        first = Inference(current.improved(free_shape), current.days)
        second = first.improved(free_shape)
        leap, length = _extrapolate(current.model, first.model, second, longest)
        landed = Inference(leap, current.days)
        landed = Inference(landed.improved(free_shape), current.days)
        if landed.objective >= first.objective:
            longest *= 4 if length == longest else 1
        else:
            landed, longest = Inference(second, current.days), max(1.0, length / 4)
        gain = landed.objective - current.objective
        if gain >= 0:
            current = landed
            history.append(current.objective)
        if gain < tolerance:
            return EMProgress(current, history, converged=True)
    return EMProgress(current, history)


def _extrapolate(
    start: Parameters, first: Parameters, second: Parameters, longest: float
) -> tuple[Parameters, float]:
    a, b, c = (np.concatenate([p.ravel() for p in model[1:]]) for model in (start, first, second))
    slope, bend = b - a, c - 2 * b + a
    length = float(np.clip(np.sqrt(slope @ slope / (bend @ bend + 1e-300)), 1, longest))
    # The leap is limited, because EM recovers very slowly from a probability near 0.
    leap = np.clip(a + 2 * length * slope + length**2 * bend, c - 2, c + 2)
    pieces = np.split(leap, np.cumsum([part.size for part in start[1:-1]]))
    parts = (piece.reshape(part.shape) for piece, part in zip(pieces, start[1:], strict=True))
    return Parameters(second.initial, *parts), length
