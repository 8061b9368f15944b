"""Paths that go on from the weather to date, and that follow a seasonal forecast."""
