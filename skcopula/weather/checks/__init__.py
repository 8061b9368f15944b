"""Checks of simulated weather against a record."""
