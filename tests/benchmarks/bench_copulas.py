"""Bivariate copulas against pyvinecopulib and rscopulas, through the public estimators.

Arguments name the parts to run; without any, all are run.

``families``
    Fits of 5,000 rows, and densities, distribution functions and draws of 100,000.
``selection``
    The choice among the ten candidates of De Luca and Rivieccio, on data from each of them.
``defaults``
    The default selector, also on frames, dry days and rounded values.
``sizes``
    Four families at 100 rows and at a million, the second peer, and Student's special cases.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import pyvinecopulib as pv

from skcopula import CopulaSelector, EmpiricalCDF, RotatedCopula
from skcopula.copulas.candidates import DEFAULT_FAMILIES
from skcopula.datasets import load_fort_collins
from skcopula.families import FAMILIES, t_distribution
from tests.benchmarks.copula_peers import peer_family, peer_fit, ranks, to_peer
from tests.benchmarks.timing import Report, cpu_time, side_by_side

EIGHT = ("gaussian", "student", "clayton", "gumbel", "frank", "joe", "bb1", "bb7")
OTHERS = ("bb6", "bb8", "tawn")
TEN = [
    (name, rotation)
    for name in ("gaussian", "student", "clayton", "gumbel", "bb1", "bb7")
    for rotation in FAMILIES[name].rotations(-1)
]
TAUS = (0.15, 0.4, 0.7)
OPERATIONS = ("Fit", "Density", "Distribution function", "Draws")


def truth(name, tau, rotation=0):
    """Return a member of a family whose Kendall's tau is roughly of this size."""
    family = FAMILIES[name]
    values = family.starts(tau)[0]
    params = {one.name: float(value) for one, value in zip(family.parameters, values, strict=True)}
    return RotatedCopula.from_params(
        name, rotation, **params | ({"nu": 4.5} if "nu" in params else {})
    )


def controls(names):
    return pv.FitControlsBicop(family_set=list(map(peer_family, names)), preselect_families=False)


def fresh_fit(estimator, U, widths=None):
    """Fit as if to new data: a repeated fit would find its t polynomials in a cache."""
    t_distribution._quantile_correction.cache_clear()
    t_distribution._tail_correction.cache_clear()
    return estimator.fit(U, widths=widths)


def calls(model, n_fit, n):
    """Return our call and pyvinecopulib's for each of the `OPERATIONS`."""
    name, bicop = model.family, to_peer(model)
    fitted, U = (ranks(model.sample(size, random_state=1)) for size in (n_fit, n))
    return [
        (lambda: fresh_fit(RotatedCopula(name, 0), fitted), lambda: peer_fit(fitted, name)),
        (lambda: model.score_samples(U), lambda: bicop.pdf(U)),
        (lambda: model.cdf(U), lambda: bicop.cdf(U)),
        (lambda: model.sample(n), lambda: bicop.sample(n)),
    ]


def ratio(ours, theirs):
    own, other = side_by_side(ours, theirs)
    return other / own


def span(ratios):
    low, high = (f"{x:.{2 if x < 1 else 1 if x < 10 else 0}f}" for x in (min(ratios), max(ratios)))
    return f"{low}×" if low == high else f"{low}–{high}×"


def print_table(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def families():
    print_table(f"Against pyvinecopulib, over tau = {TAUS}", "Family", *OPERATIONS)
    ratios = {}
    for name in (*EIGHT, *OTHERS):
        models = [truth(name, tau) for tau in TAUS]
        ratios[name] = [[ratio(*pair) for pair in calls(one, 5000, 100_000)] for one in models]
        print_row(name, *map(span, np.transpose(ratios[name])))
    logs = np.log([ratios[name] for name in EIGHT])
    print(f"\nGeometric mean of the first eight, by tau: {np.exp(logs.mean(axis=(0, 2))).round(2)}")


def selection():
    sizes, peer = (5000, 100), controls(dict(TEN))
    first = cpu_time(lambda: CopulaSelector(TEN).fit(truth("bb1", 0.4, 90).sample(100)), 0)
    print(f"\nThe first selection in a process builds its tables in {first * 1e3:.0f} ms.")
    print_table(f"Selection among ten, over tau = {TAUS}", "Data", *(f"{n:,} rows" for n in sizes))
    times = {n: [] for n in sizes}
    for seed, (name, rotation) in enumerate(TEN):
        ratios = {n: [] for n in sizes}
        for n in sizes:
            for tau in TAUS:
                model = truth(name, -tau if rotation == 0 else tau, rotation)
                U = ranks(model.sample(n, random_state=seed))
                own, other = side_by_side(
                    partial(fresh_fit, CopulaSelector(TEN), U), partial(pv.Bicop.from_data, U, peer)
                )
                ratios[n].append(other / own)
                times[n].append(own)
        print_row(f"{name} {rotation}", *map(span, ratios.values()))
    print_row("Our median time", *(f"{np.median(own) * 1e3:.1f} ms" for own in times.values()))


def defaults(n=5000):
    report, peer = Report(f"The default selector, n = {n:,}"), controls(DEFAULT_FAMILIES)

    def add(label, ours, theirs):
        own, other = side_by_side(ours, theirs)
        report.add(label, own, "pyvinecopulib", other)

    weak = RotatedCopula.from_params("bb1", 270, theta=0.3, delta=1.05).sample(n, random_state=0)
    strong = RotatedCopula.from_params("student", rho=-0.85, nu=5).sample(n, random_state=0)
    for label, U in {"Weak": ranks(weak), "Strong": ranks(strong)}.items():
        assert CopulaSelector().fit(U).aic(U) <= pv.Bicop.from_data(U, peer).aic() + 1e-6
        frame, widths = pd.DataFrame(U, columns=["a", "b"]), np.full(U.shape, 1 / (n + 1))
        for form, data, extra in (("array", U, None), ("frame with widths", frame, widths)):
            ours = partial(fresh_fit, CopulaSelector(), data, extra)
            add(f"{label}, {form}", ours, partial(pv.Bicop.from_data, U, peer))

    dry = np.column_stack([weak[:, 0], np.maximum(weak[:, 1] - 0.7, 0)])
    record = load_fort_collins()[["tmax", "prcp"]].dropna().to_numpy()[-n:]
    for label, X, types in (("70% zeros", dry, "cd"), ("Fort Collins as recorded", record, "dd")):
        lower, upper = EmpiricalCDF().fit(X).transform_interval(X)
        discrete = np.asfortranarray(np.column_stack([upper, lower]))
        ours = partial(fresh_fit, CopulaSelector(), (lower + upper) / 2, upper - lower)
        add(label, ours, partial(pv.Bicop.from_data, discrete, peer, var_types=list(types)))


def rscopulas_calls(model, n_fit, n):
    """Return rscopulas' fit, density and draws. Its fits of one parameter only invert tau."""
    import rscopulas as rs

    name, values = model.family.replace("student", "student_t"), list(model.params_.values())
    estimator = getattr(rs, name.title().replace("_", "") + "Copula")
    elliptical = ([[1, values[0]], [values[0], 1]], *values[1:])
    given = estimator.from_params(*(elliptical if "rho" in model.params_ else (2, *values)))
    fitted, U = (ranks(model.sample(size, random_state=1)) for size in (n_fit, n))
    pair = rs.PairCopula.from_spec(name, values)
    return [lambda: estimator.fit(fitted), lambda: pair.log_pdf(*U.T), lambda: given.sample(n)]


def sizes():
    names = ("gaussian", "clayton", "gumbel", "frank")
    print_table(f"Over {names}, at tau = 0.4", "Peer and rows", *OPERATIONS)
    for n in (100, 1_000_000):
        ratios = [[ratio(*pair) for pair in calls(truth(name, 0.4), n, n)] for name in names]
        print_row(f"pyvinecopulib, {n:,}", *map(span, np.transpose(ratios)))
    ratios = []
    for name in (*names, "student"):
        arguments = truth(name, 0.4), 5000, 100_000
        fit, density, _, draws = (ours for ours, _ in calls(*arguments))
        ratios.append(list(map(ratio, (fit, density, draws), rscopulas_calls(*arguments))))
    fit, density, draws = map(span, np.transpose(ratios))
    print_row("rscopulas, 5,000 or 100,000, with the Student", fit, density, "", draws)
    for nu in (2, 4, 5):  # the peer has formulas for the quantiles of 2 and 4 degrees
        pairs = calls(RotatedCopula.from_params("student", rho=0.6, nu=nu), 5000, 100_000)
        print_row(f"pyvinecopulib, Student with nu = {nu}", *(span([ratio(*p)]) for p in pairs))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (families, selection, defaults, sizes)}
    for name in sys.argv[1:] or parts:
        parts[name]()
