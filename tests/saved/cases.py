"""The models that are stored in every format: one of each class, and each kind of extra state.

A case is a function that fits a model, and the arguments that the model is scored on.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.preprocessing import StandardScaler

from skcopula import (
    ARMAFilter,
    CopulaImputer,
    CopulaRegressor,
    CopulaSelector,
    DistributionalGAM,
    EmpiricalCDF,
    Linear,
    ParametricCDF,
    RotatedCopula,
    Seasonal,
    SeasonalScaler,
    VineCopula,
    make_copula_pipeline,
)
from skcopula.datasets import load_fort_collins
from skcopula.indices import StandardisedIndex
from skcopula.insurance import price
from skcopula.weather import (
    BartlettLewis,
    BootstrapEnsemble,
    Disaggregator,
    GLMRainfall,
    HMMRainfall,
    KNNWeather,
    Scenario,
    SpaceTimeStorms,
    WeatherGenerator,
    check_simulation,
)
from tests.catalogue import NAMES, arguments, fitted
from tests.prediction.tables import mixed, with_gaps

WEATHER = load_fort_collins().loc["1988":, ["prcp", "tmax", "tmin"]]
PAIR, RAIN = WEATHER[["prcp", "tmax"]], WEATHER["prcp"]
MONTHS = PAIR.resample("ME").agg({"prcp": "sum", "tmax": "mean"})
HOURS = pd.DataFrame(
    {
        "prcp": RAIN.to_numpy().repeat(3)[:10_000],
        "heat": PAIR["tmax"].to_numpy().repeat(3)[:10_000],
    },
    pd.date_range("1990-01-01", periods=10_000, freq="h"),
)
SITES = pd.DataFrame({11: RAIN, 12: (RAIN + RAIN.shift(1, fill_value=0)) / 2 * (RAIN > 0.5)})
DRIVEN = WEATHER.assign(wave=np.sin(WEATHER.index.year.to_numpy()))
FIELDS = with_gaps(mixed(200), 0.1)


def _chain(X, *steps):
    return _alone(X, make_copula_pipeline(*steps))


def _alone(X, model, **params):
    return partial(model.fit, X, **params), (X,)


def _monthly_gam():
    X, y = MONTHS[[]].rename_axis("date"), MONTHS["tmax"]
    return partial(DistributionalGAM("normal", [Seasonal(2), Linear("date")]).fit, X, y), (X, y)


def _regressor():
    X, y = FIELDS.drop(columns="crop"), FIELDS["crop"]
    return partial(CopulaRegressor().fit, X, y), (X, y)


def _quote():
    contract = fitted("IndexContract")
    return price(contract, 4 * RAIN, GLMRainfall.textbook(), 100, 0, n_refits=2)


def _check():
    return check_simulation(GLMRainfall.textbook(), RAIN, n_simulations=40, random_state=0)


def _places(record):
    return pd.DataFrame({"lon": 0.2 * np.arange(record.shape[1]), "lat": 45.0}, record.columns)


def _arma():
    return ARMAFilter((1, 1))


def _ensemble(generator):
    return BootstrapEnsemble(generator, 2, random_state=0)


CASES = {name: (partial(fitted, name), arguments(name)) for name in NAMES} | {
    "chain_of_ranks": _chain(PAIR, EmpiricalCDF(), CopulaSelector()),
    "chain_with_scaler": _chain(PAIR, SeasonalScaler(), EmpiricalCDF(), RotatedCopula()),
    "chain_with_scaler_and_tails": _chain(
        PAIR, SeasonalScaler(), EmpiricalCDF("gpd"), RotatedCopula()
    ),
    "chain_with_scaler_and_distributions": _chain(
        PAIR, SeasonalScaler(), ParametricCDF(["gamma", "normal"]), RotatedCopula()
    ),
    "chain_with_filter": _chain(PAIR, _arma(), EmpiricalCDF(), RotatedCopula("clayton")),
    "chain_with_filter_and_distributions": _chain(
        PAIR, _arma(), ParametricCDF("logistic"), RotatedCopula()
    ),
    "chain_with_filter_before_scaler": _chain(
        PAIR, _arma(), SeasonalScaler(), EmpiricalCDF(), RotatedCopula()
    ),
    "chain_with_everything": _chain(
        PAIR, SeasonalScaler(trend=True), _arma(), EmpiricalCDF("gpd"), CopulaSelector()
    ),
    "chain_with_vine": _chain(WEATHER, SeasonalScaler(), _arma(), EmpiricalCDF(), VineCopula()),
    "chain_with_seasonal_margin": _chain(
        PAIR, ParametricCDF(["gamma", "normal"], seasonal=True), RotatedCopula()
    ),
    "chain_with_foreign_step": _chain(
        PAIR, StandardScaler(with_mean=False), _arma(), EmpiricalCDF(), RotatedCopula()
    ),
    "chain_of_one_series": _chain(WEATHER["tmin"], SeasonalScaler(), _arma(), EmpiricalCDF("gpd")),
    "chain_of_an_array": _chain(PAIR.to_numpy(), _arma(), EmpiricalCDF(), RotatedCopula()),
    "chain_of_months": _chain(
        MONTHS, SeasonalScaler(2, trend=True), _arma(), EmpiricalCDF(), RotatedCopula()
    ),
    "chain_of_hours": _chain(HOURS, SeasonalScaler(1), _arma(), EmpiricalCDF(), RotatedCopula()),
    "chain_of_one_season": _chain(PAIR[PAIR.index.month < 5], EmpiricalCDF(), RotatedCopula()),
    "chain_of_storms": _chain(PAIR[RAIN > 10], ParametricCDF("gev"), RotatedCopula()),
    "margin_of_months": _alone(MONTHS[["tmax"]], ParametricCDF("normal", seasonal=True)),
    "margin_from_scipy": _alone(PAIR[["tmax"]], ParametricCDF(stats.logistic)),
    "gam_of_months": _monthly_gam(),
    "glm_of_sites": _alone(SITES, GLMRainfall(harmonics=2)),
    "glm_with_threshold": _alone(RAIN, GLMRainfall(harmonics=2, threshold=1.0)),
    "glm_with_covariate": _alone(DRIVEN[["prcp", "wave"]], GLMRainfall(), covariates="wave"),
    "hmm_of_sites": _alone(SITES, HMMRainfall(2, harmonics=1, n_init=1)),
    "hmm_with_covariate": _alone(
        DRIVEN[["prcp", "wave"]], HMMRainfall(2, harmonics=1, n_init=1), covariates="wave"
    ),
    "knn_with_covariate": _alone(DRIVEN, KNNWeather(perturbation=0.1), covariates="wave"),
    "weather_with_covariate": _alone(DRIVEN, WeatherGenerator(harmonics=2), covariates="wave"),
    "storms_of_hours": _alone(HOURS["prcp"], BartlettLewis()),
    "ensemble_of_sites": _alone(SITES, _ensemble(GLMRainfall.textbook())),
    "ensemble_with_covariate": _alone(
        DRIVEN[["prcp", "wave"]], _ensemble(GLMRainfall.textbook()), covariates="wave"
    ),
    "ensemble_of_storms": _alone(RAIN, _ensemble(BartlettLewis())),
    "CopulaRegressor": _regressor(),
    "CopulaImputer": _alone(FIELDS.select_dtypes("number").assign(flat=1), CopulaImputer()),
    "StandardisedIndex": _alone(MONTHS - [0, 15], StandardisedIndex()),
    "Scenario": _alone(WEATHER, Scenario(KNNWeather(), 2, 0.9, 1.14, wet_day_factor={7: 1.1})),
    "SpaceTimeStorms": _alone(SITES, SpaceTimeStorms(), sites=_places(SITES)),
    "Disaggregator": (partial(Disaggregator(random_state=0).fit, HOURS["prcp"]), (RAIN,)),
    "Quote": (_quote, ()),
    "SimulationCheck": (_check, ()),
}
