"""A century of days in several forms, against pandas.read_csv on the same file.

pandas is timed twice: as it is, and told the file's dialect and the format of its dates.
"""

import gzip
import tempfile
import time
import zipfile
from pathlib import Path

import pandas as pd

from skcopula.datasets import load_fort_collins, read_station


def cpu_ms(call):
    times = []
    for _ in range(5):
        start = time.process_time()
        call()
        times.append(1000 * (time.process_time() - start))
    return min(times)


def files(folder):
    """Yield a name, a path, pandas' dialect, its arguments for the dates, and our own."""
    record = load_fort_collins().round(1)
    record.to_csv(path := folder / "a.csv")
    yield "ISO dates", path, {}, {"parse_dates": [0]}, {}
    record.to_csv(path := folder / "a.csv.gz")
    yield "gzip", path, {}, {"parse_dates": [0]}, {}
    record.mask(record.index.to_series().dt.day == 5, axis=0).to_csv(path := folder / "a.csv")
    yield "with gaps", path, {}, {"parse_dates": [0]}, {}
    for name, form, dialect in (
        ("semicolons, 31.12.1999", "%d.%m.%Y", {"sep": ";", "decimal": ","}),
        ("12/31/1999", "%m/%d/%Y", {}),
        ("31-Dec-1999", "%d-%b-%Y", {}),
        ("with a time of day", "%Y-%m-%d 09:00:00", {}),
    ):
        record.to_csv(path, date_format=form, **dialect)
        yield name, path, dialect, {"parse_dates": [0], "date_format": form}, {}
    parts = {part: getattr(record.index, part) for part in ("year", "month", "day")}
    pd.DataFrame(parts, record.index).join(record).to_csv(path, index=False)
    yield "year, month, day", path, {}, {}, {}
    tenths = (10 * record).round().astype(int).rename(columns=str.upper)
    rows = tenths.stack().reset_index().assign(m="", q="", s=7, time="")
    rows.insert(0, "id", "USC00000001")
    rows.to_csv(path, index=False, header=False, date_format="%Y%m%d")
    yield "GHCN by_station", path, {"header": None}, {"parse_dates": [1]}, {}
    cdo = record.rename(columns=str.upper).rename_axis("DATE").reset_index()
    cdo.insert(0, "NAME", "FORT COLLINS, CO US")
    cdo.insert(0, "STATION", "USC00000001")
    cdo.to_csv(path, index=False, quoting=1)
    yield "Climate Data Online", path, {}, {"parse_dates": [2]}, {"units": "metric"}
    dwd = record.set_axis(["RSK", "TXK", "TNK"], axis=1).rename_axis("MESS_DATUM").reset_index()
    dwd.insert(0, "STATIONS_ID", 44)
    dwd.assign(QN_4=10, eor="eor").to_csv(path, sep=";", index=False, date_format="%Y%m%d")
    yield "DWD", path, {"sep": ";"}, {"parse_dates": [1]}, {}


def main():
    folder = Path(tempfile.mkdtemp())
    print(f"{'CPU ms':25}{'ours':>7}{'pandas':>8}{'with dates':>12}")
    for name, path, dialect, dates, options in files(folder):
        ours = cpu_ms(lambda: read_station(path, **options))  # noqa: B023
        bare = cpu_ms(lambda: pd.read_csv(path, **dialect))  # noqa: B023
        dated = cpu_ms(lambda: pd.read_csv(path, **dialect, **dates))  # noqa: B023
        print(
            f"{name:25}{ours:7.1f}{bare:8.1f}{dated:12.1f}{ours / bare:6.1f}×{ours / dated:5.1f}×"
        )

    (folder / "big.gz").write_bytes(gzip.compress(bytes(10**7)) * 500)
    with zipfile.ZipFile(folder / "big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.csv", bytes(210 * 10**6))
    for name in ("big.gz", "big.zip"):
        start = time.process_time()
        try:
            read_station(folder / name)
        except ValueError as error:
            print(f"{name} is refused in {1000 * (time.process_time() - start):.0f} ms: {error}")


if __name__ == "__main__":
    main()
