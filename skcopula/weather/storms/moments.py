"""Closed-form moments of the Bartlett-Lewis process with a random cell duration.

Storms arrive at the rate λ. Each draws η from a gamma distribution with shape α and rate ν, and
stays active for an exponential time of rate φη. It has a cell at its origin, and more at the rate
κη while active. A cell lasts an exponential time of rate η. Its intensity is a Weibull variable
with the mean μ (η / mean η) ** coupling, times the storm's strength, a gamma variable of mean 1.
Times are in hours.

Storms are Poisson, so each cumulant of the rain is λ times a moment of one storm's rain, summed
over the storm's age. With η = 1 those moments are sums of exponentials in the lags.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel, gamma, hyp1f1, poch

from skcopula._interface.types import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


class StormProcess(NamedTuple):
    """The parameters. They broadcast against each other and against the interval."""

    storm_rate: Array  # λ
    alpha: Array  # above 1, and above 3 without coupling
    nu: Array
    kappa: Array
    phi: Array  # below 1
    intensity: Array  # μ
    shape: Array  # of the Weibull distribution; 1 is the exponential
    spread: Array  # the sd of a storm's strength
    coupling: Array  # 1 makes short cells as deep as long ones, and 0 as intense

    @property
    def cells_per_storm(self) -> Array:
        """The mean number of cells in a storm."""
        return 1 + self.kappa / self.phi

    @property
    def cell_duration(self) -> Array:
        """The mean duration of a cell."""
        return self.nu / (self.alpha - 1)

    def mean(self, hours: Array) -> Array:
        """Return the mean depth in an interval."""
        return self._weighted(1)[0] * hours

    def covariance(self, hours: Array, lag: Array | float, overlap: Array | float = 1.0) -> Array:
        """Return the covariance of the depths in two intervals that begin `lag` hours apart.

        They may be at two points under the same storms. `overlap` is then the share of the later
        cells at one point that also cover the other.
        """
        scale, storms = self._weighted(2)
        kappa, phi = self.kappa, self.phi
        clustering = kappa / (1 - phi**2)
        # A point's first cell is the first of many to cover it, so fewer of those are shared.
        first = overlap / (2 - overlap)
        shared = self._cell_moment(2) * (overlap * kappa / phi + first) + (1 - first) / 2

        def over_both(rate: Array | float) -> Array:
            late, early, middle = (storms._ramp(rate, np.abs(lag + k * hours)) for k in (1, -1, 0))
            return late + early - 2 * middle

        by_cells = (shared / self.cells_per_storm - phi * clustering) * over_both(1.0)
        return scale * (by_cells + clustering * over_both(phi))

    def third_moment(self, hours: Array) -> Array:
        """Return the third central moment of the depth in an interval."""
        scale, storms = self._weighted(3)
        kappa, phi, second = self.kappa, self.phi, self._cell_moment(2)
        gain = kappa / (1 - phi)
        # The mean numbers of other cells under way, counted from one: pairs, and in a live storm.
        live = 1 / (1 + phi)
        pairs, live_pairs = kappa * live, 2 * kappa * live / (2 + phi)

        # Products of the rain at one time with things a time t later, as sums of exp(−rate t).
        # With the rain of a storm that is still live, at the rates φ and 1 + φ:
        slow, fast = pairs, second * live + live_pairs - pairs
        # With the square of the rain, at the rates φ, 1, 1 + φ and 2:
        own, crossed = gain * second * live, 2 * kappa * slow / (2 - phi)
        square = [
            own + crossed,
            self._cell_moment(3) + second * pairs - own,
            2 * gain * fast,
            2 * second * pairs + kappa * live_pairs - crossed - 2 * gain * fast,
        ]

        rates: list[Array | float] = [phi, 1.0, 1 + phi, 2.0]
        ramps = [storms._ramp(rate, hours) for rate in rates]

        def over_three(i: int, j: int) -> Array:
            """Integrate over three ordered times, whose two gaps decay at two of the rates."""
            if i != j:
                return (ramps[j] - ramps[i]) / (rates[i] - rates[j])
            ended = -np.expm1(-storms.alpha * np.log1p(rates[i] * hours / self.nu))
            return (2 * ramps[i] - hours * ended / rates[i]) / rates[i]

        total = sum(weight * over_three(i, 1) for i, weight in enumerate(square))
        for i, weight in ((0, slow), (2, fast)):
            total += gain * weight * (over_three(i, 0) - over_three(i, 1))
        return 6 * scale * total

    def dry_probability(self, hours: Array) -> Array:
        """Return the probability that no cell touches an interval.

        The storms that touch it are Poisson. Their mean is λ times the interval's length, plus a
        storm's time with rain, plus its gaps between cells, each capped at that length.
        """
        kappa, phi = self.kappa, self.phi
        # These three times are in units of 1 / η.
        idle = hyp1f1(2, phi + 2, -kappa) / (phi * (phi + 1))
        raining = 1 / phi - idle + self._rain_after_activity()
        gaps = kappa * idle * self._capped_time((kappa + phi) * hours) / (kappa + phi)
        return np.exp(-self.storm_rate * (hours + raining * self.cell_duration + gaps))

    def rain_delayed(self, hours: Array) -> Array:
        """Return the mean time from a storm's origin to its rain, if it is capped at some hours."""
        storms, phi = self._weighted(1)[1], self.phi
        in_cell, in_storm = storms._capped_time(hours), storms._capped_time(phi * hours) / phi
        return in_cell + (1 - 1 / self.cells_per_storm) * (in_storm - in_cell) / (1 - phi)

    def _cell_moment(self, order: int) -> Array:
        """Return a moment of a cell's intensity over its mean."""
        return gamma(1 + order / self.shape) / gamma(1 + 1 / self.shape) ** order

    def _weighted(self, order: int) -> tuple[Array, "StormProcess"]:
        """Count each storm by a power of its cells' mean depth, which only changes α.

        Return the sum of that power over an hour's cells, and the storms as they then count.
        """
        power = order * (self.coupling - 1)
        depth = self.intensity * self.nu / self.alpha**self.coupling
        total = self.storm_rate * self.cells_per_storm * depth**order * poch(self.alpha, power)
        for k in range(1, order):
            total = total * (1 + k * self.spread**2)
        return total, self._replace(alpha=self.alpha + power)

    def _ramp(self, rate: Array | float, hours: Array) -> Array:
        """Return the mean over storms of η times the double integral of exp(−rate η t)."""
        return (rate * hours - self._capped_time(rate * hours)) / rate**2

    def _capped_time(self, cap: Array) -> Array:
        """Return the mean of (1 − exp(−η cap)) / η over storms."""
        log_ratio = np.log1p(cap / self.nu)
        return self.nu * log_ratio * exprel((1 - self.alpha) * log_ratio)

    def _rain_after_activity(self) -> Array:
        """Return the mean time by which the last cell outlives the storm's activity."""
        root = (_NODES + 1) / 2  # u = root² smooths the integrand at 0
        kappa, phi = np.expand_dims(self.kappa, -1), np.expand_dims(self.phi, -1)
        integrand = root ** (2 * phi + 1) * exprel(kappa * (root**2 - 1))
        return (self.kappa + self.phi) * (integrand @ _WEIGHTS)
