"""How prices fared against payouts that they had not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array

BURN = "burn analysis"
_DRAWS = 4000  # of a fold's mean payout


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """The result of `backtest`.

    Attributes
    ----------
    seasons : DataFrame
        By method and year: the ``price``, which is the expected payout without loading; the
        realised ``payout``; the ``crps``; the interval for the payout, ``lower`` to ``upper``; and
        the ``fold``.
    folds : DataFrame
        By method and fold: the number of ``seasons``, their mean ``price`` and ``payout``, and the
        interval for that mean payout. It allows for chance and for the error of the price.
    contracts : list
        The terms of each fold.
    scheme, level
        As given to `backtest`.
    """

    seasons: pd.DataFrame
    folds: pd.DataFrame
    contracts: list[Any]
    scheme: str
    level: float

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each method.

        It has the mean ``price`` and ``payout``; ``price_over_payout`` and its standard error;
        the ``crps``, which is lower for a better distribution of payouts; ``crps_over_burn`` and
        its standard error; and the shares of the seasons and of the folds inside their intervals.
        """
        burn, rows = self.seasons.loc[BURN], {}
        for method, own in self.seasons.groupby("method", sort=False):
            own = own.droplevel(0)
            ratios = _ratio(own["price"], own["payout"]), _ratio(own["crps"], burn["crps"])
            rows[method] = {
                "price": own["price"].mean(),
                "payout": own["payout"].mean(),
                "price_over_payout": ratios[0][0],
                "ratio_error": ratios[0][1],
                "crps": own["crps"].mean(),
                "crps_over_burn": ratios[1][0],
                "crps_error": ratios[1][1],
                "season_coverage": _coverage(own),
                "fold_coverage": _coverage(self.folds.loc[method]),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def summary(self) -> Summary:
        """Return a report of the scores and the folds.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        paid = self.seasons.loc[BURN]["payout"]
        source = "the years before it" if self.scheme == "rolling" else "the other folds"
        return Summary(
            "Back-test",
            f"{len(paid)} held-out seasons, of which {(paid > 0).sum()} paid, in "
            f"{len(self.contracts)} folds. Each fold is priced from {source}.",
            ("Scores", self.scores.T.rename_axis(columns=None)),
            "Prices have no loading. A lower CRPS is better. A ratio within two of its errors of 1 "
            f"may be chance.\nCoverage is that of {100 * self.level:g}% intervals; a season's is "
            "higher where many seasons pay nothing.",
            ("Folds", self.folds),
        )

    def __repr__(self) -> str:
        return f"Backtest({len(self.contracts)} folds of {self.scores.index.tolist()})"


def season_scores(sample: Array, paid: pd.Series, level: float) -> pd.DataFrame:
    """Score realised payouts against equally likely ones."""
    ordered, n = np.sort(sample), len(sample)
    half_spread = (2 * np.arange(n) + 1 - n) @ ordered / n**2  # half the mean distance of two
    crps = np.abs(ordered - paid.to_numpy()[:, None]).mean(axis=1) - half_spread
    lower, upper = _central(ordered, level)
    columns = {"price": ordered.mean(), "payout": paid, "crps": crps}
    return pd.DataFrame(columns | {"lower": lower, "upper": upper})


def mean_interval(
    by_refit: list[Array], counts: list[int], level: float, rng: np.random.Generator
) -> Array:
    """Return an interval for the mean of some seasons from each of several arrays (year, refit).

    All the seasons of a draw come from one refit, since they share the error of their price.
    """
    refits = rng.integers(by_refit[0].shape[1], size=_DRAWS)
    draws = [
        paid[rng.integers(len(paid), size=(n, _DRAWS)), refits]
        for paid, n in zip(by_refit, counts, strict=True)
    ]
    return _central(np.vstack(draws).mean(axis=0), level)


def _central(values: Array, level: float) -> Array:
    return np.quantile(values, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf")


def _coverage(table: pd.DataFrame) -> float:
    slack = 1e-9 * table["upper"]  # means of the same payouts differ by rounding
    return float(table["payout"].between(table["lower"] - slack, table["upper"] + slack).mean())


def _ratio(above: pd.Series, below: pd.Series) -> tuple[float, float]:
    """Return the ratio of two means over the same seasons, and its standard error."""
    if not below.mean() > 0:
        return np.nan, np.nan
    ratio = above.mean() / below.mean()
    return ratio, (above - ratio * below).sem() / below.mean()
