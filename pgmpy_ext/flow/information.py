"""Liang's information flow between time series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri

from pgmpy_ext.data.encoding import labels
from pgmpy_ext.flow.preparation import prepared, warn_of_random_walks
from pgmpy_ext.flow.regression import Flows, flow_matrices
from pgmpy_ext.flow.series import Steps, read_steps
from pgmpy_ext.messages import check_number, warn
from pgmpy_ext.structure.reading import sorted_names
from pgmpy_ext.tables.layout import Floats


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
    """The information flow between every two columns of a frame of time series.

    Parameters
    ----------
    data : DataFrame
        A column per series, and an index of times or of (unit, time). Steps across a hole or a gap are left out.
    dt : float, default 1
        The time from one row to the next.
    pairwise : bool, default False
        Take two series at a time. That also reports indirect causes and common ones.
    detrend : bool, default True
        Take trends and seasons out of each series, since shared ones would show as causes.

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
    sorted_names(data)  # for its checks of the frame; the results keep the columns' own order
    steps = read_steps(data, data.columns.tolist(), keep_holes=pairwise)
    steps, wandering = prepared(steps, detrend)
    flows = flow_matrices(steps, pairwise)
    warn_of_random_walks(steps, wandering, detrend)
    warn_of_unseen_pairs(steps, flows)
    names = labels(steps.names)

    def frame(matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, names.rename("cause"), names.rename("effect"))

    return InformationFlow(frame(flows.flow / dt), frame(flows.normalized), frame(flows.p_value))


def warn_of_unseen_pairs(steps: Steps, flows: Flows) -> None:
    """Name a pair whose flow is reported as zero only because it cannot be measured."""
    reasons = {
        "are collinear, so no flow between them can be seen. Drop one.": flows.collinear,
        "have too few steps in common, so no flow between them can be seen. Drop one.": flows.too_short,
    }
    for reason, pairs in reasons.items():
        found = np.argwhere(np.triu(pairs | pairs.T, 1))
        if len(found):
            warn(f"{[steps.names[series] for series in found[0]]} {reason}")


def check_serial(steps: Steps) -> None:
    """Warn if a row says nothing about the next: neither a series about itself, nor all about all (Hosking's test)."""
    if not steps.varying.any():
        return
    x = np.nan_to_num(steps.before[:, steps.varying])
    y = np.nan_to_num(steps.after[:, steps.varying])
    x /= x.std(0)
    y /= np.maximum(y.std(0), 1e-300)
    lagged = x.T @ y / len(x)
    inverse = np.linalg.pinv(x.T @ x / len(x), 1e-10, hermitian=True)
    # With C₁ the lagged correlations and C₀ the present ones, n·C₁ᵢᵢ² and n·tr(C₁′ C₀⁻¹ C₁ C₀⁻¹) are chi-squared.
    own = np.median(lagged.diagonal() ** 2)
    joint = np.trace(lagged.T @ inverse @ lagged @ inverse)
    # Rare states give these statistics heavier tails than chi-squared has, hence the margins.
    if len(x) * own < chdtri(1, 1e-3) and len(x) * joint < 1.5 * chdtri(lagged.size, 1e-3):
        warn(
            "The rows show no serial dependence, and information flow needs rows in time order: on independent rows "
            "its directions are no better than chance. Use the default method."
        )
