"""EM around any method that turns counts into a posterior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.messages import warn
from pgmpy_ext.priors.base import Posterior, Prior
from pgmpy_ext.progress import progress
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Floats, Layout

MAX_ITER = 200
TOLERANCE = 0.01  # in standard errors of an entry


@dataclass
class Fit:
    """A posterior, with the counts that it came from."""

    posterior: Posterior
    counts: Floats  # expected counts, where there are holes
    information: Floats  # per entry, the share of the count that was observed rather than imputed
    log_likelihood: float
    n_iter: int = 0
    converged: bool = True


def learn(
    layout: Layout,
    sample: Dataset,
    prior: Prior,
    max_iter: int = MAX_ITER,
    tol: float = TOLERANCE,
    show_progress: bool = False,
) -> Fit:
    """Apply `prior` to the counts, and iterate if there are holes. Warns if that does not settle."""
    if not sample.has_holes:
        counts = count(layout, sample)
        posterior = prior.update(counts)
        return Fit(posterior, counts, np.ones(layout.size), float(xlogy(counts, posterior.mean).sum()))

    from pgmpy_ext.missing.expectation import Expectation

    expect = Expectation(layout, sample)
    posterior, n_iter, moved = prior.update(expect.complete), 0, np.inf
    for n_iter in progress(range(1, max_iter + 1), max_iter, "EM", show_progress):  # noqa: B007
        tables = posterior.mean
        counts, _ = expect(tables)
        posterior = prior.update(counts, expect.complete)
        # arcsine of the square root makes a frequency's standard error 1 / (2 √rows) whatever its value
        angles = np.arcsin(np.sqrt(np.clip([tables, posterior.mean], 0, 1)))
        moved = (2 * np.sqrt(layout.spread(counts)) * np.abs(angles[1] - angles[0])).max()
        if moved <= tol:
            break
    else:
        warn(
            f"EM stopped after max_iter={max_iter} iterations while an entry still moved by {moved:.2g} standard "
            f"errors, more than tol={tol}. Raise max_iter for a settled result."
        )
    return Fit(posterior, counts, *expect.assess(posterior.mean), n_iter, moved <= tol)
