"""Saving and loading models: the file, pickles, and upgrades from earlier formats."""
