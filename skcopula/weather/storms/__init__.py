"""Rain as a process of storms and cells."""
