"""The one inference engine: variable elimination over many rows, or over many draws of the tables.

`groups` splits each row's holes into parts that can be solved apart, `ordering` finds an elimination order for
each, `buckets` lays out the steps and `elimination` does the sums. `plan` drives those four, and the other modules
put it to use. Importing it imports numba.
"""
