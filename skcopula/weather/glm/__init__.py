"""Daily rain from generalised linear models."""
