"""Copulas as scikit-learn estimators."""

from skcopula.copulas.rotated import RotatedCopula
from skcopula.copulas.selector import CopulaSelector

__all__ = ["CopulaSelector", "RotatedCopula"]
