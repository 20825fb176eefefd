"""A network's tables, together with their layout."""

from dataclasses import dataclass

from pgmpy_ext.tables.layout import Floats, Layout


@dataclass
class Network:
    """`tables` is one flat vector (entries,), or one for each of several draws (draws, entries)."""

    layout: Layout
    tables: Floats
