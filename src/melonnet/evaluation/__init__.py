"""Scoring a model on rows, and measuring what its columns do."""
