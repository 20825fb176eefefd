"""Structure search with holes: stochastic structural EM (Friedman, 1998).

Holes are drawn from the network found so far, and the search is repeated on the completed rows. So all parent sets
are compared on the same rows, and a variable is not passed over for having more holes than a rival.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.progress import progress
from pgmpy_ext.tables.layout import Bools

FEWEST_SEARCHES = 4
SEARCHES_PER_SHARE = 40  # of missing cells
MOST_COPIES = 12  # of the rows, completed at different times, which averages out the draws
ENOUGH_ROWS = 12_000  # in all copies together


def completed(
    dataset: Dataset,
    find: Callable[[Dataset], Bools],
    takes_weights: bool,
    rng: np.random.Generator,
    show_progress: bool,
) -> Dataset:
    """The rows without holes. `find` gives the graph of complete rows.

    With `takes_weights`, the rows come several times over, completed in different ways.
    """
    if not dataset.has_holes:
        return dataset
    from pgmpy_ext.structure.completion import Completion  # loads the inference engine

    completion = Completion(dataset, rng)
    completion.burn_in(show_progress)
    n_searches = FEWEST_SEARCHES + int(SEARCHES_PER_SHARE * min(completion.holes.mean(), 0.5))
    n_copies = min(max(ENOUGH_ROWS // dataset.n_rows, 1), MOST_COPIES) if takes_weights else 1
    kept = np.linspace(n_searches - 1, 0, n_copies).round()  # evenly spaced steps, the last one for certain
    copies = []
    for step in progress(range(n_searches), n_searches, "AGS with holes", show_progress):
        completion.redraw(find(completion.dataset))
        if step in kept:
            copies.append(completion.dataset)
    return _stacked(copies)


def _stacked(copies: list[Dataset]) -> Dataset:
    """Several completions of the same rows as one data set, in which each row counts for a fraction."""
    first = copies[0]
    return replace(
        first,
        codes=np.hstack([copy.codes for copy in copies]),
        measurements={v: np.hstack([copy.measurements[v] for copy in copies]) for v in first.measurements},
        weights=np.full(len(copies) * first.n_rows, 1 / len(copies)),
    )
