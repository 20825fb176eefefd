"""Plots. Each draws on the Axes `ax`, or on a new figure of a fitting size, and returns the Axes.

They need matplotlib, which the extra `plot` installs.
"""

from importlib.util import find_spec

if not find_spec("matplotlib"):
    raise ImportError("The plots need matplotlib. Run: pip install matplotlib")

from pgmpy_ext.plotting.answers import plot_answers, plot_sensitivity, plot_table
from pgmpy_ext.plotting.charts import plot_bins, plot_flow, plot_source_weights
from pgmpy_ext.plotting.network import plot_network
from pgmpy_ext.plotting.region import plot_region

__all__ = [
    "plot_answers",
    "plot_bins",
    "plot_flow",
    "plot_network",
    "plot_region",
    "plot_sensitivity",
    "plot_source_weights",
    "plot_table",
]
