"""The posterior of a rainfall GLM, against closed forms and known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from skcopula.datasets import load_fort_collins
from skcopula.indices import Total
from skcopula.insurance import Cover, price
from skcopula.weather import GLMRainfall, HMMRainfall, PosteriorEnsemble, Scenario
from tests.helpers import reloaded

RAIN = load_fort_collins()["prcp"]["1985":]
PLAIN = GLMRainfall.textbook(harmonics=0).set_params(order=0)


def intercepts(ensemble, part, site=0):
    return np.array([m.site_fits_[site][part]["coef"]["intercept"] for m in ensemble.estimators_])


def test_the_chance_of_rain_has_its_beta_posterior():
    rain = RAIN["1999":]
    chances = special.expit(
        intercepts(PosteriorEnsemble(PLAIN, 1500, random_state=0).fit(rain), "occurrence")
    )
    share = (rain > 0).mean()
    error = np.sqrt(share * (1 - share) / len(rain))
    assert chances.mean() == pytest.approx(share, abs=0.15 * error)
    assert chances.std() == pytest.approx(error, rel=0.1)


def test_neighbours_err_together_and_strangers_do_not():
    noise = np.random.default_rng(0).gamma(20, 1 / 20, len(RAIN))
    far = load_fort_collins()["prcp"].to_numpy()[: len(RAIN)]
    sites = pd.DataFrame({"a": RAIN, "near": RAIN * noise, "far": far})
    ensemble = PosteriorEnsemble(PLAIN, 200, random_state=0).fit(sites)
    for part in ("occurrence", "amount"):
        _, near, far = np.corrcoef([intercepts(ensemble, part, j) for j in range(3)])[0]
        assert near > 0.85 and abs(far) < 0.25


@pytest.fixture(scope="module")
def ensemble():
    return PosteriorEnsemble(GLMRainfall(), 30, random_state=0).fit(RAIN)


def test_the_members_differ_as_much_as_the_years_leave_in_doubt(ensemble):
    means = [member.sample(150, random_state=0).mean() for member in ensemble.estimators_]
    years = RAIN.resample("YS").mean()
    assert np.mean(means) == pytest.approx(years.mean(), abs=0.6 * years.sem())
    assert 0.7 < np.std(means) / years.sem() < 1.5
    assert ensemble.converged_ and "R-hat" in str(reloaded(ensemble).summary())


def test_it_serves_where_a_bootstrap_does(ensemble):
    cover = Cover(Total("prcp"), ("04-01", "06-30"), 150, 60, 100)
    quote = price(cover, RAIN, ensemble, 2000, 0)
    assert quote.n_refits == 30 and 0.4 < quote.parameter_error / quote.burn_cost_error < 1.6
    drier = Scenario(ensemble, rain_factor=0.8).sample(300, random_state=0)
    assert drier.mean() / ensemble.sample(300, random_state=0).mean() == pytest.approx(
        0.8, abs=0.03
    )
    assert len(ensemble.forecast(RAIN, 5, 4, random_state=0)) == 20


def test_other_generators_are_sent_to_the_bootstrap():
    with pytest.raises(ValueError, match="BootstrapEnsemble takes any"):
        PosteriorEnsemble(HMMRainfall()).fit(RAIN)
