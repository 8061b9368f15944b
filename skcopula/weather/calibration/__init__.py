"""Calibration: sizing a few terms of a fitted model from simulations of the record's own days.

`pilot.Pilot` runs all those simulations. These statistics are then matched by construction, so
agreement with the record of the fit is no evidence for the model:

================  ======================================================  ========================
Generator         Statistic                                               Sized by
================  ======================================================  ========================
GLMRainfall       Mean rain; each month's, within two standard errors     `amounts`
GLMRainfall       Variance of annual totals, if it was too low, and the   `amounts`
                  sites' correlation between years
GLMRainfall       Mean wettest day of a year, within one standard error   `amounts`
                  below and two above
GLMRainfall       Correlations between sites, of wet days and of amounts  `glm.matching`
GLMRainfall       How often one is dry amid heavy rain around it          `glm.matching`
HMMRainfall       The first two rows, with months within one standard     `amounts`
                  error
HMMRainfall       Correlations between sites, of wet days and of amounts  `hmm.simulation`
WeatherGenerator  Its rain's rows. Of each other column: monthly means    `temperatures`
                  and variances, the contrast of wet with dry days, and
                  the variance of annual means, if it was too low, and
                  their correlations
KNNWeather        Mean rain and wet days at each site                     `knn.balance`
KNNWeather        Variance of annual means, if it was too low             `knn.swings`
================  ======================================================  ========================

The storm models need none of this: they are fitted to each month's moments in closed form.
"""
