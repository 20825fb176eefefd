"""How well a fitted network predicts rows."""

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy.special import xlogy

from pgmpy_ext.data.encoding import encode_for, parents_of, read_columns
from pgmpy_ext.internals import from_cpds
from pgmpy_ext.tables.counts import count


def log_loss(model: DiscreteBayesianNetwork, data: pd.DataFrame) -> float:
    """The mean negative log probability of the rows under any fitted model, in nats; lower is better.

    Holes are summed out. A complete row that the model rules out gives infinity; among rows with holes, a zero in
    a table counts as 1e-12.

    Examples
    --------
    >>> coin, tosses = DiscreteBayesianNetwork(), pd.DataFrame({"side": ["heads", "tails"]})
    >>> coin.add_node("side")
    >>> round(log_loss(coin.fit(tosses), tosses), 3)
    0.693
    """
    parents = parents_of(model)
    model.check_model()
    states, remedy = model.states, "Refit the model with it in state_names, or correct the data."
    layout, sample = encode_for(
        parents, read_columns(data, list(parents)), {node: list(states[node]) for node in parents}, remedy
    )
    if not sample.size:
        raise ValueError("The data have no values for the model's variables. Give at least one row.")
    tables = from_cpds(layout, model.cpds)
    if not sample.has_holes:
        return float(-xlogy(count(layout, sample), tables).sum() / sample.size)
    from pgmpy_ext.missing.expectation import Expectation

    return -Expectation(layout, sample)(tables)[1] / sample.size
