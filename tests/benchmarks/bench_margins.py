"""Time the distributions and ParametricCDF against scipy.stats."""

import argparse
from functools import partial

import numpy as np

from skcopula import ParametricCDF
from skcopula.distributions import get_distribution
from tests.benchmarks.timing import cpu_time
from tests.distributions.peers import FITS, PARAMS, TWINS


def rivals(name, size):
    """Yield each operation's name with our call and SciPy's."""
    ours, params, rng = get_distribution(name), PARAMS[name][0], np.random.default_rng(0)
    twin, (family, fixed) = TWINS[name](*params), FITS[name]
    y, p = ours.sample(rng, size, *params), rng.random(size)
    for method, x in [("logpdf", y), ("cdf", y), ("ppf", p)]:
        yield method, partial(getattr(ours, method), x, *params), partial(getattr(twin, method), x)
    yield "sample", partial(ours.sample, rng, size, *params), partial(twin.rvs, size, rng)
    yield "fit", partial(ours.fit, y), partial(family.fit, y, **fixed)
    model = ParametricCDF(name)
    yield "ParametricCDF.fit", partial(model.fit, y[:, None]), partial(family.fit, y, **fixed)
    yield ".transform", partial(model.transform, y[:, None]), partial(twin.cdf, y)
    yield ".inverse_transform", partial(model.inverse_transform, p[:, None]), partial(twin.ppf, p)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[5000, 100_000])
    for size in parser.parse_args().sizes:
        header = ["Distribution", *(operation for operation, _, _ in rivals("normal", 10))]
        print(f"\nSciPy's time over ours, n = {size:,}\n\n| {' | '.join(header)} |")
        print("|---" * len(header) + "|")
        timed = partial(cpu_time, repeats=20, budget=0.15)
        for name in FITS:
            ratios = [
                f"{timed(theirs) / timed(ours):.1f}×" for _, ours, theirs in rivals(name, size)
            ]
            print(f"| {name} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main()
