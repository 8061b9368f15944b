"""
Dependence through the year
===========================

Kendall's τ between a day's rain and its highest temperature, as a smooth function of the time of
year. Rain is zero-inflated gamma and temperature is skew-normal; every parameter of both follows
the seasons, and so does the Gaussian copula that joins them.
"""

import matplotlib.pyplot as plt
import pandas as pd
from _common import exit_on_bad_data, load_record, make_parser, save

from skcopula import CopulaGAM, DistributionalGAM, Seasonal
from skcopula.plotting import plot_residual_qq, plot_smooths, plot_tau


@exit_on_bad_data()
def main() -> None:
    """Fit the model, print it and save its figures."""
    args = make_parser(__doc__).parse_args()
    record = load_record(args, columns=["prcp", "tmax"])
    dates = record[[]]

    seasonal = [Seasonal()]
    rain = DistributionalGAM(
        "zero_inflated_gamma", {"mu": seasonal, "sigma": seasonal, "p_zero": seasonal}
    )
    temperature = DistributionalGAM(
        "skew_normal", {"mu": seasonal, "sigma": seasonal, "skewness": seasonal}
    )
    model = CopulaGAM(rain, temperature, terms=seasonal).fit(dates, record)
    constant = CopulaGAM(rain, temperature).fit(dates, record)
    print(model.summary())
    print(f"\nAIC with constant dependence: {constant.aic_:.1f}, against {model.aic_:.1f}.\n")

    year = pd.DataFrame(index=pd.date_range("2001-01-01", "2001-12-31"))
    print(model.predict_tau(year).groupby(year.index.month.rename("month")).mean().round(3))

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    plot_tau(model, year, ax=left).set_title("Rain and highest temperature, with 95% band")
    plot_residual_qq(model, dates, record, random_state=0, ax=right).set_title("Fit of the margins")
    save(figure, args, "seasonal_dependence")
    save(plot_smooths(model), args, "seasonal_terms")


if __name__ == "__main__":
    main()
