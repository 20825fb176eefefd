"""The one inference engine: variable elimination over many rows, or over many draws of the tables.

`groups` splits each row's holes into parts that can be solved apart, `ordering` finds an elimination order for
each, and `elimination` does the sums. `plan` drives the three, and the other modules put it to use. Importing any
of them imports numba.
"""
