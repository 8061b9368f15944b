"""Time a bootstrapped return level against pyextremes, and the intervals that have no peer."""

import warnings
from functools import partial

from pyextremes import EVA

from skcopula import (
    ARMAFilter,
    CopulaSelector,
    EmpiricalCDF,
    ParametricCDF,
    RotatedCopula,
    SeasonalScaler,
    make_copula_pipeline,
)
from skcopula.datasets import load_fort_collins
from tests.benchmarks.study_intervals import fitted
from tests.benchmarks.timing import Report, cpu_time
from tests.pipeline.models import readme_chain

N_REFITS = 200


def our_level(maxima):
    model = make_copula_pipeline(ParametricCDF("gev")).fit(maxima.to_frame())
    return model.simulate_extremes(n_refits=N_REFITS, random_state=0).return_levels(100)


def their_level(maxima):
    model = EVA.from_extremes(maxima, block_size="365.2425D")
    model.fit_model(distribution="genextreme")
    # It adds up to 50 refits in this process, where their CPU time is counted.
    for n_samples in range(50, N_REFITS + 1, 50):
        level = model.get_return_value(100, alpha=0.95, n_samples=n_samples)
    return level


def intervals(record):
    """Yield some questions, each of which makes its default number of refits when it is printed."""
    summers = record[record.index.month.isin([6, 7, 8])]
    summers = summers.resample("YS").agg({"tmax": "mean", "prcp": "sum"})
    for steps in [
        (EmpiricalCDF(tails="gpd"), RotatedCopula("frank")),
        (ParametricCDF("gev"), RotatedCopula("gumbel")),
        (ParametricCDF(), CopulaSelector()),
    ]:
        model = make_copula_pipeline(*steps).fit(summers)
        yield (
            f"100 summers, {steps}",
            partial(model.probability, {"tmax": 29}, {"prcp": 70}, random_state=0),
        )
    model = readme_chain().fit(record.loc["1985":, ["tmax", "prcp"]])
    yield "The README's", partial(model.probability, {"tmax": 35}, {"prcp": 0}, random_state=0)
    steps = SeasonalScaler(), ARMAFilter(), EmpiricalCDF(tails="gpd")
    daily = make_copula_pipeline(*steps).fit(record["tmin"])
    simulate = partial(daily.simulate_extremes, n_paths=2000, random_state=0)
    yield "Return levels of a century of days", lambda: simulate().return_levels(100, kind="min")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    maxima = load_fort_collins()["prcp"].resample("YS").max()
    print(our_level(maxima), their_level(maxima), sep="\n")
    report = Report(f"The 100-year level from {N_REFITS} refits")
    for years in (30, 100):
        ours = cpu_time(lambda years=years: our_level(maxima[-years:]))
        theirs = cpu_time(lambda years=years: their_level(maxima[-years:]))
        report.add(f"{years} annual maxima", ours, "pyextremes", theirs)
    model = fitted(50, 0)
    X = model.sample(50, random_state=0)
    ratio = cpu_time(lambda: model.design_event(100, ["a", "b"])) / cpu_time(lambda: model.fit(X))
    print(f"\nA design event with its interval takes as long as {ratio:.0f} fits.")
    for name, question in intervals(load_fort_collins()):
        print(f"{name}: {cpu_time(lambda ask=question: str(ask()), repeats=0):.1f} s", flush=True)
