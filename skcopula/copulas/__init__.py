"""Copulas as scikit-learn estimators."""

from skcopula.copulas.rotated import RotatedCopula
from skcopula.copulas.selector import CopulaSelector
from skcopula.copulas.vine import VineCopula

__all__ = ["CopulaSelector", "RotatedCopula", "VineCopula"]
