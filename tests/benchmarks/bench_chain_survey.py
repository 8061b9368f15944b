"""The time of every public operation of the filters, margins, pipelines, predictors and tests.

Give words to run only the estimators whose names hold one of them. The copulas of one family and
the selector are in `bench_copulas`.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skcopula as sk
from skcopula import stats
from skcopula.margins import threshold_stability
from tests.benchmarks.timing import cpu_time

SIZES = (800, 20_000)
METHODS = ("transform", "inverse_transform", "score_samples", "log_jacobian", "ljung_box")
HOT_AND_DRY = {"above": {"tmax": 27}, "below": {"prcp": 0}, "random_state": 0}
CORNER = {"above": ["tmax", "prcp"], "random_state": 0}


def weather(n):
    """Return days of tmax, rain, wind and humidity, with seasons, memory, ties and dependence."""
    rng = np.random.default_rng(n)
    z = lfilter([0.8], [1, -0.6], rng.normal(size=(n, 4)) + 0.7 * rng.normal(size=(n, 1)), axis=0)
    season = np.sin(2 * np.pi * np.arange(n) / 365.25)
    columns = {
        "tmax": 17 + 8 * season + 3 * z[:, 0],
        "prcp": 4 * np.maximum(-z[:, 1] - 0.3 + 0.3 * season, 0) ** 1.5,
        "wind": 4 * np.exp(0.3 * z[:, 2]),
        "humidity": 60 + 6 * z[:, 3],
    }
    return pd.DataFrame(columns, pd.date_range("1961-01-01", periods=n)).round(1)


def with_gaps(X):
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.05)


def ranks(X):
    return (X + np.random.default_rng(0).normal(0, 0.01, X.shape)).rank() / (len(X) + 1)


def operations(model, X):
    """Yield the name and the call of each thing that an estimator does to a table."""
    yield "fit", partial(clone(model).fit, X)
    model = clone(model).fit(X)
    for name in METHODS:
        if hasattr(model, name):
            rows = model.transform(X) if name == "inverse_transform" else X
            yield name, partial(getattr(model, name), rows)
    if hasattr(model, "sample"):
        yield "sample", partial(model.sample, len(X), random_state=0)
    if hasattr(model, "summary"):
        yield "summary", model.summary


def questions(model, X):
    """Yield what a pipeline is asked beyond that. An interval is made when it is printed."""
    yield from operations(model, X)
    model = clone(model).fit(X)
    yield "sample, given", partial(model.sample, len(X), given={"tmax": 20}, random_state=0)
    yield "forecast", partial(model.forecast, X, 30, 1000, random_state=0)
    yield "probability", lambda: float(model.probability(**HOT_AND_DRY))
    yield "with 10 refits", lambda: str(model.probability(**HOT_AND_DRY, n_refits=10))
    yield "Kendall's period", lambda: float(model.return_period(**HOT_AND_DRY, kind="kendall"))
    yield "isoline", partial(model.isoline, 1, **CORNER)
    yield "design_event", partial(model.design_event, 1, **CORNER, n_refits=0)
    yield "simulate_extremes", partial(model.simulate_extremes, n_paths=1000, random_state=0)


def search(model, grid, X):
    yield "2 × 5 fits", partial(GridSearchCV(model, grid, error_score="raise").fit, X)


def regression(X):
    X, y = X.drop(columns="tmax"), X["tmax"]
    yield "fit", partial(sk.CopulaRegressor().fit, X, y)
    model = sk.CopulaRegressor().fit(X, y)
    yield "predict, 500 rows", partial(model.predict, X[:500])
    yield "predict_quantiles, 500 rows", partial(model.predict_quantiles, X[:500], [0.1, 0.9])


def tests(U):
    first, second = (sk.RotatedCopula(family).fit(U) for family in ("gaussian", "frank"))
    for test in (stats.vuong_test, stats.clarke_test):
        yield test.__name__, partial(test, first, second, U)
    yield "gof_test, 100 replicates", partial(stats.gof_test, first, U, 100, random_state=0)
    yield "empirical_copula", partial(stats.empirical_copula, U, U)
    for test in (stats.independence_test, stats.change_test, stats.tail_concentration):
        yield test.__name__, partial(test, U)
    for measure in (stats.chi_plot_points, stats.kendall_plot_points):
        yield measure.__name__, partial(measure, U)
    yield "empirical_tail_dependence", partial(stats.empirical_tail_dependence, U)
    yield "threshold_stability", partial(threshold_stability, U, column=0)


def cases(record):
    """Yield each estimator's name and its operations, on a record of four columns."""
    X, U = record[["tmax", "prcp"]], ranks(record)
    pair, tails = U[["tmax", "prcp"]], sk.EmpiricalCDF(tails="gpd")
    steps = sk.SeasonalScaler(), sk.ARMAFilter(cross_lags=2), sk.EmpiricalCDF(), sk.SeasonalCopula()
    chain, short = (
        sk.make_copula_pipeline(*steps),
        sk.make_copula_pipeline(tails, sk.CopulaSelector()),
    )
    stock = make_pipeline(sk.ARMAFilter(), sk.EmpiricalCDF(), sk.RotatedCopula())
    for name, model, table in [
        ("EmpiricalCDF", sk.EmpiricalCDF(), X),
        ("EmpiricalCDF, tails", tails, X),
        ("ParametricCDF", sk.ParametricCDF(), X),
        ("ParametricCDF, normal", sk.ParametricCDF("normal"), X[["tmax"]]),
        ("ARMAFilter", sk.ARMAFilter(), X),
        ("ARMAFilter, gaps", sk.ARMAFilter(), with_gaps(X)),
        ("NonparametricCopula", sk.NonparametricCopula(), pair),
        ("VineCopula", sk.VineCopula(), U),
        ("EllipticalCopula", sk.EllipticalCopula(), U),
        ("EllipticalCopula, Student", sk.EllipticalCopula("student"), U),
        ("CopulaImputer", sk.CopulaImputer(), with_gaps(record)),
        ("Pipeline of scikit-learn", stock, X),
    ]:
        yield name, operations(model, table)
        yield f"{name}, array", operations(model, table.to_numpy())
    yield "ParametricCDF, seasonal", operations(sk.ParametricCDF(seasonal=True), X[["tmax"]])
    yield "SeasonalScaler", operations(sk.SeasonalScaler(), X)
    yield "SeasonalCopula", operations(sk.SeasonalCopula(), pair)
    yield "CopulaPipeline, margin and selector", questions(short, X)
    yield "CopulaPipeline, the README's", questions(chain, X)
    yield "GridSearchCV, the README's", search(chain, {"armafilter__cross_lags": [0, 2]}, X)
    yield "CopulaRegressor", regression(record)
    yield "stats", tests(pair)


def warm_up():
    """Load the compiled kernels, and what is imported when it is first needed."""
    X = with_gaps(weather(300))
    sk.ARMAFilter().fit(X).ljung_box(X)
    sk.VineCopula(["gaussian", "clayton"]).fit(U := ranks(weather(300)))
    sk.NonparametricCopula().fit(U[["tmax", "prcp"]]).sample()
    stats.change_test(U[["tmax", "prcp"]])


def two_digits(number):
    return format(float(f"{number:.2g}"), ",g")


def main(words):
    warnings.simplefilter("ignore")
    warm_up()
    sizes = " / ".join(f"{n:,}" for n in SIZES)
    print(f"| Estimator | Operation, and its ms for {sizes} rows |\n|---|---|")
    for sized in zip(*(cases(weather(n)) for n in SIZES), strict=True):
        name, cells = sized[0][0], []
        if words and not any(word in name for word in words):
            continue
        for calls in zip(*(calls for _, calls in sized), strict=True):
            times = (1e3 * cpu_time(call, repeats=10, budget=0.2) for _, call in calls)
            cells.append(f"{calls[0][0]} {' / '.join(map(two_digits, times))}")
        print(f"| {name} | {'; '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
