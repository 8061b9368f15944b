"""Timing shared by the benchmarks: CPU time, one thread, rivals side by side in one run."""

import os
import subprocess
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

SHARED = Path(os.environ.get("SKCOPULA_SHARED", "../shared"))


def cpu_time(function, repeats=5, budget=2.0):
    """Return the least CPU seconds of some calls; a call slower than `budget` is not repeated."""
    times = []
    with threadpool_limits(1):
        while len(times) <= repeats and sum(times) < budget:
            start = time.process_time()
            function()
            times.append(time.process_time() - start)
    return min(times)


def side_by_side(*functions, rounds=25, budget=0.4):
    """Return the least CPU seconds of each function, called in turn so that noise hits all."""
    times = [[] for _ in functions]
    with threadpool_limits(1):
        for done in range(rounds):
            if done >= 2 and sum(map(sum, times)) > budget:
                break
            for function, own in zip(functions, times, strict=True):
                for _ in range(3):  # a quick call is repeated, to be timed with warm caches
                    start = time.process_time()
                    function()
                    own.append(time.process_time() - start)
                    if own[-1] > 0.02:
                        break
    return list(map(min, times))


def run_r(script):
    """Run R code on one thread and return the numbers that it prints."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        ["Rscript", "-"], input=script, env=environment, capture_output=True, text=True, check=True
    )
    return [float(word) for word in done.stdout.split()]


class Report:
    """A Markdown table of our time against a peer's, printed as it fills."""

    def __init__(self, title):
        print(f"\n{title}\n\n| Operation | skcopula | Peer | Ratio |\n|---|---|---|---|")

    def add(self, operation, ours, peer, theirs):
        cells = (
            operation,
            _ms(ours),
            f"{peer} {_ms(theirs)}",
            f"{theirs / ours:.{1 if theirs > ours else 2}f}×",
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def _ms(seconds):
    return f"{seconds * 1e3:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"
