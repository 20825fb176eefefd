"""From 60 patients to a risk, how sure it is, and what to find out next.

The data are the diabetes study of Efron, Hastie, Johnstone and Tibshirani, as shipped with scikit-learn.
"""

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE
from sklearn.datasets import load_diabetes

from pgmpy_ext import EntropyAdaptive, P, log_loss

raw = load_diabetes(as_frame=True, scaled=False).frame
patients = pd.DataFrame(
    {
        "weight": pd.cut(raw.bmi, [0, 25, 30, 99], right=False, labels=["normal", "over", "obese"]),
        "pressure": pd.cut(raw.bp, [0, 90, 105, 999], right=False, labels=["normal", "raised", "high"]),
        "sugar": pd.cut(raw.s6, [0, 85, 100, 999], right=False, labels=["low", "middle", "high"]),
        "worsens": pd.cut(raw.target, [0, 150, 999], labels=["no", "yes"]),
    }
)
edges = [("weight", "pressure"), ("weight", "sugar"), *((sign, "worsens") for sign in ("weight", "pressure", "sugar"))]

estimator = EntropyAdaptive()
DiscreteBayesianNetwork(edges).fit(patients[:60], estimator=estimator)
posterior = estimator.posterior_

obese, normal = (P("worsens", "yes", given={"weight": weight}) for weight in ("obese", "normal"))
answers = {"risk if obese": obese, "risk at normal weight": normal, "difference": obese - normal}
print("The chance that diabetes is worse a year on, from 60 patients, with 90% intervals")
print(pd.DataFrame({label: posterior.query(question) for label, question in answers.items()}).T.round(2))

print("\nWhere the doubt about the risk if obese comes from, and so which patients to collect next")
print(posterior.sensitivity(obese).head(3).round(2).to_string(index=False))

states = {name: list(column.cat.categories) for name, column in patients.items()}
estimators = {
    "pgmpy, maximum likelihood": DiscreteMLE(states),
    "pgmpy, BDeu": DiscreteBayesianEstimator(states),
    "pgmpy, Laplace": DiscreteBayesianEstimator(states, prior_type="K2"),
    "pgmpy_ext, EntropyAdaptive": EntropyAdaptive(),
}
losses = {name: [] for name in estimators}
for seed in range(10):
    train = patients.sample(60, random_state=seed)
    for name, method in estimators.items():
        model = DiscreteBayesianNetwork(edges).fit(train, estimator=method)
        losses[name].append(log_loss(model, patients.drop(train.index)))

print("\nLog-loss on the other 382 patients, mean of 10 samples of 60 (lower is better)")
for name, mean in pd.DataFrame(losses).mean().items():
    print(f"  {name:28}{mean:.3f}")
