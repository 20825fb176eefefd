"""Decisions and utilities on top of a fitted network."""

from pgmpy_ext.decision.network import DecisionNetwork, Solution

__all__ = ["DecisionNetwork", "Solution"]
