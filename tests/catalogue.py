"""Every public estimator, set up on a small record, for the tests that apply to them all."""

import numpy as np
import pandas as pd

from skcopula import (
    ARMAFilter,
    CopulaGAM,
    CopulaSelector,
    DistributionalGAM,
    EllipticalCopula,
    EmpiricalCDF,
    Factor,
    Linear,
    NonparametricCopula,
    ParametricCDF,
    RotatedCopula,
    Seasonal,
    SeasonalCopula,
    SeasonalScaler,
    Smooth,
    VineCopula,
    make_copula_pipeline,
)
from skcopula.datasets import load_fort_collins
from skcopula.insurance import IndexContract, Phase
from skcopula.weather import (
    BartlettLewis,
    BootstrapEnsemble,
    Disaggregator,
    GLMRainfall,
    HMMRainfall,
    KNNWeather,
    PosteriorEnsemble,
    SpaceTimeStorms,
    WeatherGenerator,
)

# Whole numbers, so that integer and float32 copies hold exactly the same values.
RECORD = (load_fort_collins().loc["1990":, ["prcp", "tmax", "tmin"]] * [4, 1, 1]).round()
RECORD["nearby"] = RECORD["prcp"].where(RECORD.index.day % 4 > 0, 0)
SITES = pd.DataFrame({"lon": [-105.1, -104.9], "lat": 40.6}, ["prcp", "nearby"])
# The same amounts, read as 152 days of hourly rain.
HOURS = RECORD[["prcp"]].set_axis(
    pd.date_range("1991-01-01", periods=len(RECORD), freq="h", name="date")
)


def paper():
    steps = SeasonalScaler(), ARMAFilter((1, 1)), EmpiricalCDF(), CopulaSelector()
    return make_copula_pipeline(*steps)


# Estimators that are fitted to a dated record, with the columns that they take.
ON_RECORDS = {
    "ARMAFilter": (lambda: ARMAFilter(max_order=(1, 1)), ["prcp", "tmax"]),
    "SeasonalScaler": (lambda: SeasonalScaler(trend=True), ["prcp", "tmax"]),
    "EmpiricalCDF": (lambda: EmpiricalCDF("gpd"), ["prcp", "tmax"]),
    "ParametricCDF": (lambda: ParametricCDF(["gamma", "normal"], seasonal=True), ["prcp", "tmax"]),
    "CopulaPipeline": (paper, ["prcp", "tmax"]),
    "GLMRainfall": (GLMRainfall, ["prcp"]),
    "HMMRainfall": (lambda: HMMRainfall(2, harmonics=1, n_init=1), ["prcp"]),
    "KNNWeather": (KNNWeather, ["prcp", "tmax"]),
    "BartlettLewis": (BartlettLewis, ["prcp"]),
    "SpaceTimeStorms": (SpaceTimeStorms, ["prcp", "nearby"]),
    "WeatherGenerator": (WeatherGenerator, ["prcp", "tmax", "tmin"]),
    "PosteriorEnsemble": (
        lambda: PosteriorEnsemble(GLMRainfall.textbook(1), 2, random_state=0),
        ["prcp"],
    ),
    "BootstrapEnsemble": (lambda: BootstrapEnsemble(GLMRainfall(), 2, random_state=0), ["prcp"]),
}
ON_RANKS = {
    "RotatedCopula": (lambda: RotatedCopula("bb1"), ["prcp", "tmax"]),
    "CopulaSelector": (CopulaSelector, ["prcp", "tmax"]),
    "VineCopula": (lambda: VineCopula(["gaussian", "clayton"]), ["prcp", "tmax", "tmin"]),
    "EllipticalCopula": (EllipticalCopula, ["prcp", "tmax", "tmin"]),
    "NonparametricCopula": (NonparametricCopula, ["prcp", "tmax"]),
    "SeasonalCopula": (SeasonalCopula, ["prcp", "tmax"]),
}
RANKS = RECORD.rank() / (len(RECORD) + 1)


def rain_gam():
    terms = {"p_zero": [Seasonal(), Linear("tmin")], "mu": [Factor("late")]}
    return DistributionalGAM("zero_inflated_gamma", terms)


def joint_gam():
    heat = DistributionalGAM("normal", {"mu": [Smooth("tmin", k=5)]})
    return CopulaGAM(rain_gam(), heat, terms=[Seasonal()])


ON_COVARIATES = {
    "DistributionalGAM": (rain_gam, "prcp"),
    "CopulaGAM": (joint_gam, ["prcp", "tmax"]),
}
COVARIATES = RECORD[["tmin"]].assign(late=(RECORD.index.year >= 1995) * 1.0)

# These are applied to a record of daily rain without being fitted to it.
APPLIED = {
    "IndexContract": lambda: IndexContract(
        [Phase(3, 200, 50, 100), Phase(2, 120, 20, 60)], dekad_cap=300
    ),
    "Disaggregator": lambda: Disaggregator(random_state=0).fit(HOURS),
}
FITTED = {**ON_RECORDS, **ON_RANKS, **ON_COVARIATES}
NAMES = [*FITTED, *APPLIED]


def arguments(name):
    """Return what the estimator of this name is fitted to and scored on."""
    if name in ON_COVARIATES:
        return COVARIATES, RECORD[ON_COVARIATES[name][1]]
    if name in ON_RANKS:
        return (RANKS[ON_RANKS[name][1]],)
    return (RECORD[ON_RECORDS[name][1] if name in ON_RECORDS else ["prcp"]],)


def fitted(name, *data):
    if name in APPLIED:
        return APPLIED[name]()
    options = {"sites": SITES} if name == "SpaceTimeStorms" else {}
    return FITTED[name][0]().fit(*data or arguments(name), **options)


def scores(model, *data):
    """Return a model's numbers for some data: its scores or, if it has none, its output."""
    method = next(
        m for m in ("score_samples", "score", "transform", "payouts") if hasattr(model, m)
    )
    return np.asarray(getattr(model, method)(*data), dtype=float)


def draws(model):
    if not hasattr(model, "sample"):
        return np.empty(0)
    size = COVARIATES[:50] if type(model).__name__ in ON_COVARIATES else 3
    return np.asarray(model.sample(size, random_state=0))
