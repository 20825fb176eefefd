"""Time series, and the information flow between them."""
