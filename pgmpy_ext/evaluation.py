"""Any fitted network on rows with holes: its predictions, and how well it predicts."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy.special import xlogy

from pgmpy_ext.data.columns import check_frame
from pgmpy_ext.data.encoding import labels, read_evidence
from pgmpy_ext.internals import network_of
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Floats, Ints
from pgmpy_ext.tables.network import Network


def predict_proba(model: DiscreteBayesianNetwork, rows: pd.DataFrame, variable: Hashable) -> pd.DataFrame:
    """The exact distribution of a variable given each row, under any fitted model.

    Holes and absent columns are summed out. The variable's own column, if there is one, is ignored.

    Returns
    -------
    DataFrame
        With the index of `rows`, and a column for each state.

    Raises
    ------
    ValueError
        For a row that the model rules out, or on which exact inference would be too large.

    Examples
    --------
    >>> data = pd.DataFrame({"ill": list("yyyynnnn"), "test": list("+++-+---")})
    >>> model = DiscreteBayesianNetwork([("ill", "test")]).fit(data)
    >>> predict_proba(model, pd.DataFrame({"test": ["+", None]}), "ill")
    ill     n     y
    0    0.25  0.75
    1    0.50  0.50
    """
    from pgmpy_ext.inference.rows import blocks_of_rows

    network = network_of(model)
    layout = network.layout
    target = layout.find(variable)
    check_frame(rows, [])
    result = np.empty((len(rows), layout.cardinality[target]))
    blocks = blocks_of_rows(len(rows), len(layout.nodes))
    for block in blocks:
        part = rows.iloc[block] if len(blocks) > 1 else rows
        codes = read_evidence(layout.variables, part, ignored=[variable]).codes
        result[block] = checked_posteriors(network, codes, target, part.index)
    return pd.DataFrame(result, rows.index, labels(layout.states[target], variable), copy=False)


def checked_posteriors(network: Network, codes: Ints, target: int, index: pd.Index) -> Floats:
    """The target's distribution for each row. Raises ValueError, naming the row's label, if it has none."""
    from pgmpy_ext.inference.rows import posteriors

    with _naming_the_row(index):
        result = posteriors(network, codes, target)
    if len(impossible := np.flatnonzero(np.isnan(result[:, 0]))):
        raise ValueError(
            f"The model rules out the row {index[impossible[:1]].tolist()[0]!r}, since it gives no chance to "
            f"{_conflicting_cells(network, codes[:, impossible[0]], target)}. Correct the row, or fit the model with "
            "EntropyAdaptive, which leaves no zeros."
        )
    return result


def log_loss(model: DiscreteBayesianNetwork, data: pd.DataFrame) -> float:
    """The mean negative log probability of the rows under any fitted model, in nats; lower is better.

    It is exact. Holes and latent variables are summed out, and a row that the model rules out gives infinity.

    Examples
    --------
    >>> coin, tosses = DiscreteBayesianNetwork(), pd.DataFrame({"side": ["heads", "tails"]})
    >>> coin.add_node("side")
    >>> round(log_loss(coin.fit(tosses), tosses), 3)
    0.693
    """
    network = network_of(model)
    layout = network.layout
    check_frame(data, [node for node in layout.nodes if node not in model.latents] if len(data) else [])
    dataset = read_evidence(layout.variables, data)
    if not dataset.size:
        raise ValueError("The data have no values for the model's variables. Give at least one row.")
    if not dataset.has_holes:
        return float(-xlogy(count(layout, dataset), network.tables).sum() / dataset.size)
    from pgmpy_ext.inference.rows import blocks_of_rows, log_probabilities

    total = 0.0
    for block in blocks_of_rows(len(data), len(layout.nodes)):
        with _naming_the_row(data.index[block]):
            total += log_probabilities(network, dataset.codes[:, block]).sum()
    return float(-total / dataset.size)


@contextmanager
def _naming_the_row(index: pd.Index) -> Iterator[None]:
    """Say for which row exact inference is too large."""
    from pgmpy_ext.inference.plan import TooLarge

    try:
        yield
    except TooLarge as error:
        raise ValueError(
            f"The row {index[[error.row]].tolist()[0]!r} has too many linked holes. {error} "
            "Fill in more of its cells, or give the model fewer arcs."
        ) from None


def _conflicting_cells(network: Network, row: Ints, target: int) -> dict[Hashable, object]:
    """Cells of an impossible row that are impossible together, although they are not without any one of them."""
    from pgmpy_ext.inference.plan import TooLarge
    from pgmpy_ext.inference.rows import posteriors

    layout = network.layout
    row = row.copy()
    for node in np.flatnonzero(row >= 0):
        trial = np.where(np.arange(len(row)) == node, -1, row)
        try:
            if np.isnan(posteriors(network, trial[:, None], target)).any():
                row = trial
        except TooLarge:
            continue
    return {layout.nodes[node]: layout.states[node][row[node]] for node in np.flatnonzero(row >= 0)}
