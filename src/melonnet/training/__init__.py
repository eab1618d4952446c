"""Settings to a plan, a plan to a model, and a model to an honest score."""
