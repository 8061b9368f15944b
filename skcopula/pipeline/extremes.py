"""Monte Carlo of the highest and lowest values within a horizon."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from skcopula._calendar import describe_step, steps_per_year
from skcopula._checks import check_choice
from skcopula._summary import Summary
from skcopula._typing import Array
from skcopula.pipeline.conditions import Condition
from skcopula.pipeline.estimate import Estimate
from skcopula.pipeline.events import read_thresholds
from skcopula.pipeline.record import Record

_KINDS = ("min", "max")


class Extremes:
    """The extremes of simulated paths, as `CopulaPipeline.simulate_extremes` returns them.

    Intervals cover the Monte Carlo error. With refits they also cover the uncertainty of the
    fitted model, which is usually far larger.

    Attributes
    ----------
    maxima, minima : DataFrame
        A row for each path.
    horizon : int
        The steps in each path.
    """

    def __init__(self, record: Record, horizon: int, extremes: Array, refits: list[Array]) -> None:
        self.horizon = horizon
        self.minima, self.maxima = (pd.DataFrame(part, columns=record.names) for part in extremes)
        self._record = record
        self._runs = np.array([extremes, *refits])

    def probability(
        self, above: Condition = None, below: Condition = None, level: float = 0.95
    ) -> Estimate:
        """Return the probability of passing thresholds at least once within the horizon.

        Parameters
        ----------
        above, below : dict, optional
            Values or arrays of values by column, as in ``above={"tmax": 38}``. `below` includes
            the value itself. Several columns must all pass theirs, though not at the same step.
        level : float, default=0.95
            Of the interval.
        """
        tails = _tails(level)
        (high, low), shape = read_thresholds(self._record, above=above, below=below)
        minima, maxima = self._runs[:, 0], self._runs[:, 1]
        missed = [
            ((maxima <= a) | (minima > b)).any(axis=2) for a, b in zip(high, low, strict=True)
        ]
        shares = np.mean(np.logical_not(missed), axis=2).T.reshape(-1, *shape)
        estimate = Estimate.of_share(shares[0], len(self.maxima), level)
        if len(shares) == 1:
            return estimate
        lower, upper = np.quantile(shares[1:], tails, axis=0)
        lower, upper = np.minimum(lower, estimate.lower), np.maximum(upper, estimate.upper)
        return Estimate(shares[0], shares[1:].std(axis=0), lower, upper)

    def quantiles(
        self, q: Any = (0.05, 0.5, 0.95), kind: str = "max", level: float = 0.95
    ) -> pd.DataFrame:
        """Return quantiles of the horizon's maximum or, with ``kind="min"``, its minimum.

        Returns
        -------
        DataFrame
            ``value``, ``lower`` and ``upper``, indexed by column and `q`.
        """
        q = np.atleast_1d(np.asarray(q, dtype=float))
        if not ((q > 0) & (q < 1)).all():
            raise ValueError(f"q must lie strictly between 0 and 1; got {q}.")
        return self._table(q, kind, level, pd.Index(q, name="q"))

    def return_levels(
        self, periods: Any = (2, 10, 50, 100), kind: str = "max", level: float = 0.95
    ) -> pd.DataFrame:
        """Return the values passed in one horizon out of each of `periods`.

        With the default horizon, periods are in years. ``kind="min"`` gives the low extremes.

        Returns
        -------
        DataFrame
            ``value``, ``lower`` and ``upper``, indexed by column and period.
        """
        index = pd.Index(np.atleast_1d(periods), name="period")
        if not ((index > 1) & (index <= len(self.maxima))).all():
            raise ValueError(
                f"periods must be above 1 and at most n_paths, which is {len(self.maxima):,}; "
                f"got {index.tolist()}."
            )
        chance = 1 / index.to_numpy(dtype=float)
        return self._table(chance if kind == "min" else 1 - chance, kind, level, index)

    def _table(self, q: Array, kind: str, level: float, index: pd.Index) -> pd.DataFrame:
        check_choice("kind", kind, _KINDS)
        tails, runs = _tails(level), self._runs[:, _KINDS.index(kind)]
        value, *refitted = np.quantile(runs, q, axis=1).transpose(1, 0, 2)
        # Order statistics bracket a quantile whatever the distribution, and may run out.
        padded = np.pad(
            np.sort(runs[0], axis=0), [(1, 1), (0, 0)], constant_values=[(-np.inf, np.inf), (0, 0)]
        )
        lower, upper = stats.binom.ppf(tails[:, None], runs.shape[1], q).astype(int)
        lower, upper = padded[lower], padded[upper + 1]
        if refitted:
            low, high = np.quantile(refitted, tails, axis=0)
            lower, upper = np.minimum(lower, low), np.maximum(upper, high)
        parts = {"value": value, "lower": lower, "upper": upper}
        rows = pd.MultiIndex.from_product([pd.Index(self._record.names, name="column"), index])
        return pd.DataFrame({name: part.T.ravel() for name, part in parts.items()}, index=rows)

    def summary(self) -> Summary:
        """Report the return levels of each column's maximum and minimum."""
        n_paths, n_refits, step = len(self.maxima), len(self._runs) - 1, self._record.step
        periods = [period for period in (2, 10, 50, 100, 1000) if 10 * period <= n_paths] or [2]
        yearly = step is not None and self.horizon == round(steps_per_year(step))
        return Summary(
            "Simulated extremes",
            f"{n_paths:,} paths of {self.horizon:,} steps"
            + (f" of {describe_step(step)}" if step else "")
            + f". Periods are in {'years' if yearly else 'horizons'}.",
            ("Return levels of the maximum", self.return_levels(periods)),
            ("Return levels of the minimum", self.return_levels(periods, "min")),
            f"The 95% intervals cover the uncertainty of the fitted model, from {n_refits} refits."
            if n_refits
            else "The 95% intervals cover the Monte Carlo error only. For the uncertainty of the "
            "fitted model too, set n_refits.",
        )


def _tails(level: float) -> Array:
    if not 0 < level < 1:
        raise ValueError(f"level must lie strictly between 0 and 1; got {level!r}.")
    return np.array([1 - level, 1 + level]) / 2
