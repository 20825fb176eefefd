"""Rows with holes: expected counts, and EM around any estimator."""
