"""The drawings of a term sheet, which `skcopula.plotting` also offers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.insurance.phase import Phase

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_payout_function(part: Any, values: Any, ax: "Axes") -> "Axes":
    """Draw a phase's or a cover's payout over the distribution of its index."""
    if hasattr(values, "ppf"):
        values = values.ppf((np.arange(100_000) + 0.5) / 100_000)
    values = np.asarray(values, dtype=float)
    values = values[~np.isnan(values)]
    if not np.isfinite(values).any():
        raise ValueError(
            "There are no phase sums or indices to draw: no season was sown and complete."
        )
    levels = [level for level, _ in part.steps] if part.steps else [part.trigger, part.exit]
    shown = np.append(np.quantile(values[np.isfinite(values)], [0.002, 0.998]), levels)
    start, end = np.array([shown.min(), shown.max()]) + 0.06 * (np.ptp(shown) or 1) * np.array(
        [-1, 1]
    )
    start = max(start, 0) if min(values.min(), *levels) >= 0 else start
    edges = np.linspace(start, end, min(60, 2 * int(np.sqrt(values.size))) + 1)
    if (values == values.round()).all():  # each bar then holds equally many whole numbers
        width = np.ceil(edges[1] - edges[0])
        edges = np.arange(np.floor(start) - 0.5, end + width, width)
    density = np.histogram(values, edges)[0] / (values.size * (edges[1] - edges[0]))
    # Cutting the bars at the trigger and the exit lets the shading change exactly there.
    cuts = np.union1d(edges, levels)
    middles = (cuts[:-1] + cuts[1:]) / 2
    heights = density[np.searchsorted(edges, middles) - 1]

    behind = ax.twinx()
    kinds = [("nothing", "0.85"), ("in part", "lightsalmon"), ("in full", "firebrick")]
    for number, (name, color) in enumerate(kinds):
        label = f"pays {name}: {np.mean(_kind(part, values) == number):.1%}"
        shown = np.where(_kind(part, middles) == number, heights, 0)
        behind.stairs(shown, cuts, fill=True, color=color, label=label)
    name = "phase sum" if isinstance(part, Phase) else "index"
    behind.set(ylabel=f"density of the {name}", ylim=(0, 1.45 * density.max()))
    line = np.union1d(cuts, np.add.outer(levels, [-1e-5 * (end - start), 1e-5 * (end - start)]))
    ax.plot(line, part.payout(line), color="black", label="payout")
    ax.set(xlabel=name, ylabel="payout", xlim=(edges[0], edges[-1]), ylim=(0, None))
    ax.set_zorder(behind.get_zorder() + 1)
    ax.patch.set_visible(False)
    title = f"trigger {part.trigger:.4g}, exit {part.exit:.4g}"
    handles = [*ax.get_legend_handles_labels()[0], *behind.get_legend_handles_labels()[0]]
    ax.legend(handles=handles, title=title, fontsize="small", title_fontsize="small")
    return ax


def _kind(part: Any, values: Array) -> Array:
    paid = part.payout(values)
    return (paid > 0) * (1 + (paid == part.max_payout))


def draw_payout_distribution(quote: Any, ax: "Axes") -> "Axes":
    """Draw the simulated payouts and the record's."""
    values, counts = np.unique(quote.payouts, return_counts=True)
    shares = counts / quote.n_years
    is_mass = (counts >= max(5, 0.002 * quote.n_years)) | (values == 0) | (values == quote.limit)
    edges = np.linspace(0, values[-1] or quote.limit or 1, 26)
    label = f"in a bin of {edges[1]:.3g}"
    ax.hist(values[~is_mass], edges.tolist(), weights=shares[~is_mass], color="0.8", label=label)
    floor = 0.5 / quote.n_years
    ax.vlines(values[is_mass], floor, shares[is_mass], color="C0")
    ax.plot(values[is_mass], shares[is_mass], "o", color="C0", label="at exactly this payout")
    for share, value in sorted(zip(shares[is_mass], values[is_mass], strict=True))[-5:]:
        ax.text(value, 1.25 * share, f"{100 * share:.3g}%", ha="center", fontsize="small")
    recorded = quote.recorded_payouts.dropna()
    ax.plot(recorded, np.full(len(recorded), 1.3 * floor), "k|", ms=12, label="recorded seasons")
    ax.axvline(quote.expected_payout, color="C1", linestyle="--", label="expected payout")
    ax.axvline(quote.premium, color="C3", linestyle=":", label="premium")
    ax.set(xlabel="payout", ylabel="probability", yscale="log", ylim=(floor, 2.5))
    ax.legend(loc="upper right", fontsize="small")
    return ax


def draw_record(quote: Any, ax: "Axes") -> "Axes":
    """Draw the payout of each recorded season."""
    paid = quote.recorded_payouts
    ax.bar(paid.index, paid.fillna(0), color="C0", label="payout")
    if len(gaps := paid.index[paid.isna()]):
        ax.plot(gaps, np.zeros(len(gaps)), "x", color="0.4", clip_on=False, label="missing days")
    ax.axhline(quote.expected_payout, color="C1", linestyle="--", label="expected payout")
    ax.set(
        xlabel="year in which the season opens", ylabel="payout", ylim=(0, 1.25 * quote.limit or 1)
    )
    ax.legend(loc="upper left", ncols=3, fontsize="small")
    return ax
