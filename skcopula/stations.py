"""One estimator, fitted to each of many stations."""

import inspect
import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import clone, config_context, get_config
from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import Pipeline

from skcopula._interface.types import Data
from skcopula._record.cubes import Cube, is_xarray
from skcopula._record.stations import split_stations
from skcopula._record.table import as_frame
from skcopula._running.parallel import stream, with_progress
from skcopula._running.task_warnings import recorded_warnings
from skcopula.datasets import read_station
from skcopula.datasets.netcdf import opened, select

_REPORTED = ("family", "rotation", "tau", "loglik", "n_obs", "converged", "best_score")


class StationFits(NamedTuple):
    """What :func:`fit_stations` returns.

    Attributes
    ----------
    models : dict
        The fitted estimator of each station that did not fail.
    results : DataFrame
        A row for every station. ``error`` says why it failed and ``warnings`` what its fit
        warned of; each is an empty string if there is nothing to say.
    """

    models: dict[Hashable, Any]
    results: pd.DataFrame


def fit_stations(
    estimator: Any,
    data: Data,
    by: Hashable | list[Hashable] = "station",
    *,
    columns: Sequence[str] | None = None,
    y: str | list[str] | None = None,
    dates: Data = None,
    read_options: Mapping[str, Any] | None = None,
    describe: Callable[[Any, Data], Mapping[str, Any]] | None = None,
    n_jobs: int | None = None,
    verbose: bool = True,
) -> StationFits:
    """Fit a clone of an estimator to each station of a table or each cell of a grid.

    A station that fails is reported in the results, and the others are kept. Records are handed
    to the workers a few at a time, so memory grows only by the models. The work goes through
    joblib: inside ``joblib.parallel_config(backend="dask")`` it runs on a cluster.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn estimator, pipeline or search.
    data : DataFrame, mapping, ndarray, Dataset, DataArray or path-like
        One of:

        - a long table with a row for each station and date;
        - a mapping of each station to its record, to the path of its file (see
          :func:`~skcopula.datasets.read_station`), or to a function without arguments that
          returns its record. Files are read, and functions called, by the workers;
        - a grid of shape (time, ..., variable), whose cells are labelled by their positions;
        - xarray data or the path of a NetCDF file, whose sites or cells are labelled by their
          coordinates. It is loaded a block at a time, so it may be larger than memory, and read
          as by :func:`~skcopula.datasets.read_netcdf`.
    by : str or list of str, default="station"
        The columns or index levels that tell a long table's stations apart, such as
        ``["lat", "lon"]``.
    columns : list of str, optional
        The columns to fit, by default all. For a grid, the names of its variables.
    y : str or list of str, optional
        The columns to pass as ``y``, for an estimator that takes ``fit(X, y)``.
    dates : array-like, optional
        The dates along a grid's first axis.
    read_options : dict, optional
        Arguments for :func:`~skcopula.datasets.read_station`, with which each path of a mapping is
        read, such as ``{"units": "standard"}``.
    describe : callable, optional
        ``describe(model, X)`` returns a dict of further columns for the results.
    n_jobs : int, optional
        Number of workers, as in joblib. The results do not depend on it.
    verbose : bool, default=True
        Show a progress bar.

    Returns
    -------
    models : dict
        The fitted estimator of each station that did not fail.
    results : DataFrame
        A row for every station, with ``error`` and ``warnings`` (empty strings if none) and
        whichever of ``family``, ``rotation``, ``tau``, ``loglik``, ``n_obs``, ``converged`` and
        ``best_score`` the estimator, or its last step, has.

    Warns
    -----
    FitFailedWarning
        Once, if any station fails.
    """
    if isinstance(columns, str):
        columns = [columns]
    options = _checked_options(read_options, data)
    with ExitStack() as files:
        if is_xarray(data) or isinstance(data, str | os.PathLike):
            data, columns, y = _as_cube(files.enter_context(opened(data)), columns, y)
        labels, records = split_stations(data, by, columns, dates)
        if labels.empty:
            raise ValueError("data holds no stations.")
        job = _Job(clone(estimator), columns, y, options, describe, get_config())
        models, rows = _run(job, records, len(labels), n_jobs, verbose)
    results = _tabulate(rows, labels)
    _warn_of_failures(results["error"])
    fitted = zip(labels, models, strict=True)
    return StationFits({label: model for label, model in fitted if model is not None}, results)


def _checked_options(read_options: Mapping[str, Any] | None, data: Data) -> dict[str, Any]:
    options = dict(read_options or {})
    known = list(inspect.signature(read_station).parameters)[1:]
    if unknown := [name for name in options if name not in known]:
        raise ValueError(f"read_options has {unknown[0]!r}; read_station takes {', '.join(known)}.")
    records = data.values() if isinstance(data, Mapping) and not is_xarray(data) else []
    if options and not any(isinstance(record, str | os.PathLike) for record in records):
        raise ValueError("read_options is only for a mapping of stations to the paths of files.")
    return options


def _as_cube(data: Any, columns: Sequence[str] | None, y: Any) -> tuple[Cube, Any, Any]:
    """Keep the wanted variables of xarray data, and give `columns` and `y` as our names."""
    cube = Cube(data)
    responses = [] if y is None else y if isinstance(y, list) else [y]
    cube = select(cube, list(dict.fromkeys([*(columns or cube.variables), *responses])))

    def ours(name: str) -> Any:
        return cube.ours[name][0] if name in cube.ours else name

    y = list(map(ours, y)) if isinstance(y, list) else ours(y)
    return cube, columns and list(map(ours, columns)), y


def _run(
    job: "_Job", records: Iterator[Any], n_stations: int, n_jobs: int | None, verbose: bool
) -> Any:
    """Return the models and the rows of results."""
    # Batches save messages. Each is at most a fiftieth of a worker's share, so none waits long.
    batch_size = min(1 + n_stations // (50 * effective_n_jobs(n_jobs)), 8)
    # scikit-learn's Parallel would reset the warning filters that other threads are using.
    calls = (delayed(job.run)(record) for record in records)
    outcomes = stream(Parallel, calls, n_jobs, batch_size)
    return zip(*with_progress(outcomes, verbose, n_stations), strict=True)


@dataclass(frozen=True)
class _Job:
    """What a worker does with one station's record."""

    estimator: Any
    columns: Sequence[str] | None
    y: str | list[str] | None
    read_options: dict[str, Any]
    describe: Callable[[Any, Data], Mapping[str, Any]] | None
    config: dict[str, Any]

    def run(self, record: Any) -> tuple[Any, dict[str, Any]]:
        with config_context(**self.config), recorded_warnings() as caught:
            try:
                model, row = self._fit(record)
                error = ""
            except Exception as failure:
                model, row, error = None, {}, f"{type(failure).__name__}: {failure}"
        return model, {**row, "error": error, "warnings": "\n".join(caught)}

    def _fit(self, record: Any) -> tuple[Any, dict[str, Any]]:
        X, *y = self._arguments(record)
        model = clone(self.estimator).fit(X, *y)
        return model, {**_attributes(model), **(self.describe(model, X) if self.describe else {})}

    def _arguments(self, record: Any) -> tuple[Data, ...]:
        if isinstance(record, str | os.PathLike):
            record = read_station(record, **self.read_options)
        elif callable(record):
            record = record()
        if hasattr(record, "columns") or is_xarray(record):
            record = as_frame(record)
        X = record if self.columns is None else record[list(self.columns)]
        if self.y is None:
            return (X,)
        return X.drop(columns=self.y, errors="ignore"), record[self.y]


def _attributes(model: Any) -> dict[str, Any]:
    """Collect the headline figures of a model, looking inside searches and pipelines."""
    if isinstance(model, Pipeline):
        return _attributes(model[-1])
    inner = _attributes(model.best_estimator_) if hasattr(model, "best_estimator_") else {}
    values = {name: getattr(model, f"{name}_", None) for name in _REPORTED}
    return inner | {name: value for name, value in values.items() if np.isscalar(value)}


def _tabulate(rows: Sequence[dict[str, Any]], labels: pd.Index) -> pd.DataFrame:
    results = pd.DataFrame(rows, index=labels)
    # A failed station leaves gaps, which would turn these into floats and objects.
    nullable = {"rotation": "Int64", "converged": "boolean"}
    results = results.astype({name: kind for name, kind in nullable.items() if name in results})
    return results[[*results.columns.drop(["error", "warnings"]), "error", "warnings"]]


def _warn_of_failures(errors: pd.Series) -> None:
    failed = errors[errors != ""]
    if len(failed):
        warnings.warn(
            f"{len(failed)} of {len(errors)} stations failed; results['error'] says why. "
            f"The first is {failed.index[0]}, with {failed.iloc[0]}",
            FitFailedWarning,
            stacklevel=3,
        )
