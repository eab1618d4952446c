"""Shapley values: how much each column moves a row's prediction from the baseline."""
