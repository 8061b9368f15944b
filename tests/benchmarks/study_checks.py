"""Do the checks catch the textbook model at Fort Collins, and spare a model that is right?"""

from sklearn.base import clone

from skcopula.datasets import load_fort_collins
from skcopula.weather import GLMRainfall, check_simulation


def main(n_records=100, n_years=30):
    rain = load_fort_collins()["prcp"]
    models = {"textbook": GLMRainfall.textbook().fit(rain), "default": GLMRainfall().fit(rain)}
    for name, model in models.items():
        result = check_simulation(model, rain, random_state=0)
        row = result.table.set_index("check").loc["variance between years"]
        print(
            f"{name}: sd of annual totals {row.simulated:.1f} against {row.observed:.1f}, "
            f"adjusted p {row.adjusted_pvalue:.3f}; fails {result.failures}",
            flush=True,
        )
    model, failed = models["default"], {"the true model": 0, "a refit": 0}
    for seed in range(n_records):
        record = model.sample(n_years, random_state=n_records + seed)
        for name, generator in zip(failed, (model, clone(model)), strict=True):
            result = check_simulation(generator, record, n_simulations=100, random_state=seed)
            failed[name] += not result.passed
    print(f"Of {n_records} records drawn from the default model, some check fails for: {failed}")


if __name__ == "__main__":
    main()
