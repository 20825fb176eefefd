"""Diagnosis: a Bayesian network that predicts a class from raw rows."""

from pgmpy_ext.classifier.estimator import NetworkClassifier

__all__ = ["NetworkClassifier"]
