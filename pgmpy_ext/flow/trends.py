"""Take out of series what time alone explains: their levels, a polynomial trend and their seasons."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from pgmpy_ext.flow.seasons import WAVE_TERMS, CycleSearch, group_sums, growth_terms, wave_terms
from pgmpy_ext.flow.series import Steps
from pgmpy_ext.tables.layout import Floats, Ints

HIGHEST_DEGREE = 8
STEPS_PER_DEGREE = 10
MOST_CYCLES = 16  # enough for the harmonics of a peaked season; each costs a pass over the data
MOST_SWEEPS = 100  # of subtracting the means of groups that overlap
EXPLAINED = 1e-20  # a series with less than this share of its variance left is a function of time


@dataclass
class Baseline:
    """A linear model in time: a mean for each group of each grouping, and terms that are orthonormal given those."""

    groupings: list[Ints]
    terms: Floats  # (steps, terms)

    @property
    def size(self) -> int:
        """The number of parameters."""
        n_means = sum(np.count_nonzero(np.bincount(groups)) - 1 for groups in self.groupings)
        return int(1 + n_means + self.terms.shape[1])

    def residuals(self, values: Floats) -> Floats:
        """The columns of `values` less their least-squares fit."""
        for _ in range(MOST_SWEEPS):
            previous = values
            for groups in self.groupings:
                sizes = np.maximum(np.bincount(groups), 1)
                values = values - (group_sums(groups, values, len(sizes)) / sizes[:, None])[groups]
            if len(self.groupings) == 1 or np.allclose(values, previous, 0, 1e-11):
                break
        return values - self.terms @ (self.terms.T @ values)

    def with_terms(self, terms: Floats) -> "Baseline":
        """The model with more terms, in their order, less those that it implies already."""
        kept = self.terms
        for term in self.residuals(terms).T:
            for _ in range(2):  # Gram-Schmidt needs a second pass to be accurate
                term = term - kept @ (kept.T @ term)
            if (norm := np.linalg.norm(term)) > 1e-7 * np.sqrt(len(term)):
                kept = np.column_stack([kept, term / norm])
        return replace(self, terms=kept)

    def with_period(self, period: int, positions: Ints) -> "Baseline":
        """The model with a level for each step of a cycle."""
        groupings = [*self.groupings, positions % period]
        return Baseline(groupings, self.terms[:, :0]).with_terms(self.terms)


def centred(steps: Steps) -> Steps:
    """The steps less the means of their units."""
    return _less(steps, _levels(steps))


def detrended(steps: Steps, least_degree: int = 1) -> Steps:
    """The steps less their units' means, a polynomial, and any cycles that some series shows. There are no holes."""
    seasons = _levels(steps)  # the model without its trend; `baseline` is the one with it
    moving = centred(steps)
    moving = moving.of_series(np.flatnonzero(moving.varying))
    if not moving.names:
        return _less(steps, seasons)
    scale = moving.before.std(0)
    positions = steps.positions - steps.positions.min()
    moving = replace(moving, before=moving.before / scale, after=moving.after / scale, positions=positions)
    # The trend is chosen anew after each cycle, which it may have been standing in for.
    baseline = _with_trend(seasons, moving, least_degree)
    for _ in range(MOST_CYCLES):
        extended = _with_next_cycle(seasons, baseline, moving)
        if extended is None:
            break
        seasons = extended
        baseline = _with_trend(seasons, moving, least_degree)
    return replace(_less(steps, baseline), trend_terms=1 + baseline.size - seasons.size)


def _levels(steps: Steps) -> Baseline:
    return Baseline([steps.units - steps.units.min()], np.empty((len(steps), 0)))


def _less(steps: Steps, baseline: Baseline) -> Steps:
    before = steps.before - steps.before[0]  # so that a large offset costs no precision
    after = steps.after - steps.after[0]
    total = np.einsum("tv,tv->v", before, before)
    before = baseline.residuals(before)
    after = baseline.residuals(after)
    explained = np.einsum("tv,tv->v", before, before) <= EXPLAINED * total
    before[:, explained] = 0
    after[:, explained] = 0
    return replace(steps, before=before, after=after, fitted=np.full(len(steps.names), baseline.size))


def _with_trend(seasons: Baseline, steps: Steps, least_degree: int) -> Baseline:
    """The model with a polynomial of the highest degree that BIC picks for any series, given its own past."""
    n_steps = len(steps)
    highest = min(HIGHEST_DEGREE, max(n_steps // STEPS_PER_DEGREE, 1))
    time = 2 * steps.positions / max(steps.positions.max(), 1) - 1
    full = seasons.with_terms(np.polynomial.legendre.legvander(time, highest)[:, 1:])
    polynomials = full.terms[:, seasons.terms.shape[1] :]
    x = seasons.residuals(steps.before)
    y = seasons.residuals(steps.after)

    def products(a: Floats, b: Floats) -> Floats:
        """(degrees, series): a·b once the polynomial of each degree is out."""
        explained = ((polynomials.T @ a) * (polynomials.T @ b)).cumsum(0)
        return np.einsum("tv,tv->v", a, b) - np.vstack([np.zeros(a.shape[1]), explained])

    floor = 1e-13 * n_steps
    # The residual sum of squares of y on x is y·y − (x·y)² / x·x.
    unexplained = np.maximum(products(y, y) - products(x, y) ** 2 / np.maximum(products(x, x), floor), floor)
    bic = n_steps * np.log(unexplained) + np.log(n_steps) * np.arange(len(unexplained))[:, None]
    least = min(least_degree, len(bic) - 1)
    degree = least + int(bic[least:].argmin(0).max())
    return replace(full, terms=full.terms[:, : seasons.terms.shape[1] + degree])


def _with_next_cycle(seasons: Baseline, baseline: Baseline, steps: Steps) -> Baseline | None:
    """`seasons` with the best cycle that `baseline` leaves; None if it leaves none."""
    freedom = len(steps) - baseline.size - 1
    left = _less(steps, baseline)
    varying = left.varying
    if not varying.any() or freedom < 3 * WAVE_TERMS:
        return None
    search = CycleSearch(left.before[:, varying], left.after[:, varying], steps.positions, freedom)
    cycle = search.best()
    if cycle is None:
        return None
    if cycle.kind == "wave":
        period = _refined(cycle.period, search.innovations[:, cycle.series], baseline, steps.positions)
        return seasons.with_terms(wave_terms(period, steps.positions))
    if cycle.kind == "growth":
        return seasons.with_terms(growth_terms(int(cycle.period), steps.positions))
    return seasons.with_period(int(cycle.period), steps.positions)


def _refined(period: float, innovations: Floats, baseline: Baseline, positions: Ints) -> float:
    """The period that fits best by least squares, within half a cycle over the whole record."""

    def shifted(cycles: float) -> float:
        return float(1 / (1 / period + cycles / positions.max()))

    def misfit(cycles: float) -> float:
        sinusoids = baseline.residuals(wave_terms(shifted(cycles), positions)[:, :2])
        projections = sinusoids.T @ innovations
        return -float(projections @ np.linalg.pinv(sinusoids.T @ sinusoids, 1e-10) @ projections)

    return shifted(minimize_scalar(misfit, bounds=(-0.5, 0.5), options={"xatol": 1e-3}).x)
