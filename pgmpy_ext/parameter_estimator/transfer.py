"""The estimator that borrows from related data sets and models."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from pgmpy_ext.data.columns import Column
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.encoding import States, labels
from pgmpy_ext.data.sources import Source, join_states, read_sources
from pgmpy_ext.messages import check_method, check_number
from pgmpy_ext.parameter_estimator.base import SmallDataEstimator
from pgmpy_ext.priors.base import Prior
from pgmpy_ext.priors.blend import Blend, BlendPrior
from pgmpy_ext.priors.em import MAX_ITER, TOLERANCE, Fit
from pgmpy_ext.priors.source_counts import source_counts
from pgmpy_ext.priors.transfer import TransferPosterior, TransferPrior
from pgmpy_ext.tables.layout import Layout, RandomState

THRESHOLD = 1000  # the paper's Z


class Transfer(SmallDataEstimator):
    """Tables that borrow from related data sets and models, node by node, as far as they agree with the rows.

    Parameters
    ----------
    sources : list of Source
    state_names, max_iter, tol, show_progress, random_state
        See `SmallDataEstimator`. Unless the target's states are declared, those that only a source has are added.
    method : {"default", "published"}
        The default weighs sources by evidence. "published" weighs them by their graphs and sizes alone, so a
        source that differs from the target misleads it.
    threshold : float, optional
        For "published": the number of target rows from which sources are ignored, by default 1,000.

    Attributes
    ----------
    source_weights_ : DataFrame
        Nodes by sources: each source's share of the node's estimate. What is left of 1 is the target's own.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy.models import DiscreteBayesianNetwork
    >>> from pgmpy_ext import Source
    >>> large = pd.DataFrame({"rain": list("yynnnn") * 50, "wet": list("yyynnn") * 50})
    >>> estimator = Transfer([Source(data=large, name="large")])
    >>> model = DiscreteBayesianNetwork([("rain", "wet")]).fit(large[:12], estimator=estimator)
    >>> bool(estimator.source_weights_.loc["wet", "large"] > 0.5)
    True
    """

    def __init__(
        self,
        sources: Source | Sequence[Source],
        state_names: Mapping[Any, Any] | None = None,
        *,
        method: str = "default",
        threshold: float | None = None,
        max_iter: int = MAX_ITER,
        tol: float = TOLERANCE,
        show_progress: bool = True,
        random_state: RandomState = 0,
    ) -> None:
        self.sources = sources
        self.method = method
        self.threshold = threshold
        super().__init__(state_names, max_iter, tol, show_progress, random_state)

    def _extend_states(self, columns: Mapping[Hashable, Column], states: States) -> States:
        self._readings = read_sources(self.sources, list(columns))
        if bare := [reading.name for reading in self._readings if not reading.columns]:
            raise ValueError(f"The source {bare[0]!r} has neither rows nor tables. Give it data=, or a fitted model.")
        return join_states(self._readings, columns, states)

    def _prior(self, layout: Layout, dataset: Dataset) -> Prior:
        check_method(self.method, {"default": (), "published": ("threshold",)}, threshold=self.threshold)
        check_number("threshold", self.threshold, 1)
        offered = [source_counts(reading, layout, self.max_iter, self.tol) for reading in self._readings]
        if self.method == "published":
            return BlendPrior(layout, offered, min(dataset.size / (self.threshold or THRESHOLD), 1))
        return TransferPrior(layout, offered)

    def _keep(self, fit: Fit) -> None:
        super()._keep(fit)
        assert isinstance(fit.posterior, TransferPosterior | Blend)
        names = labels([reading.name for reading in self._readings])
        self.source_weights_ = pd.DataFrame(fit.posterior.source_weights(), labels(fit.posterior.layout.nodes), names)
