"""The estimators in pgmpy's classic form. Importing this module imports `pgmpy.estimators`, which is slow."""

from pgmpy_ext.estimators.parameters import ClassicEstimator, CMAPEstimator, EntropyAdaptiveEstimator, TransferEstimator

__all__ = ["CMAPEstimator", "ClassicEstimator", "EntropyAdaptiveEstimator", "TransferEstimator"]
