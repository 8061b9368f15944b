"""Copulas, weather generators and index insurance as scikit-learn estimators."""

from skcopula._record.calendar import Calendar
from skcopula._record.support import Support
from skcopula.copulas import (
    CopulaSelector,
    EllipticalCopula,
    NonparametricCopula,
    RotatedCopula,
    SeasonalCopula,
    VineCopula,
)
from skcopula.filters import ARMAFilter, SeasonalScaler
from skcopula.gam import CopulaGAM, DistributionalGAM
from skcopula.margins import EmpiricalCDF, ParametricCDF
from skcopula.pipeline import CopulaPipeline, make_copula_pipeline, neg_aic, neg_bic
from skcopula.prediction import CopulaImputer, CopulaRegressor
from skcopula.smoothing import Factor, Linear, RandomEffect, Seasonal, Smooth, Tensor
from skcopula.stations import fit_stations

__version__ = "0.2.0"

__all__ = [
    "ARMAFilter",
    "Calendar",
    "CopulaGAM",
    "CopulaImputer",
    "CopulaPipeline",
    "CopulaRegressor",
    "CopulaSelector",
    "DistributionalGAM",
    "EllipticalCopula",
    "EmpiricalCDF",
    "Factor",
    "Linear",
    "NonparametricCopula",
    "ParametricCDF",
    "RandomEffect",
    "RotatedCopula",
    "Seasonal",
    "SeasonalCopula",
    "SeasonalScaler",
    "Smooth",
    "Support",
    "Tensor",
    "VineCopula",
    "fit_stations",
    "make_copula_pipeline",
    "neg_aic",
    "neg_bic",
]
