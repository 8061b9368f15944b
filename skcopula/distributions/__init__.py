"""Univariate distributions: stateless formulas that broadcast over their parameters."""

from skcopula.distributions.base import Distribution
from skcopula.distributions.bounded import MassAtTop, within
from skcopula.distributions.counts import Binomial
from skcopula.distributions.likelihood import ConstantFit
from skcopula.distributions.lmoments import LMoments, sample_lmoments
from skcopula.distributions.moments import Moments, sample_moments
from skcopula.distributions.ordered_logit import OrderedLogit
from skcopula.distributions.ordinal import Ordinal
from skcopula.distributions.registry import DISTRIBUTIONS, get_distribution, with_zero_mass
from skcopula.distributions.rounded import Rounded
from skcopula.distributions.scipy_adapters import from_scipy
from skcopula.distributions.zero_mass import ZeroCensored, ZeroInflated

__all__ = [
    "DISTRIBUTIONS",
    "Binomial",
    "ConstantFit",
    "Distribution",
    "LMoments",
    "MassAtTop",
    "Moments",
    "OrderedLogit",
    "Ordinal",
    "Rounded",
    "ZeroCensored",
    "ZeroInflated",
    "from_scipy",
    "get_distribution",
    "sample_lmoments",
    "sample_moments",
    "with_zero_mass",
    "within",
]
