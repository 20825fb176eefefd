"""Counts in, posterior out: pure functions on flat arrays."""
