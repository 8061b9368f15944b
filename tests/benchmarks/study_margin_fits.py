"""Compare maximum-likelihood fits with SciPy's, over awkward shapes, sizes, scales and shifts.

Every distribution is fitted to its own samples and to those of the others.
"""

import argparse
import warnings

import numpy as np

from skcopula.distributions import get_distribution
from tests.distributions.peers import FITS, PARAMS, cases, scipy_loglik


def samples(name, n_samples, rng):
    ours, sources = get_distribution(name), cases(FITS)
    while n_samples:
        pool = cases([name]) if n_samples % 2 else sources
        source, params = pool[rng.integers(len(pool))]
        y = get_distribution(source).sample(rng, rng.choice([20, 50, 300, 2000]), *params)
        if rng.random() < 0.25:
            y = y.round(2 - int(np.log10(np.ptp(np.quantile(y, [0.25, 0.75])))))
        if name != "beta":
            y = y * rng.choice([1, 1, 1e-6, 1e6])
        if ours.support[0] < 0:
            y = y + rng.choice([0, 0, 1e4]) * y.std()
        if ours.contains(y).all():
            n_samples -= 1
            yield y, f"{source}{params}, n={len(y)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("names", nargs="*", default=[name for name in PARAMS if name in FITS])
    args = parser.parse_args()
    print("| Distribution | Samples | Below SciPy by 1e-6 | Above by 0.01 | Worst | Unconverged |")
    for name in args.names:
        gaps, unconverged = [], 0
        for y, label in samples(name, args.samples, np.random.default_rng(0)):
            fit = get_distribution(name).fit(y)
            with warnings.catch_warnings(action="ignore"):
                gaps.append(fit.loglik - np.fmax(scipy_loglik(name, y), -np.inf))
            unconverged += not fit.converged
            if not (gaps[-1] > -1e-6 and fit.converged):
                print(f"  {name} on {label}: {gaps[-1]:+.3g}, {fit}")
        below, above = np.sum(np.less(gaps, -1e-6)), np.sum(np.greater(gaps, 0.01))
        print(f"| {name} | {len(gaps)} | {below} | {above} | {min(gaps):.1e} | {unconverged} |")


if __name__ == "__main__":
    main()
