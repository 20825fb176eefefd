"""Accuracy and speed beside other tools. Run a topic from the repository's root: `python -m benchmarks.entropy`."""
