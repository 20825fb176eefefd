"""Liang's information flow between time series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri, stdtr

from pgmpy_ext.data.encoding import labels
from pgmpy_ext.flow.series import Steps, centred, detrended, read_steps
from pgmpy_ext.messages import check_number, listing, warn
from pgmpy_ext.structure.reading import sorted_names
from pgmpy_ext.tables.layout import Bools, Floats

COLLINEAR = 1e-10  # the share of a series' variance that the others must leave unexplained


class Collinear(ValueError):
    """Some series are linear functions of others."""


@dataclass
class InformationFlow:
    """Frames with causes as rows and effects as columns. A series has no flow to itself.

    Attributes
    ----------
    flow : DataFrame
        In nats per unit of time. Any flow other than zero, of either sign, marks a cause.
    normalized : DataFrame
        The flow as a share, from -1 to 1, of all that changes the effect's entropy.
    p_value : DataFrame
        For the hypothesis of no flow, not corrected for the number of pairs.
    """

    flow: pd.DataFrame
    normalized: pd.DataFrame
    p_value: pd.DataFrame


def information_flow(
    data: pd.DataFrame, dt: float = 1, pairwise: bool = False, detrend: bool = True
) -> InformationFlow:
    """The information flow between every two columns of a frame whose rows are in time order.

    Parameters
    ----------
    data : DataFrame
        A column per series. Steps across a hole, or across a gap in an index of dates or increasing numbers,
        are left out.
    dt : float, default 1
        The time from one row to the next.
    pairwise : bool, default False
        Take two series at a time. That also reports indirect causes and common ones.
    detrend : bool, default True
        Take a polynomial trend out of each series, since a shared trend would show as a cause.

    References
    ----------
    X. S. Liang, Phys. Rev. E 90 (2014) and 92 (2015); Entropy 23 (2021).

    Examples
    --------
    >>> noise = np.random.default_rng(0).standard_normal((2, 500))
    >>> series = pd.DataFrame({"rain": noise[0], "river": np.roll(noise[0], 1) + noise[1]})
    >>> (information_flow(series).p_value < 0.001).to_numpy()
    array([[False,  True],
           [False, False]])
    """
    check_number("dt", dt, 1e-300)
    sorted_names(data)
    steps = read_steps(data, data.columns.tolist())
    steps = detrended(steps) if detrend else centred(steps)
    check_stationary(steps)
    if pairwise:
        check_pairs(steps)
    flow, normalized, p_value = flow_matrices(steps, pairwise)
    names = labels(steps.names)
    return InformationFlow(
        *(pd.DataFrame(m, names.rename("cause"), names.rename("effect")) for m in (flow / dt, normalized, p_value))
    )


def _varying(steps: Steps) -> Bools:
    return np.ptp(steps.before, axis=0) > 0


def flow_matrices(steps: Steps, pairwise: bool) -> Floats:
    """(3, causes, effects): flow per step, normalised flow and p-value. A constant series has no flow."""
    varying, n = np.flatnonzero(_varying(steps)), len(steps.time)
    result = np.zeros((3, len(steps.names), len(steps.names)))
    result[2] = 1
    if len(varying) < 2:
        return result
    x, change = steps.before[:, varying], (steps.after - steps.before)[:, varying]
    scale = np.sqrt(np.einsum("tv,tv->v", x, x))  # flow does not depend on the units
    c, d = (x.T @ other / np.outer(scale, scale) for other in (x, change))
    total, eye = np.einsum("tv,tv->v", change, change) / scale**2, np.eye(len(varying), dtype=bool)
    freedom = n - steps.fitted - (2 if pairwise else len(varying))
    if freedom < 5:
        raise ValueError(
            f"{n} time steps are too few for {len(varying)} series. "
            "Give more rows or fewer series, or use pairwise=True."
        )
    names = [steps.names[v] for v in varying]
    if pairwise:
        apart = 1 - c**2
        spread = 1 / np.where(apart < COLLINEAR, np.inf, apart)
        slope = (d - c * d.diagonal()) * spread
        own = d.diagonal() - c * slope
        residual = total - slope * d - own * d.diagonal()
    else:
        values, vectors = np.linalg.eigh(c)
        if values[0] < COLLINEAR:
            tied = [name for name, weight in zip(names, vectors[:, 0]) if abs(weight) > 1e-4]
            raise Collinear(
                f"The series {listing(tied)} are collinear, so their effects cannot be told apart. Drop one."
            )
        inverse = (vectors / values) @ vectors.T
        slope, spread = inverse @ d, inverse.diagonal()[:, None]
        own, residual = slope.diagonal(), total - (slope * d).sum(0)
    flow, residual = np.where(eye, 0, slope * c), np.maximum(residual, 1e-14 * total + 1e-300)
    incoming = np.abs(flow) if pairwise else np.abs(flow).sum(0)
    t = np.where(eye, 0, slope) / np.sqrt(np.maximum(residual / freedom * spread, 1e-300))
    result[np.ix_(np.arange(3), varying, varying)] = (
        flow,
        flow / (np.abs(own) + incoming + residual / 2),
        2 * stdtr(freedom, -np.abs(t)),
    )
    return result


def check_pairs(steps: Steps) -> None:
    """Warn about two series that are one, between which pairwise flow is reported as zero."""
    varying = np.flatnonzero(_varying(steps))
    x = steps.before[:, varying] / np.linalg.norm(steps.before[:, varying], axis=0)
    for pair in np.argwhere(np.triu(1 - (x.T @ x) ** 2 < COLLINEAR, 1))[:1]:
        warn(f"{[steps.names[v] for v in varying[pair]]} are collinear, so no flow between them can be seen. Drop one.")


def check_stationary(steps: Steps) -> None:
    """Warn about series that the Dickey-Fuller test cannot tell from random walks."""
    varying = np.flatnonzero(_varying(steps))
    x, change = steps.before[:, varying], (steps.after - steps.before)[:, varying]
    xx, xd, dd = (np.einsum("tv,tv->v", a, b) for a, b in ((x, x), (x, change), (change, change)))
    t = xd / np.sqrt(np.maximum(xx * dd - xd**2, 1e-300) / (len(x) - steps.fitted - 1))
    # The 5% points are -2.86, -3.41 and -3.83 with one, two and three fitted terms; this curve runs through them.
    if wandering := [steps.names[v] for v in varying[t > -np.sqrt(4.9 + 3.3 * steps.fitted)]]:
        warn(
            f"{listing(wandering)} cannot be told from random walks, between which flow appears without a cause. "
            "Use their changes, data.diff(), or a longer record."
        )


def check_serial(steps: Steps) -> None:
    """Warn if a row says nothing about the next: neither a series about itself, nor all about all (Hosking's test)."""
    x, y = steps.before[:, _varying(steps)], steps.after[:, _varying(steps)]
    if not x.size:
        return
    x, y = x / x.std(0), y / np.maximum(y.std(0), 1e-300)
    lagged, inverse = x.T @ y / len(x), np.linalg.pinv(x.T @ x / len(x), 1e-10, hermitian=True)
    own, joint = np.median(lagged.diagonal() ** 2), np.trace(lagged.T @ inverse @ lagged @ inverse)
    # Rare states give these statistics heavier tails than chi-squared has, hence the margins.
    if len(x) * own < chdtri(1, 1e-3) and len(x) * joint < 1.5 * chdtri(lagged.size, 1e-3):
        warn(
            "The rows show no serial dependence, and information flow needs rows in time order: on independent rows "
            "its directions are no better than chance. Use the default method."
        )
