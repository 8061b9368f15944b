"""An ordinal response whose classes arrive in the wrong order."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict

from skcopula import CopulaGAM, DistributionalGAM, Linear, RandomEffect

NAMES = ["none", "some", "much"]


def survey(effect=3.0, n=900, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.uniform(-1, 1, n)})
    hidden = effect * X["x"] + rng.logistic(size=n)
    return X, pd.cut(hidden, [-np.inf, -1, 1, np.inf], labels=NAMES).rename("weed")


@pytest.mark.parametrize("terms", ["auto", [Linear("x")]])
def test_names_that_scikit_learn_has_renumbered_are_noticed(terms):
    X, y = survey()
    with pytest.warns(UserWarning, match=r"order \[[01].0, 2.0, [01].0\] or its.*y\.cat\.codes"):
        cross_val_predict(DistributionalGAM("ordinal", terms), X, y, cv=2, method="predict_proba")


def test_an_alphabetical_order_is_noticed_in_a_margin():
    X, y = survey()
    noise = np.random.default_rng(1).normal(size=len(X))
    Y = pd.DataFrame({"weed": pd.Categorical(y.astype(str), ordered=True), "noise": noise})
    with pytest.warns(UserWarning, match=r"'weed' are taken in the order \['much', 'none', 'some'"):
        CopulaGAM(DistributionalGAM("ordinal"), DistributionalGAM("normal")).fit(X, Y)


@pytest.mark.parametrize("effect", [0, 0.5, -3, 10])
def test_the_right_order_passes(effect):
    with warnings.catch_warnings(action="error", category=UserWarning):
        for seed in range(3):
            X, y = survey(effect, 300, seed)
            assert DistributionalGAM("ordinal").fit(X, y).classes_.tolist() == NAMES


def test_the_effects_of_plots_are_not_taken_for_a_wrong_order():
    plot = np.repeat([0, 1, 2], 300)
    hidden = np.array([-3, 3, 0])[plot] + np.random.default_rng(0).logistic(size=900)
    X, y = pd.DataFrame({"plot": plot, "depth": plot}), np.digitize(hidden, [-1.5, 1.5])
    with warnings.catch_warnings(action="error", category=UserWarning):
        model = DistributionalGAM("ordinal", [Linear("depth"), RandomEffect("plot")]).fit(X, y)
    assert model.predict(X.iloc[[0, 300, 600]]).tolist() == [0, 2, 1]
