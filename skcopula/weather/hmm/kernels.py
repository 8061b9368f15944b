"""Recursions over a chain of hidden states.

Days share rows of the tables: day t moves by ``transitions[move[t]]`` from the day before, and its
rain has the likelihood ``emissions[pattern[t]]`` in each state.

The chain's *position* is all that it remembers: the state, or in a chain of second order
``yesterday's state * n_states + today's``. Transitions lead from a position to the next state.
"""

import math

import numpy as np

from skcopula._interface.types import Array
from skcopula._running.jit import kernel


@kernel
def forward(
    initial: Array, transitions: Array, move: Array, emissions: Array, pattern: Array
) -> tuple[Array, Array]:
    """Return each day's probabilities of the positions given the days up to it, and its density."""
    n_positions, n_states = transitions.shape[1:]
    n_pasts = n_positions // n_states
    filtered = np.empty((len(move), n_positions))
    likelihood = np.empty(len(move))
    for t in range(len(move)):
        m, row = move[t], pattern[t]
        total = 0.0
        for past in range(n_pasts):
            for j in range(n_states):
                position = past * n_states + j
                ahead = initial[position]
                if t > 0:
                    ahead = 0.0
                    for i in range(n_states):
                        before = i * n_pasts + past
                        ahead += filtered[t - 1, before] * transitions[m, before, j]
                filtered[t, position] = ahead * emissions[row, j]
                total += filtered[t, position]
        likelihood[t] = total
        scale = 1 / total
        for position in range(n_positions):
            filtered[t, position] *= scale
    return filtered, likelihood


@kernel
def backward(
    probabilities: Array,
    likelihood: Array,
    transitions: Array,
    move: Array,
    emissions: Array,
    pattern: Array,
    weights: Array,
) -> tuple[Array, Array]:
    """Condition `forward`'s probabilities on the whole record, in place.

    Returns the weighted expected counts for each entry of `transitions` and of `emissions`.
    """
    n_positions, n_states = transitions.shape[1:]
    n_pasts = n_positions // n_states
    moves, visits = np.zeros(transitions.shape), np.zeros(emissions.shape)
    future, arriving = np.ones(n_positions), np.empty(n_positions)
    for t in range(len(move) - 1, -1, -1):
        m, row, scale = move[t], pattern[t], 1 / likelihood[t]
        for past in range(n_pasts):
            for j in range(n_states):
                position = past * n_states + j
                probabilities[t, position] *= future[position]
                visits[row, j] += weights[t] * probabilities[t, position]
                arriving[position] = emissions[row, j] * future[position] * scale
        for past in range(n_pasts if t > 0 else 0):
            for i in range(n_states):
                before = i * n_pasts + past
                leaving, total = weights[t] * probabilities[t - 1, before], 0.0
                for j in range(n_states):
                    flow = transitions[m, before, j] * arriving[past * n_states + j]
                    moves[m, before, j] += leaving * flow
                    total += flow
                future[before] = total
    return moves, visits


@kernel
def viterbi(
    initial: Array, transitions: Array, move: Array, emissions: Array, pattern: Array
) -> Array:
    """Return the most likely sequence of states."""
    n_positions, n_states = transitions.shape[1:]
    n_days, n_pasts = len(move), n_positions // n_states
    origin = np.zeros((n_days, n_positions), np.int64)
    best, ahead = np.empty(n_positions), np.empty(n_positions)
    leader = 0
    for t in range(n_days):
        for position in range(n_positions):
            past, j = position // n_states, position % n_states
            ahead[position] = initial[position] if t == 0 else 0.0
            for i in range(n_states if t > 0 else 0):
                before = i * n_pasts + past
                through = best[before] * transitions[move[t], before, j]
                if through > ahead[position]:
                    ahead[position], origin[t, position] = through, before
            ahead[position] *= emissions[pattern[t], j]
            if position == 0 or ahead[position] > ahead[leader]:
                leader = position
        for position in range(n_positions):
            best[position] = ahead[position] / ahead[leader]
    path = np.empty(n_days, np.int64)
    for t in range(n_days - 1, -1, -1):
        path[t] = leader % n_states
        leader = origin[t, leader]
    return path


@kernel
def _linear(coef: Array, terms: Array) -> float:
    total = 0.0
    for p in range(min(len(coef), len(terms))):
        total += coef[p] * terms[p]
    return total


@kernel
def walk(
    coef: Array, earlier: Array, terms: Array, position: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """Draw the states that follow a position, and return the last position too.

    The log-odds are ``coef[from, to] @ terms[t]``, plus ``earlier[from, to, past]`` if it has any.
    """
    path, n_states = np.empty(len(terms), np.int64), len(coef)
    past, state = position // n_states, position % n_states
    for t in range(len(terms)):
        # The state whose exponential clock rings first has the softmax distribution.
        earliest = np.inf
        for j in range(n_states):
            log_odds = _linear(coef[state, j], terms[t])
            if earlier.size:
                log_odds += earlier[state, j, past]
            clock = rng.standard_exponential() * np.exp(-log_odds)
            if clock < earliest:
                earliest, path[t] = clock, j
        past, state = state if earlier.size else 0, path[t]
    return path, past * n_states + state


@kernel
def _above(score: float) -> float:
    """Return the chance that a standard normal variable exceeds a score."""
    return 0.5 * math.erfc(score * 0.5**0.5)


@kernel
def _mixed_exponential(score: float, share: float, mean: float, other_mean: float) -> float:
    """Return the quantile of a normal score, where `share` is the weight of `mean`."""
    if mean < other_mean:
        share, mean, other_mean = 1 - share, other_mean, mean
    hazard, rate, extra = -np.log(_above(score)), 1 / mean, 1 / other_mean - 1 / mean
    # The cumulative hazard is concave, so Newton's method climbs to it from any lower bound.
    amount = max(hazard / (rate + (1 - share) * extra), (hazard + np.log(share)) * mean)
    for _ in range(30):
        light = (1 - share) * np.exp(-extra * amount)
        miss = hazard - rate * amount + np.log(share + light)
        step = miss / (rate + extra * light / (share + light))
        amount += step
        if step < 0.01 * amount:  # the error is then about the square of that
            break
    return max(amount, 1e-12 * mean)


@kernel
def emit(
    path: Array,
    terms: Array,
    wet_coef: Array,
    amount_coef: Array,
    shape: Array,
    first_share: Array,
    was_wet: Array,
    scores: Array,
    grid: Array,
    log_units: Array,
    rng: np.random.Generator,
) -> Array:
    """Draw each site's rain along a path; 1 on wet days if there are no amount components.

    A coefficient beyond the columns of `terms` is that of `was_wet`, which is kept up to date.
    `scores` are the normal scores (2, days, sites) of occurrence and of amounts; if there are
    none, sites are independent. `log_units` holds, on an even `grid` of scores, the log quantiles
    of each state's and site's gamma of mean 1.
    """
    n_sites, n_components = shape.shape[1:]
    lagged, in_field = wet_coef.shape[2] > terms.shape[1], scores.size > 0
    rain = np.zeros((len(path), n_sites))
    for t in range(len(path)):
        k = path[t]
        for s in range(n_sites):
            lag = lagged and was_wet[s]
            log_odds = _linear(wet_coef[k, s], terms[t]) + lag * wet_coef[k, s, -1]
            chance = _above(scores[0, t, s]) if in_field else rng.random()
            was_wet[s] = chance * (1 + np.exp(-log_odds)) < 1
            if not was_wet[s] or n_components == 0:
                rain[t, s] = 1.0 * was_wet[s]
                continue
            c = int(n_components > 1 and not in_field and rng.random() > first_share[k, s])
            mean = np.exp(_linear(amount_coef[k, s, c], terms[t]) + lag * amount_coef[k, s, c, -1])
            if not in_field:
                rain[t, s] = mean * rng.standard_gamma(shape[k, s, c]) / shape[k, s, c]
            elif n_components == 1:
                place = max((scores[1, t, s] - grid[0]) / (grid[1] - grid[0]), 0.0)
                left = min(int(place), len(grid) - 2)
                low, high = log_units[k, s, left], log_units[k, s, left + 1]
                rain[t, s] = mean * np.exp(low + (place - left) * (high - low))
            else:
                other = _linear(amount_coef[k, s, 1], terms[t]) + lag * amount_coef[k, s, 1, -1]
                share = first_share[k, s]
                rain[t, s] = _mixed_exponential(scores[1, t, s], share, mean, np.exp(other))
    return rain
