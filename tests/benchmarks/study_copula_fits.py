"""Is any fit below the likelihood at pyvinecopulib's estimate?

Both estimates are scored by our density, which the reference values confirm to 1e-8. Arguments:
the number of repeats, and perhaps some families.
"""

import itertools
import sys
import warnings

import numpy as np
from scipy import optimize

from skcopula import RotatedCopula
from skcopula.families import FAMILIES as OURS
from skcopula.families import ROTATIONS, Copula
from tests.benchmarks.copula_peers import FAMILIES, from_peer, peer_fit, ranks

TAUS, SIZES = (0.05, 0.2, 0.5, 0.7, 0.9), (50, 200, 1000, 5000)


def member(family, rotation, tau, rng):
    """Return a copula with the given tau, and with random values of its other parameters."""
    others = {
        "student": lambda: (rng.uniform(2.5, 20),),
        "bb1": lambda: ((1 - tau) ** -rng.uniform(0.1, 0.9),),
        "bb6": lambda: ((1 - tau) ** -rng.uniform(0.1, 0.9),),
        "bb7": lambda: (rng.uniform(0.1, 0.9) * 2 * tau / (1 - tau),),
        "bb8": lambda: (rng.uniform(0.4, 1),),
        "tawn": lambda: tuple(rng.uniform(0.2 + 1.6 * tau / (1 + tau), 1, 2)),
    }.get(family, tuple)()
    found = OURS[family]
    first = optimize.brentq(
        lambda x: Copula(found, 0, (x, *others)).tau() - tau, *found.parameters[0].limits
    )
    return Copula(found, rotation, (first, *others))


def shortfalls(family, repeats, rng):
    rotations = (0,) if OURS[family].symmetric else ROTATIONS
    for tau, n, rotation, _ in itertools.product(TAUS, SIZES, rotations, range(repeats)):
        truth = member(family, rotation, tau, rng)
        U = ranks(truth.sample(n, rng))
        values = from_peer(peer_fit(U, family, rotation), family)
        valid = [
            max(value, p.limits[0])
            for p, value in zip(truth.family.parameters, values, strict=True)
        ]
        theirs = truth.with_params(*valid).logpdf(*U.T).sum()
        ours = RotatedCopula(family, rotation).fit(U)
        if theirs - ours.loglik_ > 0.001:
            print(f"tau {tau}, n {n}: {ours.params_} {ours.loglik_:.3f} < {valid} {theirs:.3f}")
        yield theirs - ours.loglik_, ours.converged_


def main(repeats="1", *families):
    warnings.simplefilter("ignore")
    print("| Family | Fits | Below by 0.001 | Worst shortfall | Above by 0.001 | On a limit |")
    print("|---|---|---|---|---|---|")
    for family in families or FAMILIES:
        gaps, converged = np.transpose(
            list(shortfalls(family, int(repeats), np.random.default_rng(0)))
        )
        cells = (
            family,
            len(gaps),
            sum(gaps > 1e-3),
            f"{gaps.max():.1e}",
            sum(gaps < -1e-3),
            sum(converged == 0),
        )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
