import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline, make_smoothing_spline
from sklearn.base import clone

from skcopula import Factor, Linear, Seasonal, Smooth
from skcopula.smoothing import make_design
from tests.helpers import reloaded

TERMS = [Smooth("x"), Smooth("x", period=3), Seasonal(), Linear("date"), Factor("soil")]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {"x": rng.gamma(2, size=500), "soil": rng.choice(["clay", "loam", "sand"], 500)}
    return pd.DataFrame(columns, index=pd.date_range("2000", periods=500, name="date"))


def fitted(term, frame):
    return term.fit(term.read(frame))


@pytest.mark.parametrize("term", TERMS, ids=repr)
def test_terms_are_values(term, frame):
    copy = fitted(term, frame)
    assert not hasattr(term, "penalty_")
    assert copy == term == clone(term, safe=False) != Linear("other")
    assert hash(copy) == hash(term)
    assert_array_equal(reloaded(copy).basis(copy.grid_), copy.basis(copy.grid_))


def test_smooth_is_centred_and_linear_beyond_the_data(frame):
    term = fitted(Smooth("x"), frame)
    assert_allclose(term.basis(frame["x"].to_numpy()).mean(axis=0), np.zeros(9), atol=1e-12)
    beyond = term.basis(frame["x"].max() + np.array([-1e-4, 0, 10, 20]))
    assert_allclose((beyond[1] - beyond[0]) / 1e-4, (beyond[3] - beyond[2]) / 10, rtol=1e-5)
    assert np.isnan(term.basis(np.array([np.nan]))).all()


def test_full_rank_smooth_is_the_smoothing_spline():
    rng = np.random.default_rng(1)
    x, y = np.sort(rng.random(12)), rng.normal(size=12)
    term = Smooth(0, k=30).fit(x)
    X, (penalty,), *_ = make_design([term], pd.DataFrame(x))
    grid = np.linspace(x[0], x[-1], 100_001)
    unit = np.trapezoid(CubicSpline(x, X[:, 2], bc_type="natural")(grid, 2) ** 2, grid)
    ours = X @ np.linalg.solve(X.T @ X + 1e-3 * unit * np.diag(penalty), X.T @ y)
    assert_allclose(ours, make_smoothing_spline(x, y, lam=1e-3)(x), atol=1e-6)


def test_smooth_ignores_the_units_of_its_covariate(frame):
    x = frame["x"].to_numpy()
    plain, shifted = (Smooth("x").fit(v).basis(v) for v in (x, 1e9 + 1e6 * x))
    assert_allclose(np.abs(shifted), np.abs(plain), atol=1e-6)


def test_cycles_repeat(frame):
    cyclic, seasonal = fitted(Smooth("x", period=3), frame), fitted(Seasonal(), frame)
    assert_allclose(*cyclic.basis(np.array([0.4, 6.4])))
    assert_allclose(*seasonal.basis(np.array(["1999-03-01", "2401-03-01"], dtype="M8[s]")))


def test_dates_count_in_years(frame):
    assert_allclose(Linear("date").read(frame)[[0, 366]], [2000, 2001], atol=0.005)


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_factor(frame, dtype):
    term = fitted(Factor("soil"), frame.astype({"soil": dtype}))
    new = pd.DataFrame({"soil": ["sand", None, "clay"]}, dtype=dtype)
    assert_array_equal(term.basis(term.read(new)), [[0, 1], [np.nan, np.nan], [0, 0]])
    with pytest.raises(ValueError, match="'soil' has the unseen level 'peat'"):
        term.basis(np.array(["peat"], dtype=object))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda f: Smooth("x", k=2), "k must be"),
        (lambda f: Smooth("x", period=0), "period must be"),
        (lambda f: Seasonal(0), "n_harmonics must be"),
        (lambda f: fitted(Smooth("y"), f), "'y' is not in X"),
        (lambda f: fitted(Smooth("soil"), f), "'soil' has the text"),
        (lambda f: fitted(Smooth("x"), f.assign(x=1.0)), "constant"),
        (lambda f: fitted(Factor("soil"), f.assign(soil="clay")), "constant"),
        (lambda f: fitted(Smooth("x"), f.assign(x=f["x"] > 1)), "2 distinct values"),
        (lambda f: fitted(Seasonal(), f.reset_index(drop=True)), "needs dates"),
        (lambda f: fitted(Seasonal(), f.loc[["2000-01-01", "2001-01-01"]]), "constant"),
    ],
)
def test_errors(frame, attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(frame)
