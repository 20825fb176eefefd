"""From measurements to ordered categories."""

from pgmpy_ext.discretization.transformers import ChiMergeDiscretizer, EqualWidthDiscretizer, QuantileDiscretizer

__all__ = ["ChiMergeDiscretizer", "EqualWidthDiscretizer", "QuantileDiscretizer"]
