"""The regression of each series' change on the present values, and Liang's flows from its coefficients.

With x the values, d the changes and z the instruments, the coefficients are (z′x)⁻¹z′d and their covariance is
σ²(z′x)⁻¹z′z(x′z)⁻¹. Where z is x, that is least squares. Matrices have causes as rows and effects as columns.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from pgmpy_ext.flow.series import FEWEST_STEPS, Steps
from pgmpy_ext.messages import listing
from pgmpy_ext.tables.layout import Bools, Floats, Ints

COLLINEAR = 1e-10  # the share of a series' variance that the others must leave unexplained
LEAST_FREEDOM = 5  # degrees of freedom, below which no t-test is made
TINY = 1e-300


class Collinear(ValueError):
    """Some series are linear functions of others."""


class Flows(NamedTuple):
    """(causes, effects) each."""

    flow: Floats  # per step
    normalized: Floats
    p_value: Floats
    collinear: Bools  # pairs that are one series
    too_short: Bools  # pairs with too few steps in common


@dataclass
class Regression:
    """Each field is (causes, effects), or broadcasts to that."""

    slope: Floats
    slope_variance: Floats  # in units of the noise's variance
    own_slope: Floats  # of the effect on itself
    covariance: Floats  # of cause and effect, as a sum over the steps
    effect_variance: Floats  # likewise
    residual: Floats  # sum of squares
    freedom: Floats | Ints
    collinear: Bools


def flow_matrices(steps: Steps, pairwise: bool) -> Flows:
    """The flows between prepared series. A constant has none. Only with `pairwise` may there be holes."""
    shape = (len(steps.names),) * 2
    result = Flows(np.zeros(shape), np.zeros(shape), np.ones(shape), np.zeros(shape, bool), np.zeros(shape, bool))
    if pairwise:
        empty = np.isnan(steps.before).all(0)
        result.too_short[:] = np.logical_or.outer(empty, empty)
    if len(steps) < LEAST_FREEDOM:
        raise ValueError("The units are too short: each needs four rows in a row to tell a flow from its own level.")
    varying = np.flatnonzero(steps.varying)
    if len(varying) < 2:
        return result
    steps = steps.of_series(varying)
    fit = _pairwise_regression(steps) if pairwise else _joint_regression(steps)
    others = ~np.eye(len(varying), dtype=bool)
    too_short = others & (fit.freedom < LEAST_FREEDOM)
    if too_short[others].all():
        raise _too_few(steps)
    slope = np.where(others & ~too_short & ~fit.collinear, fit.slope, 0)

    # T = a·C(cause, effect) / C(effect, effect), and τ = T / (|own slope| + Σ|T| + noise / 2C(effect, effect))
    flow = slope * fit.covariance / fit.effect_variance
    incoming = np.abs(flow) if pairwise else np.abs(flow).sum(0)
    normalized = flow / (np.abs(fit.own_slope) + incoming + fit.residual / fit.effect_variance / 2)
    freedom = np.maximum(fit.freedom, 1)
    t = slope / np.sqrt(np.maximum(fit.residual / freedom * fit.slope_variance, TINY))

    cells = np.ix_(varying, varying)
    result.flow[cells] = flow
    result.normalized[cells] = normalized
    result.p_value[cells] = 2 * stdtr(freedom, -np.abs(t))
    result.collinear[cells] = others & fit.collinear & ~too_short
    result.too_short[cells] = too_short
    return result


def _too_few(steps: Steps) -> ValueError:
    return ValueError(
        f"{len(steps)} time steps are too few for {len(steps.names)} series. "
        "Give more rows or fewer series, or use pairwise=True."
    )


def _standardised(steps: Steps) -> dict[str, Floats]:
    """x, d and z, centred, in units in which x has length 1, with 0 for a hole. Flow does not depend on the units."""
    known = ~np.isnan(steps.before)

    def centred(values: Floats) -> Floats:
        return np.where(known, values - values.mean(0, where=known), 0)

    x = centred(steps.before)
    length = np.sqrt(np.einsum("tv,tv->v", x, x))
    terms = {"x": x / length, "d": centred(steps.after - steps.before) / length}
    if steps.instruments is not None:
        terms["z"] = centred(steps.instruments) / length
    return terms


def _joint_regression(steps: Steps) -> Regression:
    freedom = len(steps) - steps.fitted - len(steps.names)
    if freedom.min() < LEAST_FREEDOM:
        raise _too_few(steps)
    terms = _standardised(steps)
    x = terms["x"]
    d = terms["d"]
    xx = x.T @ x
    values, vectors = np.linalg.eigh(xx)
    if values[0] < COLLINEAR:
        tied = [name for name, weight in zip(steps.names, vectors[:, 0]) if abs(weight) > 1e-4]
        raise Collinear(f"The series {listing(tied)} are collinear, so their effects cannot be told apart. Drop one.")
    if (z := terms.get("z")) is None:
        inverse = (vectors / values) @ vectors.T
        slope = inverse @ (x.T @ d)
        slope_variance = inverse.diagonal()
    else:
        inverse = np.linalg.pinv(z.T @ x)
        slope = inverse @ (z.T @ d)
        slope_variance = ((inverse @ (z.T @ z)) * inverse).sum(1)
    residual = _floored(((d - x @ slope) ** 2).sum(0), (d * d).sum(0))
    collinear = np.zeros_like(xx, bool)
    return Regression(slope, slope_variance[:, None], slope.diagonal(), xx, xx.diagonal(), residual, freedom, collinear)


def _pairwise_regression(steps: Steps) -> Regression:
    """A regression on two series for every pair, each over the steps at which both are known."""
    terms = _standardised(steps)
    z = "z" if "z" in terms else "x"
    known = ~np.isnan(steps.before)
    cause_known = (known[:, :1] if known.all() else known).astype(float)  # one column serves all if there is no hole
    n_common = cause_known.T @ cause_known
    # Over a pair's n common steps, a centred product is Σab − (Σa / √n)(Σb / √n). These are the effect's Σ / √n.
    sums = {name: cause_known.T @ values / np.sqrt(np.maximum(n_common, 1)) for name, values in terms.items()}

    @cache
    def cross(a: str, b: str) -> Floats:
        """The centred product of the cause's a and the effect's b."""
        return terms[a].T @ terms[b] - sums[a].T * sums[b]

    @cache
    def own(a: str, b: str) -> Floats:
        """The centred product of the effect's a and b. Its transpose is that of the cause's."""
        return cause_known.T @ (terms[a] * terms[b]) - sums[a] * sums[b]

    xx = own("x", "x")
    xx_between = cross("x", "x")
    collinear = xx.T * xx - xx_between**2 <= COLLINEAR * xx.T * xx
    collinear |= np.minimum(xx, xx.T) < COLLINEAR

    # With the cause first and the effect second, z′x is [[zx.T, zx_between], [zx_between.T, zx]], and z′d is
    # (cross, own). Cramer's rule gives the two coefficients.
    zx = own(z, "x")
    zx_between = cross(z, "x")
    determinant = zx.T * zx - zx_between * zx_between.T
    determinant[collinear | (determinant == 0)] = np.inf
    slope = (zx * cross(z, "d") - zx_between * own(z, "d")) / determinant
    own_slope = (zx.T * own(z, "d") - zx_between.T * cross(z, "d")) / determinant
    # The slope's variance is w′(z′z)w, where w = (zx, −zx_between) / determinant is the first row of (z′x)⁻¹.
    spread = zx**2 * own(z, z).T - 2 * zx * zx_between * cross(z, z) + zx_between**2 * own(z, z)

    # With b the two coefficients, the residual sum of squares is d′d − 2b′x′d + b′x′xb.
    bxd = slope * cross("x", "d") + own_slope * own("x", "d")
    bxxb = slope**2 * xx.T + 2 * slope * own_slope * xx_between + own_slope**2 * xx
    residual = _floored(own("d", "d") - 2 * bxd + bxxb, own("d", "d"))
    fitted = steps.fitted * n_common / known.sum(0)  # the pair's share of the terms taken out of the effect
    freedom = np.where(n_common < FEWEST_STEPS, 0, n_common - np.maximum(fitted, 1) - 2)
    variance = np.maximum(xx, COLLINEAR)
    return Regression(slope, spread / determinant**2, own_slope, xx_between, variance, residual, freedom, collinear)


def _floored(residual: Floats, total: Floats) -> Floats:
    """A residual sum of squares that rounding has not made zero or negative."""
    return np.maximum(residual, 1e-14 * np.abs(total) + TINY)
