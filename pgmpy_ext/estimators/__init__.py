"""The estimators in pgmpy's classic form. Importing this module imports `pgmpy.estimators`, which is slow."""

from pgmpy_ext.estimators.parameters import ClassicEstimator, CMAPEstimator, EntropyAdaptiveEstimator, TransferEstimator
from pgmpy_ext.estimators.structure import AGSEstimator

__all__ = ["AGSEstimator", "CMAPEstimator", "ClassicEstimator", "EntropyAdaptiveEstimator", "TransferEstimator"]
