"""The structure search in pgmpy's classic form: `AGSEstimator(data).estimate()`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd
from pgmpy.base import DAG, PDAG
from pgmpy.estimators import StructureEstimator

from pgmpy_ext.causal_discovery import AGS
from pgmpy_ext.data.columns import check_frame
from pgmpy_ext.data.encoding import declared_states, encode_for, read_columns, read_weights
from pgmpy_ext.estimators.parameters import counts_frame
from pgmpy_ext.tables.counts import count


class AGSEstimator(StructureEstimator):
    """`AGS` in the classic form.

    Attributes
    ----------
    estimator_ : AGS
        The last search, with its fitted attributes such as `arc_confidence_`.
    """

    def __init__(self, data: pd.DataFrame, state_names: Mapping[Any, Any] | None = None) -> None:
        # The parent's constructor copies and converts the whole frame, which takes longer than a small search.
        check_frame(data)
        self.data = data
        self.variables = data.columns.tolist()
        self.independencies = None
        self.state_names = state_names

    def estimate(self, scoring_method: Any = None, **settings: Any) -> DAG | PDAG:
        """The learnt graph. The arguments are those of `AGS`."""
        self.estimator_ = AGS(scoring_method=scoring_method, state_names=self.state_names, **settings).fit(self.data)
        return self.estimator_.causal_graph_

    def state_counts(
        self, variable: Hashable, parents: Sequence[Hashable] = (), weighted: bool = False, reindex: bool = True
    ) -> pd.DataFrame:
        """The rows that are complete for this family, by the variable's state and its parents' states.

        `weighted=True` takes each row's weight from the column `_weight`. With `reindex=False`, states of the
        parents that no row has are left out.
        """
        family = [*parents, variable]
        graph: dict[Hashable, Sequence[Hashable]] = dict.fromkeys(parents, ()) | {variable: ()}
        if len(graph) < len(family):
            raise ValueError(f"{variable!r} with the parents {list(parents)} names a variable twice. Name each once.")
        graph[variable] = list(parents)
        columns = read_columns(self.data, family)
        layout, dataset = encode_for(graph, columns, declared_states(self.state_names, family, self.data))
        if weighted:
            check_frame(self.data, ["_weight"])
            dataset.weights = read_weights(self.data["_weight"], self.data)
        return counts_frame(layout, count(layout, dataset), layout.find(variable), reindex)
