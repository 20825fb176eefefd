"""The estimator that joins the rows with what an expert knows."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_ext.constraints.centre import boundary_centre
from pgmpy_ext.constraints.experts import ExpertPrior
from pgmpy_ext.constraints.language import Constraint
from pgmpy_ext.constraints.panel import Panel, PanelPrior
from pgmpy_ext.constraints.published import CentredPrior, choose_sample_sizes
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.report import constraint_report, panel_reports, warn_of_contradictions
from pgmpy_ext.constraints.system import as_list, write_out
from pgmpy_ext.data.columns import Column
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.encoding import States, labels
from pgmpy_ext.messages import check_folds, check_method, check_number
from pgmpy_ext.parameter_estimator.base import SmallDataEstimator
from pgmpy_ext.parameter_estimator.entropy_adaptive import EntropyAdaptive
from pgmpy_ext.priors.base import Prior
from pgmpy_ext.priors.em import MAX_ITER, TOLERANCE, Fit
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Bools, Layout, RandomState

Constraints = Constraint | Sequence[Constraint]
PAPER_OPTIONS = ("equivalent_sample_size", "cv")


class CMAP(SmallDataEstimator):
    """Tables that fit the rows and satisfy an expert's statements.

    Parameters
    ----------
    constraints : list of Constraint, or dict of such lists
        Statements made with `P`, `increasing`, `decreasing` and `synergy`. All in one list hold together. A dict
        has a list for each of several experts, who may disagree: their answers are mixed by how well they fit the
        rows.
    state_names, max_iter, tol, show_progress, random_state
        See `SmallDataEstimator`.
    method : {"default", "published", "qmap"}
        The default restricts the posterior of `prior` to the constraints. "published" shrinks the frequencies to
        the paper's centre of the feasible region, and "qmap" to the mean of uniform samples from it. Those two
        take only one expert's statements about entries of tables.
    prior : EntropyAdaptive, Transfer or CMAP, optional
        The estimate before the constraints, which nodes without any keep. By default `EntropyAdaptive()`. With
        "published" and "qmap" it serves only those nodes, which otherwise follow the paper too.
    enforce : bool, default True
        If False, data that contradict the expert may overrule the constraints.
    equivalent_sample_size : float, optional
        For "published" and "qmap": the rows that the centre counts for. By default chosen by cross-validation.
    cv : int, optional
        The number of folds for that choice, by default 5.

    Attributes
    ----------
    constraint_report_ : DataFrame
        A row per constraint. `read_as` says what it was taken to be about, and `slack` how far the result is from
        breaking it. `dispute` is the log-likelihood that the rows lose if it must hold, and `contradicted` whether
        that is beyond chance. With several experts, also its `expert` and the `weight` that it has in the result.
    expert_report_ : DataFrame or None
        With several experts, a row for each: the numbers of `constraints` and of those `contradicted`, the rows'
        `log_likelihood_gain` under that expert alone over the fit without any, and the constraints' mean `weight`.
    regions_ : dict
        The tables that each expert allows, which `plot_region` draws. A single list has the key None.
    equivalent_sample_size_ : Series or None
        The value that "published" or "qmap" used for each node.
    prior_ : SmallDataEstimator
        A copy of `prior`, fitted to the same rows without the constraints.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy.models import DiscreteBayesianNetwork
    >>> from pgmpy_ext import P
    >>> data = pd.DataFrame({"smoker": list("yynnnn"), "cough": list("ynynnn")})
    >>> expert = CMAP([P("cough", "y", given={"smoker": "y"}) >= 0.7])
    >>> model = DiscreteBayesianNetwork([("smoker", "cough")]).fit(data, estimator=expert)
    >>> bool(model.get_cpds("cough").get_value(smoker="y", cough="y") >= 0.7)
    True
    """

    _absent: set[Hashable]  # variables with declared states that neither the model nor the frame has

    def __init__(
        self,
        constraints: Constraints | Mapping[Any, Constraints] = (),
        state_names: Mapping[Any, Any] | None = None,
        *,
        method: str = "default",
        prior: SmallDataEstimator | None = None,
        enforce: bool = True,
        equivalent_sample_size: float | None = None,
        cv: int | None = None,
        max_iter: int = MAX_ITER,
        tol: float = TOLERANCE,
        show_progress: bool = True,
        random_state: RandomState = 0,
    ) -> None:
        self.constraints = constraints
        self.method = method
        self.prior = prior
        self.enforce = enforce
        self.equivalent_sample_size = equivalent_sample_size
        self.cv = cv
        super().__init__(state_names, max_iter, tol, show_progress, random_state)

    def _encode(self, model: DAG, data: pd.DataFrame) -> tuple[Layout, Dataset]:
        self._copy_prior()
        layout, dataset = super()._encode(model, data)
        # DiscreteEM first fits the model without its latent variables, whose states it declares all the same.
        absent = set(self.state_names or ()) - set(layout.nodes) - set(data.columns)
        for estimator in self._nested():
            estimator._absent = absent
        return layout, dataset

    def _copy_prior(self) -> None:
        if not isinstance(self.prior, SmallDataEstimator | None):
            raise TypeError(f"prior is {self.prior!r}. Give EntropyAdaptive(), Transfer(...) or CMAP(...).")
        if self.prior is None:
            shared = ("state_names", "max_iter", "tol", "show_progress", "random_state")
            self.prior_: SmallDataEstimator = EntropyAdaptive(**{name: getattr(self, name) for name in shared})
        else:
            self.prior_ = type(self.prior)(**self.prior.get_params(deep=False))  # clone() would copy sources' rows
        if isinstance(self.prior_, CMAP):
            self.prior_._copy_prior()

    def _nested(self) -> list["CMAP"]:
        """This estimator, and those of its priors that are CMAPs too."""
        return [self, *self.prior_._nested()] if isinstance(self.prior_, CMAP) else [self]

    def _declared_states(self) -> Any:
        inherited = self.prior_._declared_states() if self.prior else None
        return {**inherited, **(self.state_names or {})} if inherited else self.state_names

    def _extend_states(self, columns: Mapping[Hashable, Column], states: States) -> States:
        return self.prior_._extend_states(columns, states)

    def _prior(self, layout: Layout, dataset: Dataset) -> Prior:
        self._check_settings()
        experts = self.constraints if isinstance(self.constraints, Mapping) else {None: self.constraints}
        self.regions_ = {name: self._region(name, stated, layout) for name, stated in experts.items()}
        prior = self.prior_._prior(layout, dataset)
        for inner in self._nested()[1:]:
            if (shared := self._nodes() & inner._nodes()).any():
                raise ValueError(
                    f"Both this CMAP and its prior constrain {layout.nodes[shared.argmax()]!r}. "
                    "Put the constraints in one list."
                )
        free = self.prior_._fit_with(layout, dataset, prior)
        # Holes that are filled in under the constraints would hide a dispute. But without the constraints, the
        # states of a variable that is never observed may come out swapped.
        is_comparable = dataset.has_holes and (dataset.codes.max(axis=1) >= 0).all()
        self._free_counts = free.counts * free.information if is_comparable else None
        self.equivalent_sample_size_: pd.Series | None = None
        if isinstance(self.constraints, Mapping):
            return PanelPrior(prior, list(self.regions_.values()), self.enforce)
        if self.method == "default":
            return ExpertPrior(prior, self.regions_[None], self.enforce)
        return self._centred_prior(self.regions_[None], dataset, prior if self.prior else None)

    def _check_settings(self) -> None:
        size = self.equivalent_sample_size
        methods = {"default": (), "published": PAPER_OPTIONS, "qmap": PAPER_OPTIONS}
        check_method(self.method, methods, equivalent_sample_size=size, cv=self.cv)
        check_number("equivalent_sample_size", size, 1e-6)
        check_folds(self.cv, "equivalent_sample_size", size)
        if isinstance(self.constraints, Mapping) and not self.constraints:
            raise ValueError("constraints is an empty dict. Give a list of statements for each expert, or one list.")
        if isinstance(self.constraints, Mapping) and self.method != "default":
            raise ValueError(f"method={self.method!r} takes one expert. Give one list, or use the default method.")

    def _region(self, expert: Hashable, stated: Constraints, layout: Layout) -> Region:
        constraints = as_list(stated)
        if self._absent:
            constraints = [Constraint(one.text, ()) if one.names() & self._absent else one for one in constraints]
        try:
            statements = write_out(constraints, layout)
            if self.method != "default" and len(inferring := statements.inferring()):
                raise ValueError(
                    f"method={self.method!r} takes only statements about entries of tables. Use the default method, "
                    f"give every parent's state, or write everywhere=True in:{statements.quote(inferring)}"
                )
            return Region(statements)
        except ValueError as error:
            if expert is None:
                raise
            raise ValueError(f"For the expert {expert!r}: {error}") from None

    def _centred_prior(self, region: Region, dataset: Dataset, others: Prior | None) -> CentredPrior:
        """The paper's prior: the region's centre, which for a column without constraints is uniform, times a size."""
        layout = region.layout
        centre = layout.uniform.copy()
        if len(region.entries) and self.method == "qmap":
            from pgmpy_ext.constraints.sampling import sampled_centre

            centre[region.entries] = sampled_centre(region, np.random.default_rng(self.random_state))
        elif len(region.entries):
            centre[region.entries] = boundary_centre(region, self.show_progress)
        if self.equivalent_sample_size is None:
            sizes = choose_sample_sizes(layout, count(layout, dataset), centre, self.cv or 5)
        else:
            sizes = np.full(len(layout.nodes), float(self.equivalent_sample_size))
        self.equivalent_sample_size_ = pd.Series(sizes, labels(layout.nodes))
        return CentredPrior(region, sizes[layout.entry_node] * centre, self.enforce, others)

    def _nodes(self) -> Bools:
        """Which nodes have constraints."""
        return np.logical_or.reduce([region.nodes for region in self.regions_.values()])

    def _keep(self, fit: Fit) -> None:
        posterior = fit.posterior
        counts = fit.counts * fit.information if self._free_counts is None else self._free_counts
        self.expert_report_: pd.DataFrame | None = None
        if isinstance(self.constraints, Mapping):
            assert isinstance(posterior, Panel)
            answers = [expert.mean for expert in posterior.experts]
            self.constraint_report_, self.expert_report_ = panel_reports(self.regions_, posterior, counts)
        else:
            answers = [posterior.mean]
            self.constraint_report_ = constraint_report(self.regions_[None].statements, posterior.mean, counts)
        if self.enforce:
            for region, tables in zip(self.regions_.values(), answers):
                region.check(tables)
        super()._keep(fit)
        warn_of_contradictions(self.constraint_report_, self.enforce)
