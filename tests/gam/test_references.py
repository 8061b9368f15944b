import numpy as np
import pandas as pd
import pytest

from skcopula import CopulaGAM, DistributionalGAM, Seasonal, Smooth
from tests.gam.simulation import gamma_model
from tests.helpers import read_dated


def test_lake_227_matches_the_published_fit(shared):
    lake = pd.read_csv(shared / "data/other/lake227.csv")
    published = pd.read_csv(shared / "reference/lake227_published_fit.csv")
    margin = DistributionalGAM("gamma", {"mu": [Smooth("year", k=10)]})
    model = CopulaGAM(margin, margin, terms=[Smooth("year", k=6)], smoothing="aic")
    model.fit(lake[["year"]], lake[["chla", "bcarot"]])
    curves = model.predict_mean(lake).add_prefix("mu_").join(model.predict_tau(lake))
    for name in ("mu_chla", "mu_bcarot", "tau"):
        assert curves[name].between(published[f"{name}_lo"], published[f"{name}_hi"]).sum() >= 44


def test_simulated_tau(shared):
    data = pd.read_csv(shared / "reference/simulated_copula_gam.csv")
    model = gamma_model().fit(data[["x", "z"]], data[["y1", "y2"]])
    assert np.sqrt(np.mean((model.predict_tau(data)["tau"] - data["true_tau"]) ** 2)) <= 0.028


def test_seattle_changes_sign(shared):
    record = read_dated(shared / "data/daily/seattle.csv")[["prcp", "tmax"]]
    terms = {"mu": [Seasonal()], "sigma": [Seasonal()]}
    rain = DistributionalGAM("zero_inflated_gamma", {**terms, "p_zero": [Seasonal()]})
    model = CopulaGAM(rain, DistributionalGAM("normal", terms), terms=[Seasonal()])
    tau = model.fit(record[[]], record).predict_tau(record[[]])["tau"]
    monthly = tau.groupby(record.index.month).mean()
    assert monthly[1] == pytest.approx(0.175, abs=0.075)
    assert monthly[7] == pytest.approx(-0.5, abs=0.06)
