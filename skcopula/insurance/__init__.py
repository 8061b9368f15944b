"""Rainfall index insurance: contracts and their prices."""

from skcopula.insurance.contract import IndexContract
from skcopula.insurance.phase import Phase

__all__ = ["IndexContract", "Phase"]
