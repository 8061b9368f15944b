"""What a second worker gains on long work. This measures wall time, so it needs two idle cores."""

import time
import warnings

from sklearn.model_selection import GridSearchCV

from skcopula import ARMAFilter, EmpiricalCDF, RotatedCopula, SeasonalScaler, make_copula_pipeline
from skcopula.datasets import load_fort_collins
from skcopula.families import FAMILIES
from skcopula.insurance import IndexContract, Phase, price
from skcopula.stats import gof_test


def wall_time(work, n_jobs):
    times = []
    for _ in range(2):  # the first run also starts the workers
        start = time.perf_counter()
        work(n_jobs)
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    warnings.simplefilter("ignore")
    record = load_fort_collins()
    X, rain = record.loc["1985":, ["tmax", "prcp"]], record.loc["1960":, "prcp"]
    model = make_copula_pipeline(SeasonalScaler(), ARMAFilter(), EmpiricalCDF(), RotatedCopula())
    lower, upper = model.fit(X)[:-1].transform_interval(X)
    U, widths = (lower + upper) / 2, upper - lower
    contract = IndexContract([Phase(3, 30, 10, 100)] * 3, ("04-01", "06-30"), 10)
    grid = {"rotatedcopula__family": list(FAMILIES)}
    jobs = {
        "Grid search of a pipeline, 17 families × 5 folds": lambda n: GridSearchCV(
            model, grid, n_jobs=n
        ).fit(X),
        "`gof_test`, n = 5,478": lambda n: gof_test(
            RotatedCopula("clayton"), U, widths=widths, n_jobs=n
        ),
        "`simulate_extremes`, 100,000 years": lambda n: model.simulate_extremes(
            n_paths=100_000, n_jobs=n
        ),
        "`price`, 40 years, 100 refits": lambda n: price(contract, rain, n_jobs=n),
    }
    print("| Operation | One worker | Two | Gain |\n|---|---|---|---|")
    for name, work in jobs.items():
        one, two = wall_time(work, 1), wall_time(work, 2)
        print(f"| {name} | {one:.1f} s | {two:.1f} s | {one / two:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
