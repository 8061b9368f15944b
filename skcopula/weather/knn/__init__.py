"""Weather resampled from recorded days."""
