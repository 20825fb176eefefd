"""Learn Bayesian networks from little data, on top of pgmpy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pgmpy_ext.classifier import NetworkClassifier
from pgmpy_ext.constraints.language import Constraint, P
from pgmpy_ext.constraints.polytope import SolverError
from pgmpy_ext.constraints.trends import decreasing, increasing, synergy
from pgmpy_ext.data.sources import Source
from pgmpy_ext.decision import DecisionNetwork
from pgmpy_ext.discretization import ChiMergeDiscretizer, EqualWidthDiscretizer, QuantileDiscretizer
from pgmpy_ext.evaluation import log_loss, predict_proba
from pgmpy_ext.flow.information import InformationFlow, information_flow
from pgmpy_ext.messages import PgmpyExtWarning
from pgmpy_ext.parameter_estimator import CMAP, EntropyAdaptive, Transfer
from pgmpy_ext.posterior import NetworkPosterior

if TYPE_CHECKING:
    from pgmpy_ext.causal_discovery import AGS

__all__ = [
    "AGS",
    "CMAP",
    "ChiMergeDiscretizer",
    "Constraint",
    "DecisionNetwork",
    "EntropyAdaptive",
    "EqualWidthDiscretizer",
    "InformationFlow",
    "NetworkClassifier",
    "NetworkPosterior",
    "P",
    "PgmpyExtWarning",
    "QuantileDiscretizer",
    "SolverError",
    "Source",
    "Transfer",
    "decreasing",
    "increasing",
    "information_flow",
    "log_loss",
    "predict_proba",
    "synergy",
]


def __getattr__(name: str) -> Any:
    if name == "AGS":  # its base class takes pgmpy longer to import than all the rest of this package
        return import_module("pgmpy_ext.causal_discovery").AGS
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
