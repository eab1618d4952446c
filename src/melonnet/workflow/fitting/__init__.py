"""Training a model for a problem, and scoring it on held-out rows."""
