"""Figures of records and fitted models. Needs the ``plot`` extra."""

from skcopula.plotting.checks import plot_checks
from skcopula.plotting.copula import (
    plot_conditional_draws,
    plot_density_contours,
    plot_density_surface,
    plot_ranks,
    plot_seasonal_tau,
)
from skcopula.plotting.dependence import (
    plot_chi,
    plot_kendall,
    plot_tail_concentration,
    plot_vine_tree,
    plot_vine_trees,
)
from skcopula.plotting.extremes import (
    plot_isolines,
    plot_return_levels,
    plot_return_period_contours,
)
from skcopula.plotting.frequency import plot_lmoment_ratios, plot_threshold_choice
from skcopula.plotting.gam import plot_residual_qq, plot_smooths, plot_tau, plot_term
from skcopula.plotting.idf import plot_idf
from skcopula.plotting.insurance import (
    plot_payout_distribution,
    plot_payout_function,
    plot_recorded_payouts,
)
from skcopula.plotting.margins import plot_margin_density, plot_margin_qq
from skcopula.plotting.record import plot_monthly_boxes, plot_record, plot_residuals
from skcopula.plotting.region import plot_correlation_by_distance, plot_map
from skcopula.plotting.scenarios import plot_response_surface
from skcopula.plotting.states import plot_state_frequency, plot_state_rain, plot_states

__all__ = [
    "plot_checks",
    "plot_chi",
    "plot_conditional_draws",
    "plot_correlation_by_distance",
    "plot_density_contours",
    "plot_density_surface",
    "plot_idf",
    "plot_isolines",
    "plot_kendall",
    "plot_lmoment_ratios",
    "plot_map",
    "plot_margin_density",
    "plot_margin_qq",
    "plot_monthly_boxes",
    "plot_payout_distribution",
    "plot_payout_function",
    "plot_ranks",
    "plot_record",
    "plot_recorded_payouts",
    "plot_residual_qq",
    "plot_residuals",
    "plot_response_surface",
    "plot_return_levels",
    "plot_return_period_contours",
    "plot_seasonal_tau",
    "plot_smooths",
    "plot_state_frequency",
    "plot_state_rain",
    "plot_states",
    "plot_tail_concentration",
    "plot_tau",
    "plot_term",
    "plot_threshold_choice",
    "plot_vine_tree",
    "plot_vine_trees",
]
