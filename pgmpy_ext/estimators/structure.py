"""The structure search in pgmpy's classic form: `AGSEstimator(data).estimate()`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pgmpy.base import DAG, PDAG
from pgmpy.estimators import StructureEstimator

from pgmpy_ext.causal_discovery import AGS
from pgmpy_ext.data.columns import check_frame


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
        self.data, self.variables, self.independencies = data, data.columns.tolist(), None
        self.state_names = state_names

    def estimate(self, scoring_method: Any = None, **settings: Any) -> DAG | PDAG:
        """The learnt graph. The arguments are those of `AGS`."""
        self.estimator_ = AGS(scoring_method=scoring_method, state_names=self.state_names, **settings).fit(self.data)
        return self.estimator_.causal_graph_
