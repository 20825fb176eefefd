"""Error bars on any answer: draws of the tables, and the intervals and sensitivities that follow from them."""

from pgmpy_ext.posterior.network import NetworkPosterior

__all__ = ["NetworkPosterior"]
