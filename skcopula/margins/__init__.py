"""Margins: transformers between each column's values and their probabilities."""

from skcopula.margins.empirical import EmpiricalCDF
from skcopula.margins.parametric import ParametricCDF

__all__ = ["EmpiricalCDF", "ParametricCDF"]
