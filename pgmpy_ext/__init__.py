"""Learn Bayesian networks from little data, on top of pgmpy."""

from pgmpy_ext.constraints.language import Constraint, P, decreasing, increasing, synergy
from pgmpy_ext.constraints.polytope import SolverError
from pgmpy_ext.messages import PgmpyExtWarning
from pgmpy_ext.parameter_estimator import CMAP, EntropyAdaptive, Transfer
from pgmpy_ext.sources import Source

__all__ = [
    "CMAP",
    "Constraint",
    "EntropyAdaptive",
    "P",
    "PgmpyExtWarning",
    "SolverError",
    "Source",
    "Transfer",
    "decreasing",
    "increasing",
    "synergy",
]
