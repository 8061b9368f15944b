"""How closely HMMRainfall and KNNWeather reproduce three networks, and single stations.

Usage: ``python -m tests.benchmarks.study_hmm_and_knn [networks] [rain] [temperature]``
"""

import sys

import pandas as pd

from skcopula.indices import MaxTotal, area_rain, site_correlations, storm_holes
from skcopula.weather import HMMRainfall, KNNWeather
from tests.benchmarks.study_checks import read_networks
from tests.benchmarks.study_generators import show, study_rain, study_temperature
from tests.benchmarks.timing import SHARED

STATIONS = sorted((SHARED / "data" / "daily").glob("*.csv"))


def network_statistics(rain):
    area = area_rain(rain).rename("area")
    wettest = {
        f"{n} days": MaxTotal("area", n).by_year(area, max_missing=0.2).mean() for n in (1, 3)
    }
    return {**site_correlations(rain).mean(), "holes": storm_holes(rain), **wettest}


def networks():
    models = {
        "HMM": HMMRainfall(),
        "HMM, independent": HMMRainfall(dependent_sites=False),
        "KNN": KNNWeather(),
    }
    for name, (rain, _) in read_networks().items():
        rows = {"record": network_statistics(rain)}
        for label, model in models.items():
            rows[label] = network_statistics(model.fit(rain).sample(1000, random_state=0))
        print(f"\n{name}\n{pd.DataFrame(rows).T.round(3)}", flush=True)


def rain():
    for model in (HMMRainfall(), KNNWeather()):
        table, pooled = study_rain(model, STATIONS, n_years=4000, held_out=False)
        print(f"\n{model}: pooled droughts {pooled['droughts']:.1%}")
        show(table)


def temperature():
    show(study_temperature(KNNWeather(), STATIONS, n_years=1000))


if __name__ == "__main__":
    for study in (networks, rain, temperature):
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            study()
