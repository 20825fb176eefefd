"""Structure learning in pgmpy's current form: `AGS().fit(data).causal_graph_`."""

from pgmpy_ext.causal_discovery.ags import AGS

__all__ = ["AGS"]
