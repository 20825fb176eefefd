"""Fit a network to 60 voters, and see how well it predicts the other 884.

The data are from the 1996 American National Election Study, as shipped with statsmodels.
"""

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE
from statsmodels.datasets import anes96

from pgmpy_ext import EntropyAdaptive, log_loss

survey = anes96.load_pandas().data
voters = pd.DataFrame(
    {
        "age": pd.cut(survey.age, [0, 35, 55, 120], labels=["young", "middle", "old"]),
        "education": pd.cut(survey.educ, [0, 3, 5, 7], labels=["school", "college", "degree"]),
        "income": pd.cut(survey.income, [0, 14, 20, 24], labels=["low", "middle", "high"]),
        "views": pd.cut(survey.selfLR, [0, 3, 4, 7], labels=["liberal", "moderate", "conservative"]),
        "party": pd.cut(survey.PID, [-1, 1, 4, 6], labels=["Democrat", "independent", "Republican"]),
        "vote": pd.Categorical.from_codes(survey.vote.astype(int), ["Clinton", "Dole"]),
    }
)
states = {name: list(column.cat.categories) for name, column in voters.items()}
edges = [
    *[("age", "income"), ("education", "income"), ("age", "views"), ("education", "views")],
    *[("income", "party"), ("views", "party"), ("party", "vote"), ("views", "vote")],
]

estimators = {
    "pgmpy, maximum likelihood": DiscreteMLE(states),
    "pgmpy, BDeu": DiscreteBayesianEstimator(states),
    "pgmpy, Laplace": DiscreteBayesianEstimator(states, prior_type="K2"),
    "pgmpy_ext, EntropyAdaptive": EntropyAdaptive(),
}
losses = {name: [] for name in estimators}
for seed in range(10):
    train = voters.sample(60, random_state=seed)
    for name, estimator in estimators.items():
        model = DiscreteBayesianNetwork(edges).fit(train, estimator=estimator)
        losses[name].append(log_loss(model, voters.drop(train.index)))

print("Log-loss on 884 held-out voters after learning from 60, mean of 10 samples (lower is better)")
for name, mean in pd.DataFrame(losses).mean().items():
    print(f"  {name:28}{mean:.3f}")

print("\nP(vote = Dole | party, views) from the last sample, with 90% intervals and the Dole voters behind each")
print(estimator.credible_intervals("vote").xs("Dole", level="vote").round(3))
