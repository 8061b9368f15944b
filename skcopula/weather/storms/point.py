"""Rain at one site as storms made of rectangular cells, in continuous time."""

from collections.abc import Sequence
from functools import cached_property

from sklearn.utils.validation import check_is_fitted

from skcopula._interface.summary import Summary
from skcopula._record.calendar import Times
from skcopula.weather.span import Record
from skcopula.weather.storms.base import BaseStorms
from skcopula.weather.storms.simulation import Sky, with_crossings


class BartlettLewis(BaseStorms):
    """Bartlett-Lewis rectangular pulses with a random cell duration, for one site.

    Storms arrive at the rate λ. Each draws a speed η from a gamma distribution with shape α and
    rate ν, and is active for an exponential time of rate φη. It starts a cell at once, and more at
    the rate κη while active. A cell lasts an exponential time of rate η and rains steadily. Its
    intensity is a Weibull variable whose mean is proportional to η, so short cells are intense.

    A storm has the parameters of the month in which it begins. They give that month's mean, and
    come as close as they can to its variance, skewness, lag-1 autocorrelation
    and dry probability at several time scales. The record may have any step up to a day, and
    ``sample(step="5min")`` simulates at any other.

    Parameters
    ----------
    scales : sequence of float, optional
        The time scales to match, in hours: multiples of the record's step. By default that step
        with 1, 6 and 24 hours; for daily data, 1, 2 and 4 days.
    resolution : float, optional
        The smallest amount that the gauge records; by default it is read from the record. Rain
        comes in whole multiples of it, as from a tipping bucket. With 0, any amount is wet.

    Attributes
    ----------
    coef_ : ndarray of shape (12, 9)
        The parameters of each month, in hours and the record's unit of rain, and NaN for a month
        outside the record's season; `params_` labels them.
    scales_ : ndarray
        The time scales that were matched.
    resolution_ : float
    converged_ : bool
    n_obs_ : int

    See Also
    --------
    SpaceTimeStorms : The same process over a region.
    GLMRainfall : Daily rain from regressions; the usual first choice.
    check_simulation : Compare simulations with the record.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import BartlettLewis
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> hours = BartlettLewis().fit(rain).sample(1, start="2001", step="1h", random_state=0)
    >>> len(hours)
    8760
    """

    def __init__(
        self, scales: Sequence[float] | None = None, *, resolution: float | None = None
    ) -> None:
        self.scales = scales
        self.resolution = resolution

    def _fit(self, record: Record, refit: bool = False) -> None:
        if len(record.names) > 1:
            raise ValueError(
                f"BartlettLewis models one site, and the record has the columns {record.names}. "
                "Pass one of them, or use SpaceTimeStorms, HMMRainfall, GLMRainfall or KNNWeather."
            )
        self._drop_cached()
        self._read_settings(record)
        self._fit_point(record, refit)

    @cached_property
    def _sky(self) -> Sky:
        return Sky.at_a_point(with_crossings(self.coef_[self._stand_ins]))

    def _sky_for(self, times: Times) -> Sky:
        return self._sky

    def summary(self) -> Summary:
        """Report the parameters, and the model's moments beside the record's.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        check_is_fitted(self)
        return Summary("Bartlett-Lewis process", *self._report())
