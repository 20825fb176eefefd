"""Structure learning: information flow, family scores and the searches."""
