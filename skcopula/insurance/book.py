"""A book of policies at several sites: its layers, each site's share, and checks on its total."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_amount, check_level
from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import mean, quantile, ratio, sd, share
from skcopula.weather.protocols import Statistics

_LEAST_KNOWN = 0.5  # the share of a book's limit that a recorded season must show


class BookMixin:
    """The methods of `Quote` that divide its total."""

    @property
    def site_payouts(self: Any) -> pd.DataFrame:
        """What each site's policies pay in each simulated season, before any layer."""
        paid = {site: self._first_years(self._paid_at(site)) for site in self.contracts}
        return pd.DataFrame(paid).rename_axis(index="season", columns="site")

    def layer(self: Any, attachment: float, limit: float | None = None) -> Any:
        """Return the quote for a layer of the season's total, as a reinsurer would write it.

        Parameters
        ----------
        attachment : float
            The layer pays what the total exceeds this by.
        limit : float, optional
            The most that the layer pays. ``layer(200, 300)`` is "300 in excess of 200".

        Returns
        -------
        Quote
            Its burn cost comes from the recorded seasons that are complete at every site.
        """
        if check_amount("attachment", attachment) >= self.limit:
            raise ValueError(
                f"The attachment, {attachment:g}, must be below {self.limit:g}, the most that a "
                "season pays."
            )
        if limit is not None and check_amount("limit", limit) == 0:
            raise ValueError("limit is the most that the layer pays, and must be above 0.")
        width = min(self.limit - attachment, limit or np.inf)
        return replace(self, _layer=((self._layer or (0,))[0] + attachment, width))

    def tail_shares(self: Any, level: float = 0.99) -> pd.DataFrame:
        """Return how much each site adds to the seasons that pay most.

        Parameters
        ----------
        level : float, default=0.99
            The tail is the share ``1 - level`` of seasons.

        Returns
        -------
        DataFrame of shape (n_sites, 3)
            ``expected_payout`` over all seasons, ``tail_payout`` over the tail, and the latter's
            ``share``. The first two add up to the quote's `expected_payout` and
            `expected_shortfall`. A layer's payout is divided in proportion to the sites' own.
        """
        check_level("level", level)
        gross, total, threshold = self.site_payouts, self.payouts, self.quantile(level)
        paid = gross.mul(np.nan_to_num(ratio(total, gross.sum(axis=1).to_numpy())), axis=0)
        # Seasons that pay exactly the threshold share the weight that the higher ones leave.
        above, at = total > threshold, total == threshold
        weights = above + at * ((1 - level) * len(total) - above.sum()) / at.sum()
        tail = paid.T @ weights / weights.sum()
        columns = {"expected_payout": paid.mean(), "tail_payout": tail, "share": tail / tail.sum()}
        return pd.DataFrame(columns)


def total_statistics(paid: Array, limits: Array) -> Statistics:
    """Yield what a generator must get right in a book, from payouts (..., season, site).

    A season with gaps is scaled up from the sites that it has.
    """
    known = ~np.isnan(paid) @ limits / limits.sum()
    total = ratio(np.nansum(paid, axis=-1), known * (known >= _LEAST_KNOWN))
    paying = share(paid > 0, paid) + 0 * total
    check = "the book's total"
    yield check, "mean", mean(total)
    yield check, "sd", sd(total)
    apart = np.nansum(sd(np.swapaxes(paid, -1, -2)), axis=-1)
    yield check, "sd over the sum of the sites' own", ratio(sd(total), apart)
    yield check, "90% quantile", quantile(total, 0.9)
    yield check, "largest", quantile(total, 1)
    yield check, "share of seasons in which most sites pay", share(paying > 0.5, paying)
