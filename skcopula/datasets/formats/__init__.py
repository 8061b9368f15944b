"""A module for each format of station file.

Each gives its ``NAME``, ``recognises(lines)`` and ``read(lines, options)``. The last
returns the file's rows as a frame in mm and °C, indexed by daily or monthly periods.
"""

from skcopula.datasets.formats import bom, cdo, dwd, ecad, ghcn, ghcn_csv, met_office, power

FORMATS = (ghcn, ghcn_csv, cdo, met_office, ecad, dwd, bom, power)
