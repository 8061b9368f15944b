"""How often a generator's 95% intervals cover the truth.

The truth is `GLMRainfall` fitted to Fort Collins, and each sample is 20 years of its rain.
Run ``python -m tests.benchmarks.study_generator_intervals [N_SAMPLES]``.
"""

import sys

import numpy as np
import pandas as pd

from skcopula.datasets import load_fort_collins
from skcopula.weather import GLMRainfall

LEVELS = [0, 10, 25, 50]  # mm in a day


def main(n_samples=40):
    truth, event = GLMRainfall().fit(load_fort_collins()["prcp"]["1960":]), {"prcp": LEVELS}
    chances = truth.probability(event, n_samples=10**7, n_refits=0, random_state=0).value
    covered = {"with refits": [], "n_refits=0": []}
    for seed in range(1, n_samples + 1):
        model = GLMRainfall().fit(truth.sample(20, random_state=seed))
        for rows, n_refits in zip(covered.values(), (None, 0), strict=True):
            found = model.probability(event, n_refits=n_refits, random_state=seed)
            rows.append((found.lower <= chances) & (chances <= found.upper))
    shares = {name: np.mean(rows, axis=0) for name, rows in covered.items()}
    print(pd.DataFrame(shares, pd.Index(LEVELS, name="a day over, mm")).round(2))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
