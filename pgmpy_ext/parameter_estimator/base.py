"""What the parameter estimators share: checks, EM over holes, pgmpy's results and credible intervals."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.parameter_estimator import DiscreteParameterEstimator

from pgmpy_ext.data import encoding
from pgmpy_ext.data.columns import Column
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.encoding import States
from pgmpy_ext.internals import to_cpds
from pgmpy_ext.messages import check_number
from pgmpy_ext.priors.base import Prior
from pgmpy_ext.priors.em import Fit, learn
from pgmpy_ext.tables.layout import Layout, RandomState

Self = TypeVar("Self", bound="SmallDataEstimator")


class SmallDataEstimator(DiscreteParameterEstimator):
    """Base of the parameter estimators.

    Parameters
    ----------
    state_names : dict, optional
        The states of some or all variables, in order. Otherwise they come from a categorical dtype, else from the
        model's present tables, else from the values seen.
    max_iter : int, default 200
        The most EM iterations over missing cells.
    tol : float, default 0.01
        EM stops when no entry moves by more than this many of its standard errors.
    show_progress : bool, default True
        Show a bar when EM takes long, unless pgmpy's configuration forbids it.
    random_state : int or numpy Generator, default 0
        Seeds the restarts for latent variables, and the draws of `posterior_`.

    Attributes
    ----------
    parameters_ : list of TabularCPD
        A table per node, in the model's order.
    state_names_ : dict
        The states of each node.
    log_likelihood_ : float
        The log probability of the observed cells under the fitted tables.
    n_iter_ : int
        EM iterations; 0 for complete data.
    converged_ : bool
        False if EM stopped at `max_iter`.
    """

    _tags: ClassVar[dict[str, Any]] = {"supports_latent_variables": True, "supports_weighted_data": True}

    def __init__(
        self,
        state_names: Mapping[Any, Any] | None,
        max_iter: int,
        tol: float,
        show_progress: bool,
        random_state: RandomState,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.show_progress = show_progress
        self.random_state = random_state
        super().__init__(state_names=state_names)

    def fit(self: Self, model: DAG, data: pd.DataFrame, sample_weight: Any = None) -> Self:
        """Estimate every table of `model`, which stays unchanged; `model.fit(data, estimator)` also stores them.

        A row with weight 3 counts as three rows.
        """
        layout, dataset = self._encode(model, data)
        dataset.weights = encoding.read_weights(sample_weight, data)
        return self._fit_encoded(layout, dataset)

    def _encode(self, model: DAG, data: pd.DataFrame) -> tuple[Layout, Dataset]:
        parents = encoding.parents_of(model)
        columns = encoding.read_columns(data, list(parents), model.latents)
        declared = encoding.declared_states(self._declared_states(), list(parents), data)
        states = encoding.settled_states(model, columns, declared)
        return encoding.encode_for(parents, columns, self._extend_states(columns, states))

    def _fit_encoded(self: Self, layout: Layout, dataset: Dataset) -> Self:
        return self._fit_with(layout, dataset, self._prior(layout, dataset))

    def _fit_with(self: Self, layout: Layout, dataset: Dataset, prior: Prior) -> Self:
        check_number("max_iter", self.max_iter, 1, whole=True)
        check_number("tol", self.tol, 0)
        fit = learn(layout, dataset, prior, self.max_iter, self.tol, self.show_progress, self.random_state)
        self._keep(fit)
        self.parameters_ = to_cpds(layout, fit.posterior.mean)
        self.state_names_ = {node: list(states) for node, states in zip(layout.nodes, layout.states)}
        self.log_likelihood_, self.n_iter_, self.converged_ = fit.log_likelihood, fit.n_iter, bool(fit.converged)
        return self

    def _declared_states(self) -> Any:
        return self.state_names

    def _extend_states(self, columns: Mapping[Hashable, Column], states: States) -> States:
        """Add to the states that the user fixed those that the estimator knows of itself."""
        return states

    def _prior(self, layout: Layout, dataset: Dataset) -> Prior:
        """Check the settings, and return the method."""
        raise NotImplementedError

    def _keep(self, fit: Fit) -> None:
        """Hold on to the fit, and set the attributes that are particular to the method."""
        self._result = fit

    def credible_intervals(self, node: Hashable, level: float = 0.9) -> pd.DataFrame:
        """Each entry of a node's table, with its credible interval and the rows behind it.

        Returns
        -------
        DataFrame
            Indexed by the node's parents and the node, with the columns `estimate`, `lower`, `upper` and `count`.
            `count` is the entry's number of rows: weighted, and expected where cells are missing. The interval is
            the shortest of the central and the one-sided ones, stretched if need be to hold the estimate.
        """
        if not hasattr(self, "_result"):
            raise ValueError(f"This {type(self).__name__} is not fitted. Call model.fit(data, estimator=...) with it.")
        check_number("level", level, 0.001, 0.999999)
        fit, layout = self._result, self._result.posterior.layout
        i = layout.find(node)
        part = layout.entries(i)
        rows, estimate = layout.spread(fit.counts), fit.posterior.mean[part]
        lower, upper = fit.posterior.interval(i, level, (fit.information * rows + 1) / (rows + 1))
        return pd.DataFrame(
            {
                "estimate": estimate,
                "lower": np.minimum(lower, estimate),
                "upper": np.maximum(upper, estimate),
                "count": fit.counts[part],
            },
            encoding.grid(layout.family_names(i), layout.family_states(i)),
        )
