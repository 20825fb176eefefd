"""Estimators for `model.fit(data, estimator=...)`."""

from pgmpy_ext.parameter_estimator.base import SmallDataEstimator
from pgmpy_ext.parameter_estimator.cmap import CMAP
from pgmpy_ext.parameter_estimator.entropy_adaptive import EntropyAdaptive
from pgmpy_ext.parameter_estimator.transfer import Transfer

__all__ = ["CMAP", "EntropyAdaptive", "SmallDataEstimator", "Transfer"]
