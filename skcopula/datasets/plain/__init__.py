"""A plain table of dates and values, as people and spreadsheets save one.

`layout` finds the table in its text, `headings` says what the columns are, `dates` and `numbers`
read the cells, `weather` gives rain and temperature their units, and `reader` joins them.
"""
