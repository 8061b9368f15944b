"""Exact maximum likelihood for the ARMA models of one series, over a grid of orders."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.linalg.lapack import dposv

from skcopula._typing import Array
from skcopula.filters._kalman import linearise
from skcopula.filters._process import Order, Process, largest_root, state_size

_MAX_ITERATIONS = 200
_TOLERANCE = 1e-5  # of the gain in log-likelihood that a further step promises
_UNIT_ROOT = 1 - 2e-7  # just short of where the stationary state can no longer be computed


def values_needed(order: Order) -> int:
    """Return the fewest values that can be fitted: two for each parameter."""
    return 2 * (sum(order) + 2)


@dataclass
class Fit:
    """The mean, AR and MA coefficients of a standardised series, and how well they fit it."""

    params: Array
    loss: float
    converged: bool


class Series:
    """One column, standardised so that neither its units nor its origin affect a fit."""

    def __init__(self, column: Array) -> None:
        seen = np.flatnonzero(~np.isnan(column))
        self.n_obs, self.centre, self.scale = len(seen), column[seen].mean(), column[seen].std()
        self.values = (column[seen[0] : seen[-1] + 1] - self.centre) / self.scale
        self.gaps = np.flatnonzero(np.isnan(self.values))

    def loglik(self, fit: Fit) -> float:
        """Return a fit's log-likelihood in the column's own units."""
        return float(-fit.loss - self.n_obs * np.log(self.scale * np.sqrt(2 * np.pi * np.e)))

    def handicap(self, fit: Fit) -> float:
        """Return the log-likelihood by which a failed fit must lead: a tenth off the residuals."""
        return 0.0 if fit.converged else 0.1 * self.n_obs

    def fit_up_to(self, max_order: Order) -> dict[Order, Fit]:
        """Fit every order up to a largest one for which there are values enough."""
        fits: dict[Order, Fit] = {}
        for p, q in product(range(max_order[0] + 1), range(max_order[1] + 1)):
            if values_needed((p, q)) <= self.n_obs:
                fits[p, q] = self._fit((p, q), fits)
        return fits

    def fit(self, order: Order) -> Fit:
        """Fit one order, with the same result as in a search."""
        return self.fit_up_to(order)[order] if order[1] else self._fit(order, {})

    def _fit(self, order: Order, smaller: dict[Order, Fit]) -> Fit:
        """Keep the best of several starts: with an MA part the likelihood has many maxima."""
        p, q = order
        likelihood = Likelihood(self, order)
        best = likelihood.minimise(self._regression_start(order))
        starts = [np.zeros(1 + p + q)] if (p and q) or best.loss == np.inf else []
        if q:
            # From the better nested model, so that a larger order never fits worse.
            nested, added = smaller[p, q - 1], p + q
            if p and smaller[p - 1, q].loss < nested.loss:
                nested, added = smaller[p - 1, q], p
            starts.insert(0, np.insert(nested.params, added, 0.0))
        for start in starts:
            best = min(
                best,
                likelihood.minimise(start, best),
                key=lambda fit: fit.loss + self.handicap(fit),
            )
        process = Process.from_vector(best.params, order)
        if largest_root(process.ma) > 1:
            best.params[1 + p :] = _invertible(process.ma)
        return best

    @cached_property
    def _rough_shocks(self) -> tuple[Array, Array]:
        """The values and the residuals of a long autoregression, both with 0 in the gaps."""
        values = np.nan_to_num(self.values)
        n = len(values)
        products = np.array([values[k:] @ values[: n - k] for k in range(min(30, n // 4) + 1)])
        shocks = np.convolve(values, [1, *-solve_toeplitz(products[:-1], products[1:])])[:n]
        shocks[self.gaps] = 0
        return values, shocks

    def _regression_start(self, order: Order) -> Array:
        """Regress the values on their past and on past rough shocks (Hannan and Rissanen)."""
        p, q = order
        if not (r := max(order)):
            return np.zeros(1)
        values, shocks = self._rough_shocks
        past = np.array(
            [values[r - k : -k] for k in range(1, p + 1)]
            + [shocks[r - k : -k] for k in range(1, q + 1)]
        )
        slopes = np.linalg.solve(past @ past.T + 1e-6 * np.eye(p + q), past @ values[r:])
        return np.array([0.0, *-_stable(-slopes[:p]), *_stable(slopes[p:])])


def _stable(coefficients: Array) -> Array:
    """Pull a polynomial's inverse roots inside the unit circle."""
    root = largest_root(coefficients)
    shrink = 1.0 if root < 0.999 else 0.98 / root
    return coefficients * shrink ** np.arange(1, len(coefficients) + 1)


def _invertible(ma: Array) -> Array:
    """Reflect inverse roots into the unit circle, which leaves the likelihood as it is."""
    roots = np.roots([1.0, *ma])
    return np.poly(roots / np.maximum(np.abs(roots), 1) ** 2).real[1:]


class Likelihood:
    """The negative log-likelihood of one order, with the shock variance profiled out.

    The coefficients are not transformed. That keeps straight the ridges along which an AR and an
    MA factor cancel, and lets an MA root reach the unit circle.
    """

    def __init__(self, series: Series, order: Order) -> None:
        p, q = order
        r = state_size(order)
        self.series, self.p, self.shape = series, p, (0,) * r
        self.model = np.zeros(1 + 2 * r)
        self.free = np.array([*range(1 + p), *range(1 + r, 1 + r + q)])
        self.work = np.empty((p + q + 3, len(series.values)))

    def __call__(self, params: Array, ceiling: float = np.inf) -> tuple[float, Array, Array]:
        """Return the loss, its gradient and its curvature; a loss over `ceiling` is infinite."""
        k = len(params)
        gradient, curvature = np.zeros(k), np.zeros((k, k))
        self.model[self.free] = params
        values, gaps = self.series.values, self.series.gaps
        loss = linearise(
            self.shape, self.model, self.free, values, gaps, ceiling, self.work, gradient, curvature
        )
        return loss, gradient, curvature

    def minimise(self, params: Array, rival: Fit | None = None) -> Fit:
        """Descend by damped Gauss–Newton steps, giving way to a `rival` at the same optimum."""
        loss, gradient, hessian = self(params)
        if loss == np.inf:
            return Fit(params, loss, False)
        identity, damping = np.eye(len(params)), 1e-7 * self.series.n_obs
        for _ in range(_MAX_ITERATIONS):
            _, step, singular = dposv(hessian + damping * identity, -gradient)
            if singular:
                damping *= 100
                continue
            promised = 0.5 * (damping * step - gradient) @ step
            if promised < _TOLERANCE:
                return Fit(params, loss, largest_root(-params[1 : 1 + self.p]) < _UNIT_ROOT)
            if rival and _heads_for(rival, params + step, loss, promised):
                return rival
            new_loss, new_gradient, curvature = self(params + step, loss)
            if new_loss == np.inf:
                damping = max(4 * damping, promised / (step @ step))
                continue
            gain, change = loss - new_loss, new_gradient - gradient
            damping *= 0.1 if gain > 0.75 * promised else 1 if gain > 0.25 * promised else 3
            if gain < 0.3 and change @ step > 0:
                # Gauss–Newton crawls near an optimum that leaves large residuals; BFGS does not.
                expected = hessian @ step
                curvature = hessian + change[:, None] * (change / (change @ step))
                curvature -= expected[:, None] * (expected / (expected @ step))
            params, loss, gradient, hessian = params + step, new_loss, new_gradient, curvature
        return Fit(params, loss, False)

    def std_errors(self, params: Array) -> Array:
        """Return standard errors from the observed information, or else from Gauss–Newton's."""
        curvatures, axes = np.linalg.eigh(self(params)[2])
        # Along these axes the information is near the identity, however close a root is to 1.
        axes /= np.sqrt(np.maximum(curvatures, 1e-12 * curvatures[-1] + 1e-8))
        steps = np.minimum(0.01, 1e-3 / np.abs(axes).max(axis=0))
        rows = []
        for axis, step in zip(axes.T, steps, strict=True):
            above, below = self(params + step * axis), self(params - step * axis)
            inside = np.isfinite(above[0] + below[0])
            rows.append((above[1] - below[1]) @ axes / (2 * step) * inside)
        information, turn = np.linalg.eigh((rows + np.transpose(rows)) / 2)
        if information[0] > 0:
            axes = axes @ turn / np.sqrt(information)
        return np.linalg.norm(axes, axis=1)


def _heads_for(rival: Fit, target: Array, loss: float, promised: float) -> bool:
    return bool(
        promised < 0.5
        and rival.loss <= loss < rival.loss + promised + 0.05
        and np.abs(target - rival.params).max() < 0.03
    )
