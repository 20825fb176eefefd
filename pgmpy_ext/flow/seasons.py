"""The search for a cycle in what a model of the series leaves unexplained."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import fft, sparse
from scipy.special import betaincc

from pgmpy_ext.tables.layout import Floats, Ints

FALSE_ALARM = 0.01  # for each kind of cycle. A false one costs a few degrees of freedom, a missed one false flows.
USUAL_PERIODS = (4, 7, 12, 24, 52, 168, 365)  # of quarters, days, months, hours and weeks
LONGEST_GROWING = 52  # a growing pattern takes a column of memory for each step of its period
FEWEST_CYCLES = 1.5  # in the record; anything slower is left to the trend
OVERSAMPLING = 4  # frequencies tried for each one that the record can resolve
BAND = 40  # resolvable frequencies over which the noise is taken to be level
LONGEST_GRID = 16  # times the number of steps; bounds the memory that a record with long gaps takes
HIGHEST_HARMONIC = 4  # that the periodogram's peak may be of a pattern; each costs a pass over the data
WAVE_TERMS = 4  # a sine and a cosine, each also times the time


@dataclass
class Cycle:
    """A season, and the evidence for it in the series that shows it best.

    A wave is a sinusoid of any period, whose height may change steadily. A pattern has a level of its own at each
    step of a whole period, and its growth a slope of its own.
    """

    kind: Literal["wave", "pattern", "growth"]
    period: float
    n_terms: int
    series: int
    share: float  # of what the series' own past leaves unexplained
    significant: bool

    def bic(self, n_steps: int) -> float:
        """The change in that series' BIC."""
        return float(n_steps * np.log(max(1 - self.share, 1e-12)) + self.n_terms * np.log(n_steps))


def group_sums(groups: Ints, values: Floats, n_groups: int) -> Floats:
    """(groups, series): the sum of each group's rows."""
    rows = np.arange(len(groups) + 1)
    return sparse.csc_array((np.ones(len(groups)), groups, rows), (n_groups, len(groups))) @ values


def wave_terms(period: float, positions: Ints) -> Floats:
    """(steps, 4). The products with time also absorb a small error in the period."""
    angle = 2 * np.pi * positions / period
    cycle = np.column_stack([np.sin(angle), np.cos(angle)])
    return np.hstack([cycle, cycle * _time(positions)])


def growth_terms(period: int, positions: Ints) -> Floats:
    """(steps, period): the time at one step of the cycle, and 0 at the others."""
    return (positions[:, None] % period == np.arange(period)) * _time(positions)


def _time(positions: Ints) -> Floats:
    return (positions / positions.max() - 0.5)[:, None]


class CycleSearch:
    """Tests of cycles in the regression of each series' next value `y` on its present one `x`.

    Both are (steps, series), less the model so far, which leaves `freedom` degrees of freedom.
    """

    def __init__(self, x: Floats, y: Floats, positions: Ints, freedom: int) -> None:
        self.positions = positions
        self.freedom = freedom
        self.span = int(positions.max()) + 1
        self.n_series = x.shape[1]
        self.values = np.hstack([x, y])
        self.products = self._products(self.values)
        slope, self.unexplained = self._regression(self.products)
        self.innovations = (y - slope * x) / np.sqrt(self.unexplained / len(x))

    def best(self) -> Cycle | None:
        """Of the significant cycles, the one that BIC likes best."""
        peak = self._highest_peak()
        found = [cycle for cycle in (peak, *self._whole_periods(peak.period)) if cycle.significant]
        return min(found, key=lambda cycle: cycle.bic(len(self.positions)), default=None)

    def _products(self, values: Floats) -> Floats:
        """(3, series): x·x, x·y and y·y."""
        x = values[:, : self.n_series]
        y = values[:, self.n_series :]
        return np.array([np.einsum("tv,tv->v", a, b) for a, b in ((x, x), (x, y), (y, y))])

    def _regression(self, products: Floats) -> tuple[Floats, Floats]:
        """The slope and the residual sum of squares. A negative slope would explain away a cycle of two steps."""
        xx, xy, yy = products
        floor = 1e-12 * self.products[0]
        slope = np.maximum(xy, 0) / np.maximum(xx, floor)
        return slope, np.maximum(yy - slope * xy, floor)

    def _highest_peak(self) -> Cycle:
        """The peak of any series' periodogram that stands highest above the frequencies around it."""
        n_steps = len(self.positions)
        span = min(self.span, LONGEST_GRID * n_steps)
        size = fft.next_fast_len(OVERSAMPLING * span, real=True)
        summed = group_sums(self.positions % size, self.innovations, size)  # over the units, with 0 in any gap
        power = np.abs(fft.rfft(summed.T.astype(np.float32))) ** 2  # (series, frequencies)

        # Noise has an exponential power, whose median is log 2 times its mean.
        n_bands = max(power.shape[1] // (BAND * OVERSAMPLING), 1)
        width = power.shape[1] // n_bands
        bands = power[:, : n_bands * width].reshape(self.n_series, n_bands, width)[:, :, ::OVERSAMPLING]
        noise = np.median(bands, axis=2) / np.log(2) + np.finfo(np.float32).eps
        height = power / noise[:, np.minimum(np.arange(power.shape[1]) // width, n_bands - 1)]
        height[:, : int(FEWEST_CYCLES * size / span)] = -1
        series, peak = np.unravel_index(height.argmax(), height.shape)

        # The median of m powers is about as precise as the mean of m/2, which gives the height an F distribution.
        precision = bands.shape[2] / 2
        p_value = (1 + max(float(height[series, peak]), 0) / precision) ** -precision
        share = 2 * float(power[series, peak]) / n_steps**2  # the innovations have a variance of 1
        significant = p_value * self.n_series * span < FALSE_ALARM
        period = size / max(int(peak), 1)
        return Cycle("wave", period, WAVE_TERMS, int(series), share, significant)

    def _whole_periods(self, peak: float) -> Iterator[Cycle]:
        """Cycles of the calendar's periods, and of those of which the highest peak may be a harmonic."""
        time = _time(self.positions)
        moments = np.hstack([np.ones_like(time), time**2, self.values, time * self.values])
        multiples = [round(harmonic * peak) for harmonic in range(1, HIGHEST_HARMONIC + 1)]
        for period in sorted({*USUAL_PERIODS, *multiples}):
            if period > self.span / FEWEST_CYCLES:
                break
            sums = group_sums(self.positions % period, moments, period)
            sizes, time_squared, level_sums, slope_sums = np.split(sums, [1, 2, 2 + self.values.shape[1]], axis=1)
            # Each candidate is given by the projections of x and y on orthonormal terms.
            levels = level_sums / np.sqrt(np.maximum(sizes, 1))
            if period in USUAL_PERIODS:
                sinusoids = np.sqrt(sizes) * wave_terms(period, np.arange(period))[:, :2]
                yield self._tested("wave", period, np.linalg.qr(sinusoids)[0].T @ levels, 2)
            n_phases = int(np.count_nonzero(sizes))
            if 1 < n_phases <= self.freedom / 2:
                yield self._tested("pattern", period, levels, n_phases - 1)
            if 1 < n_phases <= min(self.freedom / 2, LONGEST_GROWING):
                yield self._tested("growth", period, slope_sums / np.sqrt(time_squared + 1e-12), n_phases)

    def _tested(
        self, kind: Literal["wave", "pattern", "growth"], period: int, projections: Floats, n_terms: int
    ) -> Cycle:
        """The F test of some more terms: without them, the share that they explain has a beta distribution."""
        _, unexplained = self._regression(self.products - self._products(projections))
        shares = np.maximum(1 - unexplained / self.unexplained, 0)
        p_value = betaincc(n_terms / 2, (self.freedom - n_terms) / 2, shares.max())
        n_tried = self.n_series * (len(USUAL_PERIODS) if period in USUAL_PERIODS else self.span)
        return Cycle(kind, period, n_terms, int(shares.argmax()), float(shares.max()), p_value * n_tried < FALSE_ALARM)
