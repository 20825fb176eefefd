"""Expert constraints: the language, the feasible region, and estimates within it."""
