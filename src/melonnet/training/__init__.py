"""Training a model on a table, by a plan."""
