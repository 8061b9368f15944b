"""Error of Kendall's tau and coverage of its 95% band, over repeated simulations."""

import numpy as np
import pandas as pd

from tests.gam.simulation import gamma_model, gamma_pair, wave

SHAPES = {"wave": wave, "constant": lambda x: 0 * x + 0.3}


def main(n_repeats=100):
    grid = pd.DataFrame({"x": np.linspace(0.005, 0.995, 100)})
    print("| True τ | Rows | RMSE | Coverage | Range of τ, median | 90th percentile |")
    print("|---|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        truth = shape(grid["x"])
        for n_rows in (100, 500, 5000):
            results = []
            for seed in range(n_repeats):
                fit = gamma_model().fit(*gamma_pair(n_rows, seed, shape)).predict_tau(grid)
                error = np.sqrt(np.mean((fit["tau"] - truth) ** 2))
                covered = truth.between(fit["lower"], fit["upper"]).mean()
                results.append((error, covered, np.ptp(fit["tau"])))
            errors, covered, ranges = np.transpose(results)
            print(
                f"| {name} | {n_rows:,} | {errors.mean():.3f} | {covered.mean():.1%} | "
                f"{np.median(ranges):.3f} | {np.quantile(ranges, 0.9):.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
