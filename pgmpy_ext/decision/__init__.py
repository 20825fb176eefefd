"""Decisions and utilities on top of a fitted network."""

from pgmpy_ext.decision.network import DecisionNetwork
from pgmpy_ext.decision.solution import Solution

__all__ = ["DecisionNetwork", "Solution"]
