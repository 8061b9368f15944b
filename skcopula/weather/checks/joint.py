"""How rain goes with temperature, or with any other variable.

Extreme days are picked by their rank in each record, real or simulated, so these statistics
measure dependence and not the margins. Arrays have a row for each column.
"""

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import centred, correlations, count, mean, ratio
from skcopula.indices.whole_years import SEASONS, WholeYears
from skcopula.weather.protocols import Statistics

_TIE = 1e-9  # of a row's range; differences of rounded readings differ in their last digits


class Joint:
    """Measures the other columns of one record against the rain at any of its sites."""

    def __init__(self, years: WholeYears, daily: Array, means: Array, anomalies: Array) -> None:
        self.years, self.means, self.anomalies = years, means, anomalies
        changes = np.diff(daily, prepend=np.nan)
        self.sharpest, self.sharp = lowest(changes, 0.01, 0.1)
        self.coldest, self.cold = lowest(anomalies, 0.02, 0.1)
        self.hottest, self.hot = lowest(-daily, 0.01, 0.05)

    def against(self, rain: Array, wet: Array, totals: Array, where: str) -> Statistics:
        """Yield the statistics for one site's rain, its wet days and its monthly totals."""
        yield from self._contrasts(wet, where)
        check = "rain in cold weather"
        yield check, f"rain{where} on the sharpest 1% of drops", _average(rain, self.sharpest)
        yield check, f"rain{where} on the sharpest 10% of drops", _average(rain, self.sharp)
        yield check, f"rain{where} on the lowest 2% of anomalies", _average(rain, self.coldest)

        (storms,) = lowest(np.where(wet == 1, -rain, np.nan)[None], 0.1)
        check, storms = "compound days", storms[0] + 0 * wet
        yield check, f"storms{where} on the lowest 10% of anomalies", _average(storms, self.cold)
        yield check, f"wet days{where} among the highest 5%", _average(wet, self.hot)
        yield check, f"dry days{where} among the highest 1%", _average(1 - wet, self.hottest)
        yield from self._correlations(rain, totals, where)

    def _contrasts(self, wet: Array, where: str) -> Statistics:
        days = np.stack([wet == 1, wet == 0])[:, None] & ~np.isnan(self.anomalies)
        sums = self.years.by_month(np.add, days * np.nan_to_num(self.anomalies)).sum(axis=-1)
        counts = self.years.by_month(np.add, days).sum(axis=-1)
        for season, months in SEASONS.items():
            on_wet, on_dry = ratio(sums[..., months].sum(-1), counts[..., months].sum(-1))
            yield "wet-dry contrast", f"wet less dry days{where}, {season}", on_wet - on_dry
        after = mean(self.anomalies.take(np.flatnonzero(wet[:-1] == 1) + 1, 1))
        yield "wet-dry contrast", f"anomaly after a wet day{where}", after

    def _correlations(self, rain: Array, totals: Array, where: str) -> Statistics:
        # Roots keep a few storms, or a few very wet seasons, from deciding a correlation.
        check, roots = "correlation with rain", np.cbrt(rain)
        for season, months in list(SEASONS.items())[1:]:
            days = self.years.season_days[season]
            daily = correlations(self.anomalies.take(days, 1), roots[None, days])[:, 0]
            yield check, f"days{where}, {season}", daily
            wetness = np.sqrt(_of_season(totals[None], months))
            yearly = correlations(_of_season(centred(self.means), months), wetness)[:, 0]
            yield check, f"whole seasons{where}, {season}", yearly


def lowest(values: Array, *shares: float) -> list[Array]:
    """Return, for each share, weights that pick that share of the lowest values in each row.

    Values that tie at the limit divide what is left of the share, so rounding hardly matters.
    """
    ordered, n = np.sort(values, axis=-1), count(values)[:, None]
    tie = _TIE * (np.take_along_axis(ordered, np.maximum(n - 1, 0), -1) - ordered[:, :1])
    weights = []
    for share in shares:
        limit = np.take_along_axis(ordered, (share * n).astype(int), -1)
        below = values < limit - tie
        tied = (values <= limit + tie) & ~below
        rest = share * n - np.count_nonzero(below, axis=-1, keepdims=True)
        weights.append(below + tied * (rest / np.count_nonzero(tied, -1, keepdims=True).clip(1)))
    return weights


def _average(values: Array, weights: Array) -> Array:
    known = ~np.isnan(values)
    return ratio(weights @ np.where(known, values, 0), weights @ known)


def _of_season(monthly: Array, months: list[int]) -> Array:
    """Return each year's mean over three months, where December belongs to the next year."""
    december = np.insert(monthly[:, 11, :-1], 0, np.nan, axis=-1)
    return np.mean([december if month == 11 else monthly[:, month] for month in months], axis=0)
