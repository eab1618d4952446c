"""Choosing the next experiments to run. `run.py` is the place to start."""
