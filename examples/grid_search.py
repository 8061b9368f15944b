"""
Search, save, reload, sample
============================

A joint model is a scikit-learn estimator, so ``GridSearchCV`` can choose its copula by the
likelihood of years that it has not seen, and joblib can save it::

    python examples/grid_search.py [FILE]
"""

import joblib
import matplotlib.pyplot as plt
import pandas as pd
from _common import exit_on_bad_data, load_record, make_parser, save
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from skcopula import ARMAFilter, CopulaPipeline, EmpiricalCDF, RotatedCopula, SeasonalScaler
from skcopula.plotting import plot_record


def main():
    """Choose a copula, save the model, and simulate two years from the saved file."""
    args = make_parser(__doc__).parse_args()
    # A fold could otherwise fall wholly in years when one instrument was not read.
    X = load_record(args, ["tmax", "prcp"]).dropna()
    if args.file is None:
        X = X.loc["1985":"1999"]

    pipeline = CopulaPipeline(
        [
            ("seasons", SeasonalScaler()),
            ("filter", ARMAFilter(order=(2, 1))),
            ("margins", EmpiricalCDF()),
            ("copula", RotatedCopula()),
        ]
    )
    search = GridSearchCV(pipeline, candidates(X), cv=TimeSeriesSplit(4), error_score="raise")
    with exit_on_bad_data():
        search.fit(X)
    gains = gains_over_independence(search)
    print("Held-out log-likelihood gained over independence, per 1,000 rows")
    print(gains.round(1).to_string(), end="\n\n")
    print(search.best_estimator_["copula"].summary())

    args.out.mkdir(parents=True, exist_ok=True)
    path = args.out / "station.joblib"
    joblib.dump(search.best_estimator_, path)
    # Loading runs whatever code the file holds: open only files that you trust.
    model = joblib.load(path)
    simulated = model.sample(730, random_state=0)
    same = simulated.equals(search.best_estimator_.sample(730, random_state=0))
    print(f"\nSaved {path} and loaded it again. Its draws are the same: {same}.\n")
    print(pd.concat({"record": X.describe(), "simulated": simulated.describe()}, axis=1).round(1))

    save(draw(gains, simulated), args, "grid_search")


def candidates(X):
    """List the families, those that have a sign in the rotations that match the record's."""
    tmax_change = X["tmax"].diff()
    rotations = [90, 270] if tmax_change.corr(X["prcp"], method="spearman") < 0 else [0, 180]
    return [
        {"copula__family": ["independence", "gaussian", "frank"], "copula__rotation": [0]},
        {"copula__family": ["clayton", "gumbel", "joe"], "copula__rotation": rotations},
    ]


def gains_over_independence(search):
    """Compare the candidates' scores with the first one's, which is independence."""
    results = search.cv_results_
    names = [
        f"{params['copula__family']} {params['copula__rotation']}°".removesuffix(" 0°")
        for params in results["params"]
    ]
    scores = pd.Series(results["mean_test_score"], names)
    return 1000 * (scores - scores["independence"]).sort_values(ascending=False)


def draw(gains, simulated):
    """Draw the candidates' gains beside the simulation."""
    figure, axes = plt.subplot_mosaic(
        [["gains", "tmax"], ["gains", "prcp"]],
        figsize=(12, 5),
        width_ratios=[1, 2],
        layout="constrained",
    )
    axes["gains"].barh(gains.index[::-1], gains.to_numpy()[::-1])
    axes["gains"].set(title="The search", xlabel="Log-likelihood gained per 1,000 unseen rows")
    plot_record(simulated["tmax"], ax=axes["tmax"]).set(
        title="A simulation from the saved model", xlabel="", ylabel="tmax (°C)"
    )
    plot_record(simulated["prcp"], ax=axes["prcp"]).set(ylabel="prcp (mm)")
    return figure


if __name__ == "__main__":
    main()
