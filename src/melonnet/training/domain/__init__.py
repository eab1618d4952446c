"""Learning which combinations of inputs make sense. `learn.py` is the place to start."""
