"""Tests of what a chain has left in its residuals, with the step that would remove each thing.

Every test asks whether some series has a mean of zero. Its standard error comes from sums over
blocks of rows, so that memory and seasons do not raise false alarms.
"""

from itertools import combinations, permutations, product
from typing import TypeAlias

import numpy as np
from scipy import special, stats

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._record.flow import Flow
from skcopula._record.years import harmonics
from skcopula.pipeline.chain import Chain

_FEWEST_ROWS = 100
_MOST_COLUMNS = 8  # whose pairs are tested
_FALSE_ALARMS = 0.001  # the chance of each kind of finding, where nothing is left
_LEAST_CORRELATION = 0.05  # a smaller effect is not worth a step, however sure
_LEAST_MISFIT = 1.25  # as a ratio of the rows in a corner
_CORNER = 0.1
_REPLICAS = 4

_Found: TypeAlias = dict[str, list[str]]  # for each sentence, what goes into its blank


def diagnose(chain: Chain, record: Array, residuals: Flow) -> list[str]:
    """Return a sentence for each thing that a chain has left in the residuals of its record."""
    n_columns = residuals.values.shape[2]
    rows = np.flatnonzero(~np.isnan(residuals.values[0]).all(axis=1))
    if len(rows) < _FEWEST_ROWS or len(chain.with_margin) < n_columns:
        return []
    rows = rows[np.argsort(residuals.times.seconds[rows], kind="stable")]
    rng, times, names = np.random.default_rng(0), residuals.times[rows], chain.output.names
    widths = np.column_stack([residuals.widths[j][0, rows] for j in range(n_columns)])
    U = residuals.values[0, rows] + widths * (rng.random(widths.shape) - 0.5)
    scores, cycles = special.ndtri(U.clip(1e-6, 1 - 1e-6)), _cycles(times)

    found = _seasons(chain, record[rows], scores, cycles) | _memory(scores, times, names)
    if n_columns > 1:
        found |= _dependence(chain, U, _as_recorded(chain, residuals, rows, rng), cycles)
    sentences = [text.format(", ".join(parts)) for text, parts in found.items() if parts]
    return sentences or ["No seasons, memory or misfit dependence were found in the residuals."]


def _seasons(chain: Chain, record: Array, scores: Array, cycles: list[Array]) -> _Found:
    """Look for cycles in the mean and the variance of each column's normal scores."""
    # A filter alone can imitate seasons that its simulations then lack, so the record is tested.
    has_scaler = any(stage.seasonal and stage.burn_in is None for stage in chain.stages)
    tests = {}
    for j, (name, z) in enumerate(zip(chain.output.names, scores.T, strict=True)):
        series = [z, (z**2 - 1) / np.sqrt(2)]
        if not has_scaler and record.shape == scores.shape and not chain.form.supports[j].masses:
            series.append((record[:, j] - np.nanmean(record[:, j])) / np.nanstd(record[:, j]))
        tests[name] = [each * wave for each in series for wave in cycles]
    text = "Seasons are left in {}. Put a SeasonalScaler first, or give it more harmonics."
    return {text: _flagged(tests)}


def _memory(scores: Array, times: Times, names: list[str]) -> _Found:
    """Look for correlations with the last two rows."""
    lagged = [_lagged(scores, times, lag) for lag in (1, 2)]

    def products(i: int, j: int) -> list[Array]:
        return [scores[:, i] * past[:, j] for past in lagged]

    own = _flagged({name: products(j, j) for j, name in enumerate(names)})
    # A column's own memory shows as lags on whatever it is correlated with, so that comes first.
    pairs = [
        (i, j) for i, j in permutations(range(len(names))[:_MOST_COLUMNS], 2) if names[i] not in own
    ]
    cross = _flagged({f"{names[i]} follows {names[j]}": products(i, j) for i, j in pairs})
    return {
        "Memory is left in {}. Put an ARMAFilter before the margin, or raise its order.": own,
        "Lags between columns are left: {}. Use ARMAFilter(cross_lags=2).": cross,
    }


def _dependence(chain: Chain, U: Array, model: Array, cycles: list[Array]) -> _Found:
    """Compare the record's probabilities with the copula's draws for the same rows."""
    names, seasons, corners, ratios = chain.output.names, {}, {}, {}
    pairs = list(combinations(range(len(names))[:_MOST_COLUMNS], 2))
    for i, j in pairs:
        recorded, drawn = (12 * (V[..., i] - 0.5) * (V[..., j] - 0.5) for V in (U, model))
        excess = recorded - drawn.mean(axis=0)
        seasons[f"{names[i]} and {names[j]}"] = [(excess - np.nanmean(excess)) * w for w in cycles]
        for (a, first), (b, second) in product(enumerate(("low", "high")), repeat=2):
            seen, expected = (
                np.mean((abs(V[..., i] - a) < _CORNER) & (abs(V[..., j] - b) < _CORNER), axis=0)
                for V in (U[None], model)
            )
            ratio = (expected[~np.isnan(excess)].sum() + 1) / (seen.sum() + 1)
            if max(ratio, 1 / ratio) > _LEAST_MISFIT:
                corner = f"{first} {names[i]} with {second} {names[j]}"
                corners[corner], ratios[corner] = [seen - expected + 0 * excess], ratio
    remedy = (
        "Try NonparametricCopula." if chain.copula else "End in a copula, such as CopulaSelector."
    )
    return {
        "The dependence of {} changes through the year. Use SeasonalCopula.": _flagged(seasons),
        f"A corner is misfit: {{}}. {remedy}": [
            f"the model has {corner} {ratios[corner]:.2g} times as often as the record"
            for corner in _flagged(corners, 0, 4 * len(pairs))
        ],
    }


def _as_recorded(chain: Chain, residuals: Flow, rows: Array, rng: np.random.Generator) -> Array:
    """Return draws of the copula that, like the record, do not show where in a mass they fell."""
    draws = chain.draw(_REPLICAS, residuals.times[rows], rng)
    for j, width in residuals.widths.items():
        dry = residuals.values[0, :, j] - width[0] / 2 < 1 / len(rows)
        chance = np.median(width[0, dry]) if dry.any() else 0.0
        if j in residuals.chances:
            chance = residuals.chances[j][0, rows, 0]
        hidden = chance * rng.random(draws.shape[:2])
        draws[..., j] = np.where(draws[..., j] < chance, hidden, draws[..., j])
    return draws


def _cycles(times: Times) -> list[Array]:
    """Return waves of the year, and of the day if the rows are hours, with unit variance."""
    calendar, waves = times.calendar, []
    if calendar.kind == "steps" and calendar.steps_per_year >= 4 and np.ptp(times.elapsed) > 1.5:
        waves += list(harmonics(times.year_phase, 1 + (calendar.steps_per_year > 4)).T)
    if calendar.kind == "steps" and calendar.unit == "s":
        waves += list(harmonics(times.day_phase, 1).T)
    return [stats.zscore(wave) for wave in waves if wave.std() > 1e-6]


def _lagged(scores: Array, times: Times, lag: int) -> Array:
    past = np.full(scores.shape, np.nan)
    follows = times.steps[lag:] - times.steps[:-lag] == lag
    past[lag:][follows] = scores[:-lag][follows]
    return past


def _flagged(
    tests: dict[str, list[Array]], least: float = _LEAST_CORRELATION, n_tests: int | None = None
) -> list[str]:
    """Return the names that have a series whose mean is surely not zero, and above `least`."""
    level, names = _FALSE_ALARMS / max(n_tests or sum(map(len, tests.values())), 1), []
    for name, several in tests.items():
        for series in several:
            series = series[~np.isnan(series)]
            if len(series) < _FEWEST_ROWS / 2 or abs(series.mean()) <= least:
                continue
            n_blocks = max(40, len(series) // 100)
            blocks = np.array([block.mean() for block in np.array_split(series, n_blocks)])
            error = blocks.std(ddof=1) / np.sqrt(n_blocks)
            if abs(series.mean()) > error * stats.t.isf(level / 2, n_blocks - 1):
                names.append(name)
                break
    return names
