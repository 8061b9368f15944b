"""Hypothesis tests, and measures of dependence that need no model."""

from skcopula.stats.change import DependenceChange, change_test
from skcopula.stats.comparison import clarke_test, vuong_test
from skcopula.stats.empirical import (
    chi_plot_points,
    empirical_copula,
    empirical_tail_dependence,
    kendall_plot_points,
    tail_concentration,
)
from skcopula.stats.goodness_of_fit import gof_test
from skcopula.stats.independence import independence_test
from skcopula.stats.result import HypothesisTest

__all__ = [
    "DependenceChange",
    "HypothesisTest",
    "change_test",
    "chi_plot_points",
    "clarke_test",
    "empirical_copula",
    "empirical_tail_dependence",
    "gof_test",
    "independence_test",
    "kendall_plot_points",
    "tail_concentration",
    "vuong_test",
]
