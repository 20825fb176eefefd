"""The one reading of a frame, and of a source against a target."""
