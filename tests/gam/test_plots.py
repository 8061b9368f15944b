import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcopula import CopulaGAM, DistributionalGAM, Factor, Seasonal, Smooth, Tensor
from skcopula.plotting import plot_residual_qq, plot_smooths, plot_tau, plot_term
from tests.gam.simulation import weather
from tests.gam.test_terms import NEW_TERMS, survey


@pytest.fixture(scope="module")
def fitted():
    record, _ = weather(800, seed=0)
    X = record[[]].assign(x=np.cos(np.arange(800)), site=np.resize(["a", "b"], 800))
    heat = DistributionalGAM(terms=[Smooth("x"), Factor("site"), Seasonal()])
    model = CopulaGAM(DistributionalGAM("zero_inflated_gamma"), heat, terms=[Seasonal()])
    yield model.fit(X, record), X, record
    plt.close("all")


def test_terms(fitted):
    model, *_ = fitted
    panels = plot_smooths(model).axes
    assert [ax.get_xlabel() for ax in panels] == ["Month", "x", "site", "Month"]
    curve = plot_term(model.margins_[1], "mu").lines[0]
    assert_allclose(curve.get_ydata(), model.margins_[1].predict_term("mu")["effect"])
    with pytest.raises(ValueError, match="no terms"):
        plot_smooths(model.margins_[0])


def test_tau_is_drawn_in_order(fitted):
    model, X, _ = fitted
    tau = model.predict_tau(X)["tau"].to_numpy()
    assert_allclose(plot_tau(model, X[:300][::-1]).lines[0].get_ydata(), tau[:300])
    assert_allclose(plot_tau(model, X).lines[0].get_ydata(), tau[:366])  # years that are alike
    assert_allclose(plot_tau(model, X, "x").lines[0].get_ydata(), tau[X["x"].argsort()])


def test_residuals(fitted):
    model, X, record = fitted
    ax = plot_residual_qq(model, X, record, random_state=0)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["prcp", "tmax"]
    line = plot_residual_qq(model.margins_[0], X, record["prcp"], random_state=0).lines[0]
    assert np.abs(line.get_ydata() - line.get_xdata()).mean() < 0.1


@pytest.mark.parametrize("term", NEW_TERMS, ids=repr)
def test_every_kind_of_term(term):
    X, rng = survey(400)
    model = DistributionalGAM(terms=[term]).fit(X, rng.normal(X["x"] * X["z"], 0.1))
    ax, effects = plot_term(model, "mu"), model.predict_term("mu")["effect"]
    if isinstance(term, Tensor):
        drawn = [ax.collections[0].zmin, ax.collections[0].zmax]
    else:
        drawn = np.concatenate([line.get_ydata() for line in ax.lines[:-1]])
    assert_allclose([min(drawn), max(drawn)], [effects.min(), effects.max()])
    plt.close("all")
