"""The result of solving a decision network."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd


@dataclass
class Solution:
    """The best way to take every decision. The last three attributes are None unless the network has a posterior.

    Attributes
    ----------
    expected_utility : float
        Of all utilities together, under the optimal policy and given the evidence.
    policy : dict of DataFrame
        Per decision, a row for each situation that can arise and a column for each option. It holds the expected
        sum of the utilities that the decision can change, if later decisions are optimal. Observations that cannot
        change the decision are left out.
    choices : dict of Series
        Per decision, the best option in each of those situations; the first listed if several are.
    probability_best : dict of DataFrame
        Shaped like `policy`: the chance that each option is the best under the true tables. Ties share it.
    expected_utility_interval : tuple of float
        The credible interval for what these choices are worth under the true tables.
    expected_regret : float
        What knowing the true tables would be worth: the most that further data or experts could gain.
    """

    expected_utility: float
    policy: dict[Hashable, pd.DataFrame]
    choices: dict[Hashable, pd.Series]
    probability_best: dict[Hashable, pd.DataFrame] | None = None
    expected_utility_interval: tuple[float, float] | None = None
    expected_regret: float | None = None
