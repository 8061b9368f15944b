"""Small files with made-up values, written to each publisher's description of its format."""

import pandas as pd
from numpy.testing import assert_allclose


def check(record, start, step="D", **columns):
    assert list(record) == list(columns)
    assert list(record.index) == list(pd.date_range(start, periods=len(record), freq=step))
    for name, values in columns.items():
        assert_allclose(record[name], values, atol=1e-12)


def dly(element, days, month="200102", station="USC00000001"):
    """A line of GHCN-Daily from (value, flags) pairs or plain values."""
    slots = [day if isinstance(day, tuple) else (day, "  7") for day in days]
    slots += [(-9999, "   ")] * (31 - len(slots))
    return f"{station}{month}{element}" + "".join(f"{v:5d}{flags}" for v, flags in slots) + "\n"


GHCN = (
    dly("TMAX", [123, -45, (555, " X7"), 10])
    + dly("TMIN", [-5, -150, -9999, (0, "L 7")])
    + dly("PRCP", [25, (0, "T 7"), (0, "P 7"), (999, " O7"), 1003])
    + dly("SNOW", [30])
    + dly("WT01", [1])
    + dly("TAVG", [(59, "H S")])
)

GHCN_CSV = """\
USC00000001,20010201,TMAX,100,,,7,0700
USC00000001,20010201,PRCP,25,,,7,0700
USC00000001,20010202,PRCP,0,T,,7,0700
USC00000001,20010202,TMAX,555,,X,7,
USC00000001,20010203,PRCP,0,,,7,0700
USC00000001,20010204,MDPR,300,,,7,0700
USC00000001,20010204,DAPR,2,,,7,0700
USC00000001,20010205,TMAX,-15,,,7,0700
USC00000001,20010205,WT01,1,,,7,
"""

CDO_CURRENT = """\
"STATION","NAME","DATE","PRCP","PRCP_ATTRIBUTES","SNOW","TMAX","TMAX_ATTRIBUTES"
"USC00000001","MILL CREEK, CO US","2001-02-01","0.50",",,7,0700","0.0","50",",,7"
"USC00000001","MILL CREEK, CO US","2001-02-02","0.00","T,,7,0700",,"-4",",,7"
"USC00000001","MILL CREEK, CO US","2001-02-04","9.00",",G,7,0700",,,
"USC00000001","MILL CREEK, CO US","2001-02-05","0.00","P,,7,",,"99",",I,7"
"""

CDO_OLD = """\
STATION,STATION_NAME,ELEVATION,DATE,PRCP,Measurement Flag,Quality Flag,Source Flag,\
TMIN,Measurement Flag,Quality Flag,Source Flag
GHCND:USC00000001,MILL CREEK CO US,unknown,20010201,41, , ,0,-33, , ,0
GHCND:USC00000001,MILL CREEK CO US,unknown,20010202,0,T, ,0,12, ,S,0
GHCND:USC00000001,MILL CREEK CO US,unknown,20010203,-9999, , , ,-9999, , ,
GHCND:USC00000001,MILL CREEK CO US,unknown,20010204,800, ,O,0,5, , ,0
GHCND:USC00000001,MILL CREEK CO US,unknown,20010205,9999, , , ,9999, , ,
"""

MET_OFFICE = """\
Millbeck
Location: 300000E 500000N, Lat 54.000 Lon -3.000, 100 metres amsl
1950 to 1960 at another site
Estimated data is marked with a * after the value.
   yyyy  mm   tmax    tmin      af    rain     sun
              degC    degC    days      mm   hours
   2000  11    8.1     2.0       3   101.5    40.0$
   2000  12    ---    -0.5*     12*   88.0*   31.2#
   2001   1    5.0    -1.0      15     ---     --- ||
   2001   3    9.9     1.1     ---    60.2Change to the new site
   2001   4   12.0*    4.0 *     0    45.0   Provisional
Site closed
"""

ECAD = """\
EUROPEAN CLIMATE ASSESSMENT & DATASET (ECA&D)

01-06 STAID: Station identifier
24-28 TN   : Minimum temperature in 0.1 °C

STAID, SOUID,    DATE,   TN, Q_TN
    7,   101,20010201,  -34,    0
    7,   101,20010202,  250,    1
    7,   102,20010203,-9999,    9
    7,   102,20010204,    6,    0
"""

DWD = """\
STATIONS_ID;MESS_DATUM;QN_3;  FX;QN_4; RSK;RSKF; TMK; TXK; TNK;eor
         44;20010201;-999;-999;   10;   2.5;   6;   1.0;   3.5;  -1.5;eor
         44;20010202;-999;-999;    1;  -999;-999;   0.0;  -999;  -2.0;eor
         44;20010204;   3; 9.1;    3;   0.0;   7;   2.0;   4.0;   0.1;eor
"""

BOM = """\
Product code,Bureau of Meteorology station number,Year,Month,Day,Rainfall amount (millimetres),\
Period over which rainfall was measured (days),Quality
IDCJAC0009,001234,2001,02,01,4.2,1,Y
IDCJAC0009,001234,2001,02,02,0.0,,Y
IDCJAC0009,001234,2001,02,03,0.0,,Y
IDCJAC0009,001234,2001,02,04,,,
IDCJAC0009,001234,2001,02,05,60.0,3,Y
IDCJAC0009,001234,2001,02,06,1.2,1,N
"""

POWER = """\
-BEGIN HEADER-
NASA/POWER Source Native Resolution Daily Data
Dates (month/day/year): 02/28/2000 through 03/01/2000
Parameter(s):
T2M             MERRA-2 Temperature at 2 Meters (C)
T2M_MAX         MERRA-2 Temperature at 2 Meters Maximum (C)
PRECTOTCORR     MERRA-2 Precipitation Corrected (mm/day)
-END HEADER-
YEAR,DOY,T2M,T2M_MAX,PRECTOTCORR
2000,59,10.0,14.0,0.25
2000,60,11.0,-999.0,1.0
2000,61,12.0,23.0,-999
"""

ALL = {
    "ghcn": GHCN,
    "ghcn_csv": GHCN_CSV,
    "cdo_current": CDO_CURRENT,
    "cdo_old": CDO_OLD,
    "met_office": MET_OFFICE,
    "ecad": ECAD,
    "dwd": DWD,
    "bom": BOM,
    "power": POWER,
}
