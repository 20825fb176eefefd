"""What the parameter estimators share: checks, EM over holes, pgmpy's results and the posterior."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, TypeVar

import pandas as pd
from pgmpy.base import DAG
from pgmpy.parameter_estimator import DiscreteParameterEstimator

from pgmpy_ext.data import encoding
from pgmpy_ext.data.columns import Column
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.encoding import States
from pgmpy_ext.internals import to_cpds
from pgmpy_ext.messages import check_number, seed_of
from pgmpy_ext.posterior import NetworkPosterior
from pgmpy_ext.posterior.imputation import ImputedPosterior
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
    posterior_ : NetworkPosterior
        Intervals for any question, draws of the tables, and what to find out next.
    state_names_ : dict
        The states of each node.
    log_likelihood_ : float
        The log probability of the observed cells under the fitted tables; NaN if EM had to sample.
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
        return encoding.encode_for(parents, columns, self._extend_states(columns, states), model.latents)

    def _fit_encoded(self: Self, layout: Layout, dataset: Dataset) -> Self:
        self._fit_with(layout, dataset, self._prior(layout, dataset))
        return self

    def _fit_with(self, layout: Layout, dataset: Dataset, prior: Prior) -> Fit:
        check_number("max_iter", self.max_iter, 1, whole=True, required=True)
        check_number("tol", self.tol, 0, required=True)
        seed = seed_of(self.random_state)
        fit = learn(layout, dataset, prior, self.max_iter, self.tol, self.show_progress, seed)
        self._keep(fit)
        distribution = ImputedPosterior(fit, prior, dataset, seed, self.show_progress) if fit.n_iter else fit.posterior
        self.posterior_ = NetworkPosterior(distribution, fit.counts, seed)
        self.parameters_ = to_cpds(layout, fit.posterior.mean)
        self.state_names_ = {node: list(states) for node, states in zip(layout.nodes, layout.states)}
        self.log_likelihood_ = fit.log_likelihood
        self.n_iter_ = fit.n_iter
        self.converged_ = bool(fit.converged)
        return fit

    def _declared_states(self) -> Any:
        return self.state_names

    def _extend_states(self, columns: Mapping[Hashable, Column], states: States) -> States:
        """Add to the states that the user fixed those that the estimator knows of itself."""
        return states

    def _prior(self, layout: Layout, dataset: Dataset) -> Prior:
        """Check the settings, and return the method."""
        raise NotImplementedError

    def _keep(self, fit: Fit) -> None:
        """Check the result, and set the attributes that are particular to the method."""

    def credible_intervals(self, node: Hashable, level: float = 0.9) -> pd.DataFrame:
        """Each entry of a node's table, with its interval and its rows. See `NetworkPosterior.credible_intervals`."""
        if not hasattr(self, "posterior_"):
            raise ValueError(f"This {type(self).__name__} is not fitted. Call model.fit(data, estimator=...) with it.")
        return self.posterior_.credible_intervals(node, level)
