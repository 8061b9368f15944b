"""Distributions by name."""

import re

from skcopula.distributions.base import Distribution
from skcopula.distributions.bernoulli import Bernoulli
from skcopula.distributions.beta import Beta
from skcopula.distributions.counts import Counts, NegativeBinomial, Poisson
from skcopula.distributions.exponential import Exponential
from skcopula.distributions.extra_zeros import ZeroInflatedCounts
from skcopula.distributions.extreme_value import GEV, GeneralisedLogistic, GeneralisedPareto
from skcopula.distributions.gamma import Gamma
from skcopula.distributions.gumbel import GumbelDistribution
from skcopula.distributions.log_normal import LogNormal
from skcopula.distributions.logistic import Logistic
from skcopula.distributions.mixed_exponential import MixedExponential
from skcopula.distributions.normal import Normal
from skcopula.distributions.pearson import LogPearson3, Pearson3
from skcopula.distributions.skew_normal import SkewNormal
from skcopula.distributions.student import StudentT
from skcopula.distributions.tweedie import Tweedie
from skcopula.distributions.weibull import Weibull
from skcopula.distributions.zero_mass import ZeroCensored, ZeroInflated

DISTRIBUTIONS: dict[str, Distribution] = {
    distribution.name: distribution
    for distribution in (
        Normal(),
        SkewNormal(),
        StudentT(),
        Logistic(),
        GumbelDistribution(),
        GEV(),
        GeneralisedLogistic(),
        Pearson3(),
        Exponential(),
        Gamma(),
        LogNormal(),
        LogPearson3(),
        Weibull(),
        MixedExponential(),
        GeneralisedPareto(),
        Beta(),
        Bernoulli(),
        Poisson(),
        NegativeBinomial(),
        Tweedie(),
    )
}

# Keys have neither case nor separators.
_SPELLINGS = {name.replace("_", ""): name for name in DISTRIBUTIONS} | {
    spelling: name
    for name, spellings in {
        "normal": ["norm", "gaussian"],
        "skew_normal": ["skewnorm"],
        "student": ["t", "studentt", "studentst"],
        "gev": ["genextreme", "generalisedextremevalue", "generalizedextremevalue"],
        "gumbel": ["gumbelr", "ev1"],
        "generalised_logistic": ["glo", "generalizedlogistic"],
        "pearson3": ["pe3", "p3", "pearsoniii"],
        "log_pearson3": ["lp3", "logpearsoniii"],
        "exponential": ["expon", "exp"],
        "log_normal": ["lognorm"],
        "weibull": ["weibullmin"],
        "generalised_pareto": ["gpd", "genpareto", "generalizedpareto"],
        "bernoulli": ["binary"],
        "negative_binomial": ["nbinom", "negbin"],
    }.items()
    for spelling in spellings
}


def with_zero_mass(distribution: Distribution) -> Distribution:
    """Return the form with a mass at zero: zero-inflated if positive, and otherwise censored.

    Parameters
    ----------
    distribution : Distribution

    Returns
    -------
    Distribution
    """
    if distribution.has_mass:
        return distribution
    return (
        ZeroInflated(distribution) if distribution.support[0] >= 0 else ZeroCensored(distribution)
    )


def get_distribution(name: str) -> Distribution:
    """Return the distribution of that name.

    Parameters
    ----------
    name : str
        A key of ``DISTRIBUTIONS`` or a common spelling of one. The prefix ``"zero_inflated_"``
        gives a positive distribution a mass at zero, and counts further zeros. ``"censored_"``
        gives a mass at zero to a distribution on the real line.

    Returns
    -------
    Distribution
    """
    key = re.sub(r"[\W_]", "", str(name).lower())
    bare = key.removeprefix("zeroinflated").removeprefix("censored")
    if not isinstance(name, str) or bare not in _SPELLINGS:
        raise ValueError(
            f"Unknown distribution {name!r}. Choose from {', '.join(DISTRIBUTIONS)}; one of "
            "counts or positive values may have the prefix 'zero_inflated_', and one on the real "
            "line 'censored_'."
        )
    distribution = DISTRIBUTIONS[_SPELLINGS[bare]]
    if bare == key:
        return distribution
    if isinstance(distribution, Counts) and key.startswith("zeroinflated"):
        return ZeroInflatedCounts(distribution)
    if distribution.has_mass:
        raise ValueError(f"There is no distribution {name!r}; {distribution.name!r} has zeros.")
    distribution = with_zero_mass(distribution)
    if not distribution.name.replace("_", "").startswith(key.removesuffix(bare)):
        raise ValueError(
            f"There is no distribution {name!r}; the form with a mass at zero is "
            f"{distribution.name!r}."
        )
    return distribution
