"""Distributional GAMs, alone and joined by a copula that changes with covariates."""

from skcopula.gam.copula import CopulaGAM
from skcopula.gam.distributional import DistributionalGAM

__all__ = ["CopulaGAM", "DistributionalGAM"]
