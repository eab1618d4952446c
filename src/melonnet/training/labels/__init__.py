"""Fitting tables whose rows come in labelled groups, for known labels and for new ones."""
