"""All tables of a network as one flat vector, and the counts that fill it."""
