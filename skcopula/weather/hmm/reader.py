"""Reading a record with a fitted chain: its likelihood, and the state of each day."""

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import UNUSED

from skcopula._interface.types import Array, Data
from skcopula._record.reading import empty_rows
from skcopula._record.years import DAY
from skcopula.weather.base import BaseGenerator
from skcopula.weather.gauge import excess_over
from skcopula.weather.hmm.days import Days, compress, day_terms, with_pasts
from skcopula.weather.hmm.em import Inference, Parameters, transition_matrices
from skcopula.weather.hmm.regression import SharedDesign
from skcopula.weather.span import Record, TimeSpan

_RAIN_IN_A_RAINLESS_MONTH = 1e-4  # the factor on its density, so that a new record has a score


class StateReader(BaseGenerator):
    """The part of `HMMRainfall` that scores records and finds their states."""

    __metadata_request__predict = {"record": UNUSED}  # noqa: RUF012
    __metadata_request__predict_proba = __metadata_request__predict

    amounts: str | None
    harmonics: int
    varying_emissions: bool
    autoregressive: bool
    threshold: float
    penalty: float
    coef_: dict[str, Array]
    wet_fraction_: Array
    rainless_months_: Array

    @cached_property
    def _model(self) -> Parameters:
        return Parameters(**self.coef_)

    def predict(self, record: Data, covariates: Data = None) -> pd.Series:
        """Return the most likely sequence of states (Viterbi's path), 0 being the driest.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values of the fitted columns, for any period.
        covariates : Series or DataFrame, optional
            Needed if the model was fitted with covariates that are not columns of the record.

        Returns
        -------
        Series of shape (n_rows,)
            With the record's index.
        """
        return pd.Series(*self._by_row(record, covariates, Inference.path), name="state")

    def predict_proba(self, record: Data, covariates: Data = None) -> pd.DataFrame:
        """Return each day's probability of each state, given the whole record.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values of the fitted columns, for any period.
        covariates : Series or DataFrame, optional
            Needed if the model was fitted with covariates that are not columns of the record.

        Returns
        -------
        DataFrame of shape (n_rows, n_states)
            With the record's index.
        """
        found = self._by_row(record, covariates, lambda inference: inference.probabilities)
        return pd.DataFrame(*found).rename_axis(columns="state")

    def _by_row(
        self, data: Data, covariates: Data, find: Callable[[Inference], Array]
    ) -> tuple[Array, pd.Index | None]:
        """Return what is inferred for each row, the empty ones too, and the rows' labels."""
        record, table, line = self._read(data, covariates, keep_empty=True)
        found = find(self._infer(record))
        filled = line.positions[~empty_rows(table.values)]
        if filled.size and np.ptp(filled) + 1 < len(record):
            # Empty rows at either end must not change the result for the others.
            inner = slice(filled.min(), filled.max() + 1)
            found[inner] = find(self._infer(record[inner]))
        return found[line.positions], table.index

    def _log_density(self, record: Record) -> Array:
        surprises = (self._excess(record) > 0) & self.rainless_months_[record.month]
        logs = self._infer(record).log_density
        logs += np.log(_RAIN_IN_A_RAINLESS_MONTH) * surprises.sum(axis=1)
        return np.where(np.isnan(record.values).all(axis=1), np.nan, logs)

    def _infer(self, record: Record) -> Inference:
        model = self._model
        if record.times.days[0] != self.calendar_.first // DAY:
            model = model._replace(initial=_usual_states(model, record, self.harmonics))
        return Inference(model, self._days(record))

    def _excess(self, record: Record) -> Array:
        """Return the rain above the threshold, or 1 for any if amounts are not modelled."""
        excess = excess_over(record.values, self.threshold)
        excess[record.weights == 0] = np.nan
        return excess if self.amounts else np.sign(excess)

    def _days(self, record: Record, held_out: Array | None = None) -> Days:
        amounts, was_wet = self._excess(record), None
        if held_out is not None:
            amounts[held_out] = np.nan
        if self.autoregressive:
            was_wet = np.vstack([np.full(amounts.shape[1], np.nan), np.sign(amounts[:-1])])
            np.nan_to_num(was_wet, copy=False, nan=self.wet_fraction_.mean())
        # A month without rain is dry in every state, so it says nothing about them.
        amounts[self.rainless_months_[record.month] & (amounts == 0)] = np.nan
        terms = day_terms(record, self.harmonics)
        varying = bool(self.varying_emissions)
        return compress(amounts, terms, record.weights, varying, was_wet, self.penalty)


def _usual_states(model: Parameters, span: TimeSpan, harmonics: int) -> Array:
    """Return the state probabilities on a span's first day, a year after an even start."""
    design = with_pasts(SharedDesign(day_terms(span.lead_in(365, 1), harmonics)), model.n_pasts)
    n_states, n_pasts = len(model.initial), model.n_pasts

    def step(chances: Array, moves: Array) -> Array:
        return (chances[:, None] * moves).reshape(n_states, -1).sum(axis=0)

    even = np.full(n_pasts * n_states, 1 / (n_pasts * n_states))
    return reduce(step, transition_matrices(model, design), even).reshape(n_pasts, -1).sum(axis=0)
