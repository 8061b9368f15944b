"""Markov chains that move together, in the coordinates of a normal guess at the posterior.

The coefficients are written as mean(λ) + R(λ) z. If the log-likelihood were quadratic, z would be
standard normal whatever the smoothing λ, and one step would give an independent draw. So the
moves follow that normal exactly, and need small steps only for what it leaves out.
"""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.smoothing.target import Guess, Guide, PosteriorTarget, place
from skcopula.smoothing.walls import bounce, swing

_ACCEPTANCE = 0.85  # the aim, for trajectories
_JUMP_ACCEPTANCE = 0.3  # and for proposals of the smoothing
_LONG_STEP = 1.4  # steps as long as this show that the guide is good
_MOST_STEPS = 24  # in a trajectory
_GUIDED_JUMPS = 4
_TAILS = 5  # the degrees of freedom of the Student proposal for log λ
_FARTHEST = 60.0  # that log λ may be from the scale of its prior, where the density is e^-30


class Chains:
    """The state of several chains, and the moves that leave the posterior unchanged."""

    def __init__(
        self,
        target: PosteriorTarget,
        coef: Array,
        log_smoothing: Array,
        count: int,
        rng: np.random.Generator,
    ):
        """Start `count` chains, all at a fit's coefficients and log λ."""
        self.target, self.rng, self.count = target, rng, count
        self.coef, self.log_smoothing = (np.tile(x, (count, 1)) for x in (coef, log_smoothing))
        self.loglik, self.gradient = (np.repeat(x, count, 0) for x in target.evaluate(coef[None]))
        if self.loglik[0] == -np.inf:
            raise ValueError("The likelihood is not finite at the fit. Fit a simpler model.")
        self.step, self.angle = 1.0, 0.5
        self.centre, self.spread = log_smoothing, np.eye(len(log_smoothing))
        self.follow(Guide(target, coef[None], self.coef, self.gradient))

    def follow(self, guide: Guide) -> None:
        """Take up a new guide."""
        self.guide, self.guesses = guide, guide.guess(self.log_smoothing)

    def scatter(self) -> None:
        """Move apart: to draws from the guide, or towards them as far as the likelihood allows."""
        if self.centre.size:
            for _ in range(3):
                visited = []
                for _ in range(15):
                    self._tune_angle(self._jump(), 0.5)
                    visited.append(self.log_smoothing)
                self.aim(np.concatenate(visited[5:]))
        goal = place(self.rng.standard_normal(self.coef.shape), self.guesses)
        least = self.guide.remainder(self.coef, self.loglik, self.gradient)[0] - goal.shape[1] - 5
        waiting = np.ones(self.count, dtype=bool)
        for share in 0.5 ** np.arange(12):
            trial = self.coef + share * (goal - self.coef)
            loglik, gradient = self.target.evaluate(trial)
            fine = (self.guide.remainder(trial, loglik, gradient)[0] > least) & waiting
            fine &= self.target.allows(trial)
            self._accept(fine, trial, loglik, gradient)
            if not (waiting := waiting & ~fine).any():
                break

    def revive(self, stuck: Array) -> None:
        """Move chains that are stuck to where others are. This is for the warm-up only."""
        if stuck.any() and not stuck.all():
            others = self.rng.choice(np.flatnonzero(~stuck), self.count)
            self._accept(stuck, self.coef[others], self.loglik[others], self.gradient[others])
            self.log_smoothing = np.where(
                stuck[:, None], self.log_smoothing[others], self.log_smoothing
            )
            self.follow(self.guide)

    def aim(self, log_smoothing: Array) -> None:
        """Fit the proposal for the smoothing to some draws."""
        covariance = np.atleast_2d(np.cov(log_smoothing.T))
        covariance = 0.8 * covariance + np.diag(0.2 * covariance.diagonal() + 1e-4)
        self.centre, self.spread = log_smoothing.mean(axis=0), np.linalg.cholesky(covariance)

    @np.errstate(all="ignore")
    def advance(self, learning: float = 0.0) -> None:
        """Move every chain once. During the warm-up, `learning` says how fast to tune the moves."""
        # A poor guide is mostly too narrow, so that a trajectory needs more than a quarter turn.
        time = np.pi / 2 if self.step > _LONG_STEP else 2.2
        n_steps = int(min(np.ceil(time / self.step), _MOST_STEPS))
        rate = self._glide(min(self.step, time / n_steps), n_steps)
        # Long steps fail mostly in the tails, where a chain would stick, so they must fail less.
        aim = _ACCEPTANCE if n_steps > 3 else (1 + _ACCEPTANCE) / 2
        self.step = min(self.step * np.exp(2 * learning * (rate - aim)), 2.5)
        if self.centre.size:
            self._rescale()
            n_moves = int(np.clip(n_steps - 1, 1, 4))
            for _ in range(n_moves):
                self._resmooth(n_steps <= 2, learning / n_moves)

    def _glide(self, step: float, n_steps: int) -> float:
        """Follow a Hamiltonian trajectory of the coefficients; return the chance of acceptance."""
        # Now and then the steps are short, to get out of a corner where the posterior is narrow.
        sizes = self.rng.uniform(0.7, 1.3, (self.count, 1)) * step
        if self.step < 2:
            sizes *= np.where(self.rng.random((self.count, 1)) < 0.15, 0.3, 1.0)
        z = self.guide.standardise(self.coef, self.guesses)
        velocity = self.rng.standard_normal(z.shape)
        height, force = self._pull(self.coef, self.loglik, self.gradient)
        before = height - np.sum(z**2 + velocity**2, axis=1) / 2
        drift, alive = self._drift(), np.ones(self.count, dtype=bool)
        for _ in range(n_steps):
            z, velocity = drift(z, velocity + sizes / 2 * force, sizes)
            alive &= np.abs(z).max(axis=1) < 1e6
            z[~alive] = velocity[~alive] = 0.0
            coef = np.where(alive[:, None], place(z, self.guesses), self.coef)
            loglik, gradient = self.target.evaluate(coef)
            alive &= loglik > -np.inf
            height, force = self._pull(coef, loglik, gradient)
            velocity = velocity + sizes / 2 * force
        after = height - np.sum(z**2 + velocity**2, axis=1) / 2
        chances = _chance(after - before) * (alive & self.target.allows(coef))
        self._accept(self.rng.random(self.count) < chances, coef, loglik, gradient)
        return float(chances.mean())

    def _pull(self, coef: Array, loglik: Array, gradient: Array) -> tuple[Array, Array]:
        """Return what the guide leaves of the log-likelihood, and its gradient in z."""
        height, slope = self.guide.remainder(coef, loglik, gradient)
        return height, np.array([s @ g.root for s, g in zip(slope, self.guesses, strict=True)])

    def _drift(self) -> Any:
        """Return the exact motion under the guide, as a function of (z, velocity, time)."""
        constraints = self.target.constraints
        if not len(constraints):
            return swing
        walls = [(constraints @ guess.root, constraints @ guess.mean) for guess in self.guesses]

        def drift(z: Array, velocity: Array, time: Array) -> Array:
            moved = [bounce(z[c], velocity[c], time[c, 0], *walls[c]) for c in range(self.count)]
            return np.swapaxes(moved, 0, 1)

        return drift

    def _rescale(self) -> None:
        """Move each smoothing parameter at fixed coefficients, which needs no likelihood."""
        log_smoothing = self.log_smoothing.copy()
        for j, penalty in enumerate(self.target.penalties):
            used = np.flatnonzero(penalty)
            trials = np.array([log_smoothing, log_smoothing])
            trials[1, :, j] += self.rng.normal(0, 3 / np.sqrt(len(used)), self.count)
            precision = np.exp(trials) @ self.target.penalties[:, used] + self.target.ridge[used]
            heights = np.sum(np.log(precision) - precision * self.coef[:, used] ** 2, axis=2) / 2
            heights += self.target.prior.log_density(trials)[..., j]
            taken = self.rng.random(self.count) < _chance(heights[1] - heights[0])
            log_smoothing[taken] = trials[1, taken]
        self.log_smoothing, self.guesses = log_smoothing, self.guide.guess(log_smoothing)

    def _resmooth(self, guided: bool, learning: float) -> None:
        """Move the smoothing at fixed z, so that the coefficients move with it.

        A good guide can take several steps alone, before the likelihood judges where they led.
        """
        z = self.guide.standardise(self.coef, self.guesses)
        old, old_guesses = self.log_smoothing, self.guesses
        rate, gain = 1.0, np.zeros(self.count)
        if guided:
            rate = sum(self._jump() for _ in range(_GUIDED_JUMPS)) / _GUIDED_JUMPS
        else:
            self.log_smoothing, self.guesses, gain = self._propose()
        coef = place(z, self.guesses)
        loglik, gradient = self.target.evaluate(coef)
        gain += self.guide.remainder(coef, loglik, gradient)[0]
        gain -= self.guide.remainder(self.coef, self.loglik, self.gradient)[0]
        chances = _chance(gain) * self.target.allows(coef)
        taken = self.rng.random(self.count) < chances
        self._accept(taken, coef, loglik, gradient)
        self.log_smoothing = np.where(taken[:, None], self.log_smoothing, old)
        self.guesses = _choose(taken, self.guesses, old_guesses)
        self._tune_angle(rate * chances.mean(), learning)

    def _jump(self) -> float:
        """Take a Metropolis step for the smoothing under the guide alone; return its chance."""
        proposed, guesses, gain = self._propose()
        taken = self.rng.random(self.count) < _chance(gain)
        self.log_smoothing = np.where(taken[:, None], proposed, self.log_smoothing)
        self.guesses = _choose(taken, guesses, self.guesses)
        return float(_chance(gain).mean())

    def _propose(self) -> tuple[Array, list[Guess], Any]:
        """Return new log λ, the guesses there, and the log of the guide's Metropolis ratio.

        The proposal turns by an angle towards a new draw from a Student distribution, which it
        leaves unchanged. A right angle forgets the present value.
        """
        size = len(self.centre)
        old = np.linalg.solve(self.spread, (self.log_smoothing - self.centre).T).T
        scales = (_TAILS + np.sum(old**2, axis=1)) / self.rng.chisquare(_TAILS + size, self.count)
        noise = np.sqrt(scales)[:, None] * self.rng.standard_normal(old.shape)
        new = swing(old, noise, self.angle)[0]
        proposed = self.centre + new @ self.spread.T
        inside = np.abs(proposed - np.log(self.target.prior.smoothing)).max(axis=1) < _FARTHEST
        guesses = self.guide.guess(np.where(inside[:, None], proposed, self.log_smoothing))
        before, after = (
            [guess.log_weight for guess in each]
            + (_TAILS + size) / 2 * np.log(_TAILS + np.sum(point**2, axis=1))
            for each, point in ((self.guesses, old), (guesses, new))
        )
        return proposed, guesses, np.where(inside, after - before, -np.inf)

    def _tune_angle(self, rate: float, learning: float) -> None:
        self.angle = min(self.angle * np.exp(2 * learning * (rate - _JUMP_ACCEPTANCE)), np.pi / 2)

    def _accept(self, taken: Array, coef: Array, loglik: Array, gradient: Array) -> None:
        self.coef = np.where(taken[:, None], coef, self.coef)
        self.loglik = np.where(taken, loglik, self.loglik)
        self.gradient = np.where(taken[:, None], gradient, self.gradient)


def _chance(gain: Array) -> Array:
    return np.where(np.isnan(gain), 0.0, np.exp(np.minimum(gain, 0)))


def _choose(taken: Array, new: list[Guess], old: list[Guess]) -> list[Guess]:
    return [one if take else other for take, one, other in zip(taken, new, old, strict=True)]
