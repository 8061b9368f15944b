"""Benchmarks and long studies. Run one as ``python -m tests.benchmarks.bench_selection``."""

import os

for variable in ("OMP", "OPENBLAS", "MKL", "RAYON"):
    os.environ.setdefault(f"{variable}_NUM_THREADS", "1")
