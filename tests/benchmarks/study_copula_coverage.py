"""How often 95% intervals cover the true parameter and tau, with ranks for margins.

Arguments: the number of samples, and their size.
"""

import sys

import numpy as np
from scipy import stats

from skcopula import RotatedCopula
from tests.families.members import member

# A family, its rotation, the share of zeros in the second column, and the method.
CASES = [
    ("gaussian", 0, 0.0, "mle"),
    ("student", 0, 0.0, "mle"),
    ("clayton", 270, 0.0, "mle"),
    ("gumbel", 0, 0.0, "mle"),
    ("frank", 0, 0.0, "mle"),
    ("joe", 90, 0.0, "mle"),
    ("bb1", 0, 0.0, "mle"),
    ("bb7", 180, 0.0, "mle"),
    ("gaussian", 0, 0.7, "mle"),
    ("clayton", 270, 0.7, "mle"),
    ("gumbel", 0, 0.7, "mle"),
    ("clayton", 270, 0.0, "itau"),
    ("gumbel", 0, 0.7, "itau"),
]


def covers(truth, dry, method, n, seed):
    X = np.maximum(truth.sample(n, random_state=seed), [0, dry])
    U, name = stats.rankdata(X, axis=0) / (n + 1), next(iter(truth.params_))
    ranked, fisher = (
        RotatedCopula(truth.family, truth.rotation, std_error=kind, method=method).fit(U)
        for kind in ("ranks", "fisher")
    )
    miss = abs(ranked.params_[name] - truth.params_[name])
    return (
        miss < 1.96 * ranked.std_errors_[name],
        abs(ranked.tau_ - truth.tau_) < 1.96 * ranked.tau_std_error_,
        miss < 1.96 * fisher.std_errors_[name],
    )


def main(n_samples=1000, n=500):
    print('| Copula | Zeros | Method | First parameter | τ | With `std_error="fisher"` |')
    print("|---|---|---|---|---|---|")
    for family, rotation, dry, method in CASES:
        truth = member(family, rotation)
        shares = np.mean([covers(truth, dry, method, n, seed) for seed in range(n_samples)], axis=0)
        cells = (f"{family} {rotation}°", f"{dry:.0%}", method, *(f"{x:.1%}" for x in shares))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
