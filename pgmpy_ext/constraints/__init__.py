"""An expert's statements, from the language of `P` to estimates and draws that satisfy them.

In the order in which a fit uses them:

1. `language` and `trends` hold statements by name. `terms` finds what each probability is in a network, and
   `inferred` gives one that takes inference a column of its own. `system` writes all out as linear rows.
2. `region` turns the rows into a `polytope`, with the help of `subspace`, `redundancy` and `programs`.
3. `weights` and `estimate` find the tables, through `equations` and `parts`; `posterior` draws around them.
   `experts`, `panel` and `published` are the priors that do so, the last with `centre` or `sampling`.
4. `dispute` and `report` say how the statements stand with the data.

The words that these modules share:

owner : the number of the constraint that a row of the system came from.
wall : an inequality that remains once equalities and redundant rows are gone. x >= 0 is one too.
slack : a point's distance from each wall. Points are passed around in this form.
block : columns that rows tie together. Blocks are independent, but for links.
link : the condition, not linear, that an inferred probability equals what the tables imply.
group : blocks that links tie together.
"""
