"""The same data in another form gives the same model; bad data gives the same clear errors."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from skcopula.weather import Disaggregator
from tests.catalogue import (
    FITTED,
    HOURS,
    NAMES,
    ON_COVARIATES,
    ON_RANKS,
    arguments,
    draws,
    fitted,
    scores,
)

DATED = [name for name in NAMES if name not in ON_RANKS]


def read_only(X):
    values = np.array(X)
    values.flags.writeable = False
    if X.ndim == 1:
        return pd.Series(values, X.index, name=X.name, copy=False)
    return pd.DataFrame(values, X.index, X.columns, copy=False)


def in_polars(X):
    columns = {name: column.to_numpy() for name, column in pd.DataFrame(X).items()}
    unit = "D" if X.index.is_normalized else "us"
    return pl.DataFrame({"date": X.index.values.astype(f"M8[{unit}]"), **columns})


FORMS = {
    "read-only": read_only,
    "polars": in_polars,
    "xarray": lambda X: X.to_xarray(),
    "nullable": lambda X: X.astype("Float64"),
    "dates as text in a column": lambda X: X.set_axis(X.index.astype(str)).reset_index(),
    "a time zone": lambda X: X.tz_localize("America/Denver"),
    "float32": lambda X: X.astype("float32"),
    "integers": lambda X: X.astype("int16"),
}


def in_form(name, form, X):
    if (name, form) == ("Disaggregator", "a time zone"):
        return X.tz_localize("Etc/GMT+7")  # a clock change rightly makes a day of 23 or 25 hours
    return FORMS[form](X)


usual_fit = cache(fitted)


@cache
def expected(name):
    return scores(usual_fit(name), *arguments(name))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NAMES)
def test_another_form_gives_the_same_scores(name, form):
    if name in ON_RANKS and form == "integers":
        pytest.skip("probabilities are not whole numbers")
    data = [in_form(name, form, part) for part in arguments(name)]
    tolerance = 1e-3 if name in ON_RANKS and form == "float32" else 1e-7
    assert_allclose(scores(fitted(name, *data), *data), expected(name), atol=tolerance)


@pytest.mark.parametrize("form", FORMS)
def test_hours_in_another_form_split_days_alike(form):
    model = Disaggregator(random_state=0).fit(in_form("Disaggregator", form, HOURS))
    assert_allclose(scores(model, *arguments("Disaggregator")), expected("Disaggregator"))


@pytest.mark.parametrize("name", NAMES)
def test_newest_first_with_a_month_absent_is_sorted_with_nan(name):
    data, month = arguments(name), slice("1993-06-01", "1993-06-30")
    blank = [part.copy() for part in data]
    blank[-1].loc[month] = np.nan
    absent = [part.drop(part[month].index)[::-1] for part in data]
    untouched = [part.copy() for part in absent]
    assert_allclose(
        scores(fitted(name, *absent), *data), scores(fitted(name, *blank), *data), atol=1e-3
    )
    assert all(part.equals(copy) for part, copy in zip(absent, untouched, strict=True))


@pytest.mark.parametrize("value", [-9999, -99.9, "T"])
@pytest.mark.parametrize("name", NAMES)
def test_a_code_or_a_trace_is_named(name, value):
    *covariates, X = arguments(name)
    X = pd.DataFrame(X).astype(object)
    X.loc["1991-05-17", "prcp"] = value
    with pytest.raises(ValueError, match=r"'prcp'.* on 1991-05-17.*(missing|trace)"):
        scores(fitted(name, *covariates, X), *covariates, X)


@pytest.mark.parametrize(
    "name", [n for n in DATED if n not in (*ON_COVARIATES, "EmpiricalCDF", "ParametricCDF")]
)
def test_a_date_twice_is_named_where_time_matters(name):
    (X,) = arguments(name)
    X = pd.concat([X, X.loc[["1991-05-17"]]])
    with pytest.raises(ValueError, match=r"1991-05-17.*'prcp'"):
        scores(fitted(name, X), X)


@pytest.mark.parametrize("name", FITTED)
def test_a_constant_column_is_named(name):
    *covariates, X = arguments(name)
    with pytest.raises(ValueError, match="prcp"):
        fitted(name, *covariates, pd.DataFrame(X).assign(prcp=0.5))


@pytest.mark.parametrize("name", FITTED)
def test_sampling_is_seeded_bounded_and_leaves_global_state_alone(name):
    model = usual_fit(name)
    assert name in ("EmpiricalCDF", "ARMAFilter", "SeasonalScaler") or hasattr(model, "sample")
    assert str(model.summary()) and model.summary()._repr_html_()
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert_allclose(draws(model), draws(model), rtol=0)
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    if hasattr(model, "sample"):
        with pytest.raises(MemoryError, match="GB"):
            model.sample(*arguments(name)[:-1], 10**12)
