"""From frames to integer codes, counts and flat tables, and back to pgmpy."""
