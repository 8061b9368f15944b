"""Imposed changes of climate around any generator, and grids of them."""
