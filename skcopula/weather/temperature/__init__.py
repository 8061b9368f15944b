"""Temperatures simulated together with rain."""
