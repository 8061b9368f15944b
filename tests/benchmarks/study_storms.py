"""BartlettLewis on hourly rain at Elmdon: the record, the closed forms and a long simulation."""

import pandas as pd

from skcopula.weather import BartlettLewis
from tests.benchmarks.timing import SHARED
from tests.helpers import read_dated
from tests.weather.moments import HOURS, measured_moments


def main():
    rain = read_dated(SHARED / "data" / "other" / "elmdon_hourly.csv").iloc[:, 0]
    model = BartlettLewis().fit(rain)
    from_days = BartlettLewis().fit(rain.resample("D").sum())
    tables = {
        "record": measured_moments(rain),
        "closed form": model.moments(HOURS),
        "1,000 simulated years": measured_moments(model.sample(1000, random_state=0)),
        "fitted to daily totals": from_days.moments(HOURS),
    }
    means = pd.concat(tables, names=["source"]).groupby(["hours", "source"], sort=False).mean()
    print(means.sort_index(level=0, sort_remaining=False).round(3))


if __name__ == "__main__":
    main()
