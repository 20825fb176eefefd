"""The estimator that joins the rows with what an expert knows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_ext.constraints import estimate
from pgmpy_ext.constraints.centre import boundary_centre
from pgmpy_ext.constraints.language import Constraint
from pgmpy_ext.constraints.region import Region
from pgmpy_ext.constraints.report import report
from pgmpy_ext.constraints.system import as_list, write_out
from pgmpy_ext.data.columns import Column
from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.data.encoding import States, labels
from pgmpy_ext.internals import inside_pgmpy_em
from pgmpy_ext.messages import check_folds, check_method, check_number, warn
from pgmpy_ext.parameter_estimator.base import SmallDataEstimator
from pgmpy_ext.parameter_estimator.entropy_adaptive import EntropyAdaptive
from pgmpy_ext.priors.base import Posterior, Prior, Rule, Spliced
from pgmpy_ext.priors.em import MAX_ITER, TOLERANCE, Fit
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Bools, Floats, Layout, RandomState

PAPER_OPTIONS = ("equivalent_sample_size", "cv")


class CMAP(SmallDataEstimator):
    """Tables that fit the rows and satisfy an expert's statements.

    Parameters
    ----------
    constraints : list of Constraint
        Statements made with `P`, `increasing`, `decreasing` and `synergy`.
    state_names, max_iter, tol, show_progress, random_state
        See `SmallDataEstimator`.
    method : {"default", "published", "qmap"}
        The default restricts the posterior of `prior` to the constraints. "published" shrinks the frequencies to
        the paper's centre of the feasible region, and "qmap" to the mean of uniform samples from it.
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
        A row per constraint. `slack` is how far the result is from breaking it. `dispute` is the log-likelihood
        that the rows lose if it must hold, and `contradicted` whether that is beyond chance.
    equivalent_sample_size_ : Series or None
        The value that "published" or "qmap" used for each node.
    prior_ : SmallDataEstimator
        A copy of `prior` that gives `credible_intervals` before the constraints and, for a Transfer, `source_weights_`.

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

    def __init__(
        self,
        constraints: Constraint | Sequence[Constraint] = (),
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
        if not isinstance(self.prior, SmallDataEstimator | None):
            raise TypeError(f"prior is {self.prior!r}. Give EntropyAdaptive(), Transfer(...) or CMAP(...).")
        return super()._encode(model, data)

    def _declared_states(self) -> Any:
        inherited = self.prior and self.prior._declared_states()
        return {**inherited, **(self.state_names or {})} if inherited else self.state_names

    def _extend_states(self, columns: Mapping[Hashable, Column], states: States) -> States:
        self.prior_ = type(self.prior)(**self.prior.get_params(deep=False)) if self.prior else EntropyAdaptive()
        return self.prior_._extend_states(columns, states)

    def _prior(self, layout: Layout, dataset: Dataset) -> Prior:
        self._check_settings()
        self._stated = as_list(self.constraints)
        # DiscreteEM first fits the model without its latent variables, whose states it declares all the same.
        if (latent := set(self.state_names or ()) - set(layout.nodes)) and inside_pgmpy_em():
            self._stated = [constraint for constraint in self._stated if not constraint.names() & latent]
        statements = write_out(self._stated, layout)
        if len(inferred := statements.owners_of(np.arange(layout.size, statements.extension.layout.size))):
            raise ValueError(f"These constraints are not about entries of tables:{statements.quote(inferred)}")
        region = self._region = Region(layout, statements.system, self._stated)
        prior = self.prior_._prior(layout, dataset)
        if isinstance(self.prior_, CMAP) and (shared := self._nodes() & self.prior_._nodes()).any():
            raise ValueError(
                f"Both this CMAP and its prior constrain {layout.nodes[shared.argmax()]!r}. "
                "Put the constraints in one list."
            )
        self.equivalent_sample_size_: pd.Series | None = None
        self._unconstrained: Posterior | None = None
        pseudo_counts = None if self.method == "default" else self._pseudo_counts(layout, dataset)

        def learner(counts: Floats) -> Posterior:
            if pseudo_counts is not None and self.prior is None:
                return estimate.shrink(region, counts, pseudo_counts, self.enforce)
            free = self._unconstrained = prior.update(counts)
            if pseudo_counts is not None:
                return Spliced(estimate.shrink(region, counts, pseudo_counts, self.enforce), self._nodes(), free)
            return estimate.constrain(region, free, counts, self.enforce) if len(region.entries) else free

        return Rule(learner)

    def _check_settings(self) -> None:
        size, methods = self.equivalent_sample_size, {"default": (), "published": PAPER_OPTIONS, "qmap": PAPER_OPTIONS}
        check_method(self.method, methods, equivalent_sample_size=size, cv=self.cv)
        check_number("equivalent_sample_size", size, 1e-6)
        check_folds(self.cv, "equivalent_sample_size", size)

    def _pseudo_counts(self, layout: Layout, dataset: Dataset) -> Floats:
        """The paper's prior: the region's centre, which for a column without constraints is uniform, times a size."""
        region, centre = self._region, layout.uniform.copy()
        if len(region.entries):
            qmap = self.method == "qmap"
            centre[region.entries] = (
                estimate.sampled_centre(region) if qmap else boundary_centre(region, self.show_progress)
            )
        if self.equivalent_sample_size is None:
            sizes = estimate.choose_sample_sizes(layout, count(layout, dataset), centre, self.cv or 5)
        else:
            sizes = np.full(len(layout.nodes), float(self.equivalent_sample_size))
        self.equivalent_sample_size_ = pd.Series(sizes, labels(layout.nodes))
        return sizes[layout.entry_node] * centre

    def _nodes(self) -> Bools:
        """Which nodes have constraints."""
        layout = self._region.layout
        return np.bincount(layout.entry_node[self._region.entries], minlength=len(layout.nodes)) > 0

    def _keep(self, fit: Fit) -> None:
        region, tables = self._region, fit.posterior.mean
        if self.enforce:
            region.check(tables)
        super()._keep(fit)
        if self._unconstrained:
            self.prior_._keep(replace(fit, posterior=self._unconstrained))
        rows = self.constraint_report_ = report(
            region.layout, region.stated, self._stated, tables, fit.counts * fit.information
        )
        if rows.contradicted.any():
            disputed = rows[rows.contradicted].sort_values("dispute", ascending=False).constraint.tolist()
            more = f"\n  and {len(disputed) - 5} more: see constraint_report_" if len(disputed) > 5 else ""
            outcome = (
                "They hold all the same; enforce=False lets the data overrule them" if self.enforce else "Check them"
            )
            warn(f"The data contradict these constraints. {outcome}:\n  " + "\n  ".join(disputed[:5]) + more)
