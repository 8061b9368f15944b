"""The regressions of several sites as tables, from which their days are simulated together."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.weather.glm.site import PARTS, Site
from skcopula.weather.glm.terms import SHAPE, Settings
from skcopula.weather.seasons import DAY_MONTHS
from skcopula.weather.span import TimeSpan

_AMOUNT_LEVELS = special.ndtr(np.linspace(-6.0, 6.0, 257))
_N_SHAPES = 17
# How far terms may move the shape: the logit of the light share, or the log of the variation.
_SHAPE_RANGES = {"mixed_exponential": 4.0, "gamma": 0.8, "exponential": 1.0}
_TABLE_SIZE = 2**14 + 1


class Chains(NamedTuple):
    """Arrays with a row for each site. The gauges come first, and any other points after them.

    Every term counts only within the limits of the record, so the feedback cannot run away.
    """

    slopes: Array  # by day of the year: each term's effect on the logit, log mean and shape
    limits: Array  # the lowest, and the highest value of each term
    usual: Array  # by day of the year: the chance of rain, and the mean of the term for log rain
    unit: Array  # of rain, in that term
    amounts: Array  # of mean 1, by their shape and their normal score
    area_weights: Array  # on each gauge; it has no columns if the regressions see no area

    @classmethod
    def of(cls, sites: list[Site], area_weights: Array | None) -> "Chains":
        """Tabulate the gauges' regressions."""
        weights = np.empty((len(sites), 0)) if area_weights is None else area_weights
        arrays = *zip(*map(_tabulate, sites), strict=True), weights
        return cls(*(np.array(rows, np.float32, order="C") for rows in arrays))

    def run(
        self, settings: Settings, span: TimeSpan, scores: Array, ties: Array, past: Array | None
    ) -> tuple[Array, Array]:
        """Return the rain above the threshold, and the past to go on from.

        The normal `scores` for occurrence and for amounts have the shape (2, sites, days), and
        `ties` has a value for each day of the year.
        """
        return self._run(settings, span, scores, ties, np.empty((len(self.unit), 0)), past)

    def past_of(self, settings: Settings, span: TimeSpan, excess: Array) -> Array:
        """Return the past that some days leave; `excess` is (sites, days), without gaps."""
        return self._run(
            settings, span, np.empty((2, 0, 0)), np.zeros(len(DAY_MONTHS)), excess, None
        )[1]

    def _run(
        self,
        settings: Settings,
        span: TimeSpan,
        scores: Array,
        ties: Array,
        given: Array,
        past: Array | None,
    ) -> tuple[Array, Array]:
        from skcopula.weather.glm.kernels import run_chains

        past = no_past(settings, len(self.unit)) if past is None else past.copy()
        rain = np.empty((len(self.unit), len(span)))
        run_chains(
            np.array(span.day, np.int64),
            np.array(span.covariates, float, order="C"),
            np.ascontiguousarray(scores, np.float32),
            np.ascontiguousarray(ties, float),
            np.array(given, float, order="C"),
            *self[:-1],
            self.area_weights.T.copy(),
            np.array(settings.windows, np.int64),
            settings.order,
            _tables(),
            past,
            rain,
        )
        first = len(span) % len(past)  # the ring turns, so that yesterday comes last again
        return rain, np.concatenate([past[first:], past[:first]])


def memory_days(settings: Settings) -> int:
    """Return the number of earlier days that a chain keeps, a power of two."""
    return 1 << (max([2, settings.order, *settings.windows]) + 1).bit_length()


def no_past(settings: Settings, n_sites: int) -> Array:
    """Return the past of a first day; its second axis is that of the sites."""
    return np.zeros((memory_days(settings), n_sites, 6))


def _term_lengths(settings: Settings) -> dict[str, int]:
    """Return the terms in the order of the recursion, with the days over which it sums each."""
    terms = {"intercept": 1, "log_rain_1": 1, "dry_spell": 1}
    terms |= {f"wet_{window}d": window for window in settings.windows}
    terms |= {f"wet_{lag}": 1 for lag in range(1, settings.order + 1)}
    if settings.has_area:
        terms |= {"area_wet_1": 1, "area_log_rain_1": 1}
        terms |= {f"area_wet_{window}d": window for window in settings.windows}
    return terms | dict.fromkeys(settings.covariates, 1)


def _tabulate(site: Site) -> tuple[Array, ...]:
    fitted, terms = site.fitted, _term_lengths(site.settings)
    places, coefs = (
        _places(tuple(terms), tuple(site.season)),
        np.zeros((len(site.season), 3, len(terms))),
    )
    for row, part in enumerate(PARTS):
        for name, value in fitted[part]["coef"].items():
            if place := places.get(name.removeprefix(SHAPE)):  # not the shape's own intercepts
                coefs[place[0], row + name.startswith(SHAPE), place[1]] = value
    coefs /= list(terms.values())
    slopes = np.tensordot(np.transpose(list(site.season.values())), coefs, 1)
    limits = [n * np.array(fitted["limits"].get(term, (-1e9, 1e9))) for term, n in terms.items()]
    usual = np.column_stack([fitted["usual"], fitted["usual_size"]])
    # The shape's terms are measured in rows of the table of amounts, from its first.
    shifts = np.linspace(-1, 1, _N_SHAPES)[:, None] * _SHAPE_RANGES[site.settings.amounts]
    slopes[:, 2] /= shifts[1, 0] - shifts[0, 0]
    slopes[:, 2, 0] += _N_SHAPES // 2
    amounts = site.distribution("amount").ppf(_AMOUNT_LEVELS, 1, *site.shape(shifts))
    amounts = np.broadcast_to(np.maximum(amounts, 1e-30), (_N_SHAPES, len(_AMOUNT_LEVELS)))
    return slopes, np.transpose(limits), usual, fitted["unit"], amounts


@cache
def _places(terms: tuple[str, ...], waves: tuple[str, ...]) -> dict[str, tuple[int, int]]:
    """Return the wave and the term of each name that a coefficient can have."""
    return {
        ":".join(word for word in (term, wave) if word != "intercept") or "intercept": (i, j)
        for i, wave in enumerate(waves)
        for j, term in enumerate(terms)
    }


@cache
def _tables() -> tuple[Array, Array, Array]:
    """Return what would cost more to compute than the rest of a simulated day.

    By normal score: the logit that makes it a wet day, and the chance of a higher score. By the
    square root of such a chance: the score. By number of days: the term for a dry spell.
    """
    higher = special.ndtr(-np.linspace(-6.0, 6.0, _TABLE_SIZE))
    roots = np.minimum(np.arange(_TABLE_SIZE) + 0.5, _TABLE_SIZE - 1.25) / (_TABLE_SIZE - 1)
    hurdles = np.column_stack([special.logit(higher), higher])
    tables = hurdles, -special.ndtri(roots**2), np.log1p(np.arange(_TABLE_SIZE))
    return tuple(table.astype(np.float32) for table in tables)  # type: ignore[return-value]
