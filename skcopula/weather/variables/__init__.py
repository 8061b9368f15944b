"""Temperatures and other variables, given the rain, at any number of sites.

A variable becomes normal scores by the steps of `bounded` and `variable`, given the `drivers` that
the rain supplies. `memory` joins the scores across days, variables and sites, `slow` across years,
and `points` carries them to other places. Arrays have a row for each column or site.
"""
