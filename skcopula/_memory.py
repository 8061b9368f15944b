"""Refusal of requests that cannot fit in memory."""

import os


def check_size(n_values: float, what: str, remedy: str = "Ask for fewer at a time.") -> None:
    """Raise MemoryError at once if `n_values` floats exceed the machine's memory.

    Linux and macOS grant such an allocation and kill the process later. Windows, which has no
    ``sysconf``, refuses it by itself.
    """
    if not hasattr(os, "sysconf"):
        return
    needed = 8.0 * n_values
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > installed:
        raise MemoryError(
            f"{what} would need about {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{installed / 1e9:,.0f} GB. {remedy}"
        )
