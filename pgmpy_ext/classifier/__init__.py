"""A Bayesian network as a scikit-learn classifier. A finding is a column that predicts the class.

The modules, in the order in which `estimator` uses them:

- `reading`, `binning` and `sites` turn the raw rows of the target and its sources into codes.
- `own_network` fits the user's graph or estimator. `tuned_network` fits the default, from all that follows.
- `findings` numbers the states and deals the folds, and `forest` links the findings.
- Two experts each give `scores`: `weighting`, from `terms` and `link_terms`, and `ridge`, from `design`.
- `blend` averages the experts, `tables` makes a network of the result, and `reversal` mends that for holes.
- `doubt` gives the default's intervals, and `explanation` each finding's part in an answer.
"""

from pgmpy_ext.classifier.estimator import NetworkClassifier

__all__ = ["NetworkClassifier"]
