"""Turning settings and a table's size into a plan. Nothing here trains a network."""
