"""Daily rain driven by hidden weather states."""
