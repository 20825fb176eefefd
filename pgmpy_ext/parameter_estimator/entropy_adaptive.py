"""The estimator that needs nothing but the rows."""

from collections.abc import Mapping
from typing import Any

from pgmpy_ext.data.dataset import Dataset
from pgmpy_ext.messages import check_folds, check_method, check_number
from pgmpy_ext.parameter_estimator.base import SmallDataEstimator
from pgmpy_ext.priors.base import Prior
from pgmpy_ext.priors.em import MAX_ITER, TOLERANCE
from pgmpy_ext.priors.entropy import EntropyPrior, choose_epsilon
from pgmpy_ext.priors.mixture import MixturePrior
from pgmpy_ext.tables.counts import count
from pgmpy_ext.tables.layout import Layout, RandomState


class EntropyAdaptive(SmallDataEstimator):
    """Tables under a prior whose strength and shape are learnt from the data.

    Parameters
    ----------
    state_names, max_iter, tol, show_progress, random_state
        See `SmallDataEstimator`.
    method : {"default", "published"}
        The default is a mixture of Dirichlet priors. "published" is the paper's prior, which is less accurate.
    epsilon : float, optional
        For "published": the width of the prior, up to 1. By default it is chosen by cross-validation.
    cv : int, optional
        For "published": the number of folds, by default 5.

    Attributes
    ----------
    epsilon_ : float or None
        The width that "published" used.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy.models import DiscreteBayesianNetwork
    >>> data = pd.DataFrame({"rain": list("yynnnn"), "wet": list("yyynnn")})
    >>> model = DiscreteBayesianNetwork([("rain", "wet")]).fit(data, estimator=EntropyAdaptive())
    >>> bool(0 < model.get_cpds("wet").get_value(rain="y", wet="n") < 0.5)
    True
    """

    def __init__(
        self,
        state_names: Mapping[Any, Any] | None = None,
        *,
        method: str = "default",
        epsilon: float | None = None,
        cv: int | None = None,
        max_iter: int = MAX_ITER,
        tol: float = TOLERANCE,
        show_progress: bool = True,
        random_state: RandomState = 0,
    ) -> None:
        self.method = method
        self.epsilon = epsilon
        self.cv = cv
        super().__init__(state_names, max_iter, tol, show_progress, random_state)

    def _prior(self, layout: Layout, dataset: Dataset) -> Prior:
        check_method(self.method, {"default": (), "published": ("epsilon", "cv")}, epsilon=self.epsilon, cv=self.cv)
        check_number("epsilon", self.epsilon, 0, 1)
        check_folds(self.cv, "epsilon", self.epsilon)
        self.epsilon_ = self.epsilon
        if self.method == "default":
            return MixturePrior(layout)
        if self.epsilon_ is None:
            self.epsilon_ = choose_epsilon(layout, count(layout, dataset), self.cv or 5)
        return EntropyPrior(layout, self.epsilon_)
