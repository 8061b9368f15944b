"""The bundled record, and readers and writers for files of weather."""

from skcopula.datasets.bundled import load_fort_collins
from skcopula.datasets.crop_models import write_apsim, write_dssat
from skcopula.datasets.netcdf import read_netcdf, to_xarray
from skcopula.datasets.options import UnknownFormatError
from skcopula.datasets.station_file import read_station

__all__ = [
    "UnknownFormatError",
    "load_fort_collins",
    "read_netcdf",
    "read_station",
    "to_xarray",
    "write_apsim",
    "write_dssat",
]
