"""A generator whose weather is known in closed form, and the real ones, fitted once."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.base import clone

from skcopula.weather.base import BaseGenerator
from tests.weather.helpers import GENERATORS, record_for

PERSISTENCE, WET_ABOVE = 0.6, 0.5


def weather_of(scores, names, rng):
    """Return rain where a score is high, and temperatures that follow the score."""
    columns = []
    for name in names:
        if "prcp" in name:
            wet = scores + 0.3 * rng.standard_normal(len(scores)) > WET_ABOVE
            columns.append(wet * rng.gamma(0.8, 6, len(scores)))
        elif "tmin" in name:
            columns.append(20 + 4 * scores - rng.gamma(3, 2.5, len(scores)))
        else:
            columns.append(20 + 4 * scores)
    return np.column_stack(columns)


def scores_after(last, n, rng):
    shocks = np.sqrt(1 - PERSISTENCE**2) * rng.standard_normal(n)
    return lfilter([1], [1, -PERSISTENCE], shocks, zi=[PERSISTENCE * last])[0]


def known_record(columns, n_days=3652):
    rng = np.random.default_rng(0)
    values = weather_of(scores_after(0, n_days, rng), list(map(str, columns)), rng)
    return pd.DataFrame(values, pd.date_range("1990", periods=n_days), pd.Index(list(columns)))


class Known(BaseGenerator):
    """One autoregressive score drives all columns. A covariate is added to the temperatures."""

    _takes_other_variables = True

    def _rain_columns(self, table):
        return np.array(["prcp" in name for name in table.names])

    def _fit(self, record):
        self.names_ = record.names
        self.unit_ = np.where(self.is_rain_, np.nanmean(record.values, axis=0) / 1.5, 1)

    def _simulate(self, span, state, rng):
        scores = scores_after(state or 0, len(span), rng)
        shift = (span.covariates * self.covariate_scale_ + self.covariate_mean_).sum(axis=1)
        values = self.unit_ * weather_of(scores, self.names_, rng)
        return values + np.outer(shift, ~self.is_rain_), scores[-1]

    def _states_after(self, record):
        shift = record.covariates[-1] * self.covariate_scale_ + self.covariate_mean_
        score = (record.values[-1, self.names_.index("tmax")] - shift.sum() - 20) / 4
        return lambda rng: score


@cache
def fitted_generator(name):
    return clone(GENERATORS[name]).fit(record_for(GENERATORS[name]))
