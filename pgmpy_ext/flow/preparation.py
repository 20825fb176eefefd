"""From raw steps to those on which a regression finds causes, and not what merely moves with time."""

from dataclasses import replace

import numpy as np

from pgmpy_ext.flow.panels import slopes_differ, with_own_trends_out, within_units
from pgmpy_ext.flow.series import FEWEST_STEPS, Steps
from pgmpy_ext.flow.trends import centred, detrended
from pgmpy_ext.messages import listing, warn
from pgmpy_ext.tables.layout import Bools

MEMORY = 0.8  # of a random walk's instrument: more gives more power, and lets more of the walk's bias through


def prepared(steps: Steps, detrend: bool) -> tuple[Steps, Bools]:
    """The steps less their levels and, with `detrend`, their trends and seasons; and which series wander.

    Series with the same holes are treated together, so that one series' holes take nothing from another.
    """
    known = ~np.isnan(steps.before)
    groups: dict[bytes, list[int]] = {}
    for series, pattern in enumerate(np.packbits(known, axis=0).T):
        groups.setdefault(pattern.tobytes(), []).append(series)
    if len(groups) == 1 and not steps.is_panel:
        return _prepared_group(steps, detrend)

    before, after, instruments = np.full((3, *known.shape), np.nan)
    fitted = steps.fitted.copy()
    wandering = np.zeros(len(steps.names), bool)
    for members in map(np.array, groups.values()):
        rows = np.flatnonzero(known[:, members[0]])
        if len(rows) < FEWEST_STEPS:
            continue
        group, wandering[members] = _prepared_group(steps.of_series(members).take(rows), detrend)
        cells = np.ix_(rows, members)
        before[cells] = group.before
        after[cells] = group.after
        instruments[cells] = group.before if group.instruments is None else group.instruments
        fitted[members] = group.fitted
    result = replace(steps, before=before, after=after, instruments=instruments, fitted=fitted)
    return result.take(np.flatnonzero(~np.isnan(before).all(1))), wandering


def _prepared_group(steps: Steps, detrend: bool) -> tuple[Steps, Bools]:
    steps = detrended(steps) if detrend else centred(steps)
    if steps.is_panel:
        steps = with_own_trends_out(steps) if detrend else steps
        return within_units(steps, detrend and slopes_differ(steps)), np.zeros(len(steps.names), bool)
    wandering = _like_random_walks(steps)
    if detrend and wandering.any():
        from scipy.signal import lfilter  # slow to import, and seldom needed

        # A random walk's level seems to predict any other's. Its recent changes do not, unless it is a cause.
        # z[t] = MEMORY · z[t − 1] + change[t − 1]
        recent_changes = lfilter([0, 1], [1, -MEMORY], steps.after - steps.before, axis=0)
        steps = replace(steps, instruments=np.where(wandering, recent_changes, steps.before))
    return steps, wandering


def _like_random_walks(steps: Steps) -> Bools:
    """Which series the Dickey-Fuller test cannot tell from random walks."""
    x = steps.before
    change = steps.after - x
    xx = np.einsum("tv,tv->v", x, x)
    xd = np.einsum("tv,tv->v", x, change)
    dd = np.einsum("tv,tv->v", change, change)
    # The t statistic of the slope of the change on the level.
    t = xd / np.sqrt(np.maximum(xx * dd - xd**2, 1e-300) / np.maximum(len(x) - steps.fitted - 1, 1))
    # The 5% points are -2.86, -3.41 and -3.83 with one, two and three terms of trend; this curve runs through them.
    return steps.varying & (t > -np.sqrt(4.9 + 3.3 * steps.trend_terms))


def warn_of_random_walks(steps: Steps, wandering: Bools, detrend: bool) -> None:
    """Say which series wander, and what that does to their flows."""
    if wandering.any():
        effect = (
            "so only strong flows from them can be found" if detrend else "between which flow appears without a cause"
        )
        warn(
            f"{listing([name for name, wanders in zip(steps.names, wandering) if wanders])} cannot be told from random "
            f"walks, {effect}. Use their changes, data.diff(), or a longer record."
        )
