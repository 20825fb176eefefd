"""The parameter estimators in pgmpy's classic form: `Estimator(model, data).get_parameters()`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from pgmpy.base import DAG
from pgmpy.estimators import ParameterEstimator
from pgmpy.factors.discrete import TabularCPD

from pgmpy_ext.data.columns import check_frame
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.encoding import grid, read_weights
from pgmpy_ext.data.sources import Source
from pgmpy_ext.internals import to_cpds
from pgmpy_ext.parameter_estimator import CMAP, EntropyAdaptive, SmallDataEstimator, Transfer
from pgmpy_ext.parameter_estimator.cmap import Constraints
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Floats, Layout


class ClassicEstimator(ParameterEstimator):
    """Base of the classic estimators, each of which wraps its counterpart for `model.fit`.

    `weighted=True` takes each row's weight from the column `_weight`, as in pgmpy.

    Attributes
    ----------
    estimator_ : SmallDataEstimator
        The wrapped estimator. Its fitted attributes, such as `posterior_`, can be read from this object too.
    """

    def __init__(self, model: DAG, data: pd.DataFrame, estimator: SmallDataEstimator) -> None:
        # The parent's constructor copies and converts the whole frame, at many times the cost of a fit.
        self._layout, self._dataset = estimator._encode(model, data)
        self._weighted: bool | None = None
        self.model = model
        self.data = data
        self.estimator_ = estimator
        self.variables = list(self._layout.nodes)
        self.state_names = {node: list(states) for node, states in zip(self.variables, self._layout.states)}

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self):
            return getattr(self._fitted(bool(self._weighted)), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _rows(self, weighted: bool) -> Dataset:
        if not weighted:
            return self._dataset
        check_frame(self.data, ["_weight"])
        return replace(self._dataset, weights=read_weights(self.data["_weight"], self.data))

    def _fitted(self, weighted: bool) -> SmallDataEstimator:
        if self._weighted != weighted:
            self.estimator_._fit_encoded(self._layout, self._rows(weighted))
            self._weighted = weighted
        return self.estimator_

    def get_parameters(self, n_jobs: int = 1, weighted: bool = False) -> list[TabularCPD]:
        """A table per node. All nodes are fitted in one pass, so pgmpy's `n_jobs` changes nothing."""
        if self._weighted == weighted:  # the caller may have changed the tables that it got before
            return to_cpds(self._layout, self.estimator_.posterior_.distribution.mean)
        return list(self._fitted(weighted).parameters_)

    def estimate_cpd(self, node: Hashable, weighted: bool = False) -> TabularCPD:
        """One node's table. The whole network is fitted once, since nodes share their prior."""
        return self._fitted(weighted).parameters_[self._layout.find(node)].copy()

    def credible_intervals(self, node: Hashable, level: float = 0.9) -> pd.DataFrame:
        """See `SmallDataEstimator.credible_intervals`. Rows are weighted if they were in the last estimate."""
        return self._fitted(bool(self._weighted)).credible_intervals(node, level)

    def state_counts(self, variable: Hashable, weighted: bool = False, reindex: bool = True) -> pd.DataFrame:
        """The rows that are complete for this family, by the variable's state and its parents' states.

        With `reindex=False`, states of the parents that no row has are left out.
        """
        layout = self._layout
        return counts_frame(layout, count(layout, self._rows(weighted)), layout.find(variable), reindex)


def counts_frame(layout: Layout, counts: Floats, node: int, reindex: bool) -> pd.DataFrame:
    """A node's counts in the form of pgmpy's `state_counts`."""
    *parents, name = layout.family_names(node)
    *parent_states, states = layout.family_states(node)
    columns = pd.MultiIndex.from_product(parent_states, names=parents) if parents else ["count"]
    table = layout.table(counts, node).reshape(len(columns), -1)
    frame = pd.DataFrame(table.T, grid([name], [states]), columns)
    return frame if reindex or not parents else frame.loc[:, table.any(1)]


class EntropyAdaptiveEstimator(ClassicEstimator):
    """`EntropyAdaptive`, which takes the other arguments, in the classic form."""

    def __init__(self, model: DAG, data: pd.DataFrame, **settings: Any) -> None:
        super().__init__(model, data, EntropyAdaptive(**settings))


class CMAPEstimator(ClassicEstimator):
    """`CMAP`, which takes the other arguments, in the classic form."""

    def __init__(
        self, model: DAG, data: pd.DataFrame, constraints: Constraints | Mapping[Any, Constraints] = (), **settings: Any
    ) -> None:
        super().__init__(model, data, CMAP(constraints, **settings))


class TransferEstimator(ClassicEstimator):
    """`Transfer`, which takes the other arguments, in the classic form."""

    def __init__(self, model: DAG, data: pd.DataFrame, sources: Source | Sequence[Source], **settings: Any) -> None:
        super().__init__(model, data, Transfer(sources, **settings))
